//! Any bytes are refused, or read as `tf.Example`s. Checksums are off here.

#![no_main]

use pcr_fuzz::{folder_with, read_source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_source(&folder_with("a.tfrecord", bytes).path().join("a.tfrecord"));
});

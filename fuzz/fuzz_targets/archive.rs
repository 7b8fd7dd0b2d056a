//! Any bytes are refused, or read as a tar, a zip or a WebDataset shard.

#![no_main]

use pcr_fuzz::{folder_with, read_source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_source(&folder_with("a.tar", bytes).path().join("a.tar"));
});

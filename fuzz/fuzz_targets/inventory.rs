//! Any bytes are refused, or read as the list that `pcr extract` writes.

#![no_main]

use pcr_fuzz::{folder_with, read_source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_source(folder_with("pcr-samples.jsonl", bytes).path());
});

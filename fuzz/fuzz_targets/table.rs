//! Any bytes are refused, or read as a table.

#![no_main]

use pcr_fuzz::{folder_with, read_source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A path in a cell could name any file of this machine.
    if !bytes.iter().any(|byte| b"/\\".contains(byte)) {
        read_source(&folder_with("a.csv", bytes).path().join("a.csv"));
    }
});

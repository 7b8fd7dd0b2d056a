//! Any bytes are refused, or are a field's value that is written back the same.

#![no_main]

use pcr_format::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(value) = Value::from_piece(bytes) {
        assert_eq!((value.to_piece(), value.stored_len() + 1), (bytes.into(), bytes.len()));
    }
});

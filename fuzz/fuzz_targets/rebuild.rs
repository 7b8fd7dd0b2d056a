//! Any description, beside any levels and metadata, is refused or followed to its end.
//!
//! An input is the description, the metadata and the levels, each after its length in two bytes.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    let pieces = Vec::from_iter(std::iter::from_fn(|| {
        let len = u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?);
        rest.split_off(..rest.len().min(len.into()))
    }));
    if let [description, metadata, levels @ ..] = &pieces[..]
        && !pcr_fuzz::may_be_large(bytes)
    {
        let _ = pcr_jpeg::Transcoder::default().rebuild(levels, metadata, description);
    }
});

//! Any JPEG is rejected, or packed within the longest side.

#![no_main]

use pcr_pack::Packer;
use pcr_pack::source::{Data, Input, Label};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !bytes.starts_with(b"\xFF\xD8") || pcr_fuzz::may_be_large(bytes) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let source = [Ok(Input::new("a", Label::None, Data::Bytes(bytes.into())).into())];
    if Packer::new(folder.path()).threads(1).max_side(5).pack(source, &mut ()).is_ok() {
        let (width, height) = pcr_format::Dataset::open(&folder).unwrap().sample(0).unwrap().size();
        assert!(width.max(height) <= 5);
    }
});

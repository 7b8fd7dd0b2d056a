//! No journal that an earlier run left keeps this one from packing.

#![no_main]

use pcr_pack::Packer;
use pcr_pack::source::{Data, Input, Label};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".pcr-journal"), bytes).unwrap();
    let image = Data::from_pixels(&[0; 64], 8, 8, pcr_pack::PixelFormat::Gray).unwrap();
    let source = [Ok(Input::new("a", Label::None, image).into())];
    let summary = Packer::new(folder.path()).threads(1).pack(source, &mut ()).unwrap();
    assert_eq!(summary.manifest.samples(), 1);
});

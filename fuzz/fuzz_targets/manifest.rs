//! Any bytes are refused, or are a manifest that is safe to plan with. Checksums are off here.

#![no_main]

use pcr_format::Manifest;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(manifest) = Manifest::parse(bytes) else { return };
    assert_eq!(Manifest::parse(&manifest.to_bytes()).unwrap(), manifest);
    assert!(manifest.level_bytes(manifest.levels()) <= manifest.dataset_bytes());
    for (position, record) in manifest.records().iter().enumerate() {
        let (found, slot) = manifest.locate(manifest.ids(position).end - 1).unwrap();
        assert_eq!((found, slot), (position, record.samples() - 1));
        assert!(record.index_range(slot..slot + 1).end <= record.head_end());
        assert!(record.head_end() <= record.file_len());
    }
});

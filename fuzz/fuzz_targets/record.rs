//! Any bytes are refused, or are a record whose every piece can be read. Checksums are off here.

#![no_main]

use pcr_format::{Record, Section};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(record) = Record::from_file("fuzz.rec", bytes) else { return };
    for slot in 0..record.samples() {
        let entry = record.entry(slot, bytes, 0).unwrap();
        entry.key(bytes, 0).unwrap();
        entry.source_size(bytes, 0).unwrap();
        let tail = [Section::Metadata, Section::Original, Section::Rebuild];
        for section in (1..=12).map(Section::Level).chain(tail) {
            let (piece, range) = (entry.piece(section, bytes, 0).unwrap(), entry.range(section));
            assert_eq!(piece, &bytes[range.start as usize..range.end as usize]);
        }
    }
});

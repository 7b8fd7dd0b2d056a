//! The sections that keep what a sample's source was.

use pcr_format::Section;

use super::*;

#[test]
fn originals_and_source_sizes_lie_where_the_specification_says() {
    let pieces = vec![vec![1; 3]; LEVELS.into()];
    let mut samples = ["a", "b", "c"].map(|key| NewSample::new(key, (4, 3), &pieces));
    samples[0].source_size = Some((70_000, 2));
    samples[1].original = b"png";
    samples[2].rebuild = b"rest";
    let (mut writer, mut file) = (RecordWriter::new(LEVELS), Vec::new());
    samples.iter().for_each(|sample| writer.push(sample).unwrap());
    let record = writer.finish(&mut file).unwrap();
    record.verify(&file).unwrap();

    let kinds_and_flags: Vec<_> =
        file[16..].chunks(12).take(7).map(|row| (row[0], row[1])).collect();
    assert_eq!(
        kinds_and_flags,
        [(1, 1), (0x20, 0), (0x40, 1), (0x40, 1), (0x40, 1), (0xA0, 0), (0xB0, 0)]
    );
    let head = &file[..record.head_end() as usize];
    assert!(head.ends_with(b"abc\x70\x11\x01\0\x02\0\0\0"));
    assert_eq!(&file[record.level_end(LEVELS) as usize..], b"pngrest");
    assert_eq!(record.original_bytes(), 7);

    let entries = [0, 1, 2].map(|slot| record.entry(slot, head, 0).unwrap());
    assert_eq!(entries.map(|e| e.source_size(head, 0).unwrap()), [Some((70_000, 2)), None, None]);
    assert_eq!(entries.map(|entry| entry.has_original()), [false, true, true]);
    assert_eq!(entries[1].piece(Section::Original, &file, 0).unwrap(), b"png");
}

#[test]
fn the_window_section_follows_the_specification() {
    let plain = manifest(vec![record(&fakes(0..1)).0]).to_bytes();
    let with = |body: &[u8]| {
        sealed([&plain[..plain.len() - 4], b"WIND\0\0\0\0\x04\0\0\0\0\0\0\0", body].concat())
    };
    let bytes = with(b"\x01\0\0\x10");
    let parsed = Manifest::parse(&bytes).unwrap();
    assert_eq!((parsed.packing().window, parsed.to_bytes()), (Some((1, 4096)), bytes));
    assert!(Manifest::parse(&with(b"\x01\0\x01\0")).is_err());
}

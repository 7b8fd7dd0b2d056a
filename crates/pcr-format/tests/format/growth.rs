//! Appending, and files from later versions.

use pcr_format::{Dataset, Error, Part, Section};

use super::*;

#[test]
fn an_earlier_dataset_is_found_in_a_later_one() {
    let records: Vec<_> = (0..3).map(|n| record(&fakes(n * 2..n * 2 + 2)).0).collect();
    let (before, after) = (manifest(records[..2].to_vec()), manifest(records.clone()));
    assert_ne!(before.id(), after.id());
    assert_eq!(after.prefix_with_id(before.id()), Some(before.clone()));
    assert_eq!(before.prefix_with_id(after.id()), None);
    assert_ne!(manifest(records.into_iter().rev().collect()).id(), after.id());
    assert_eq!(after.id().to_string().parse().ok(), Some(after.id()));
}

#[test]
fn digests_follow_the_specification() {
    let (record, file) = record(&fakes(0..2));
    assert_eq!(record.digest().as_bytes(), blake3::hash(&file).as_bytes());
    assert_eq!(record.name(), format!("{}.rec", &blake3::hash(&file).to_hex()[..32]));
    let id = blake3::hash(&[[0; 32], *record.digest().as_bytes()].concat());
    assert_eq!(manifest(vec![record]).id().as_bytes(), id.as_bytes());
}

#[test]
fn appended_samples_come_last_in_source_order() {
    let folder = tempfile::tempdir().unwrap();
    let (appended, bytes) = record(&fakes(4..6));
    let records = vec![record(&fakes(0..2)), record(&fakes(2..4)), (appended.with_run(1), bytes)];
    save(folder.path(), records);
    assert_eq!(Dataset::open(folder.path()).unwrap().source_order().unwrap(), [3, 2, 1, 0, 5, 4]);
}

#[test]
fn more_records_than_the_system_would_map_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let (record, bytes) = record(&fakes(0..1));
    fs::write(folder.path().join(record.name()), bytes).unwrap();
    fs::write(folder.path().join(MANIFEST_NAME), manifest(vec![record; 70_000]).to_bytes())
        .unwrap();
    let data = Dataset::open(folder.path()).unwrap();
    for id in 0..data.len() {
        assert_eq!(data.with_sample(id, |s| Ok::<_, Error>(s.label())).unwrap(), Some(0));
    }
}

#[test]
fn a_part_remembers_its_place() {
    let whole = manifest(vec![record(&fakes(0..1)).0]);
    let part = whole.clone().with_part(Part { index: 2, count: 3, listing: 9 }).unwrap();
    assert_eq!(Manifest::parse(&part.to_bytes()).unwrap(), part);
    assert!(whole.with_part(Part { index: 3, count: 3, listing: 9 }).is_err());
}

#[test]
fn an_unknown_manifest_section_is_skipped_unless_it_must_be_understood() {
    let known = manifest(vec![record(&fakes(0..1)).0]);
    let bytes = known.to_bytes();
    let body = &bytes[..bytes.len() - 4];
    let with = |flags: u32| {
        let section = [&b"NEWS"[..], &flags.to_le_bytes(), &2u64.to_le_bytes(), b"hi"].concat();
        Manifest::parse(&sealed([body, &section].concat()))
    };
    let later = with(0).unwrap();
    assert_eq!(later.records(), known.records());
    let rewritten = manifest(vec![]).with_unknown_sections_of(&later).to_bytes();
    assert!(rewritten[..rewritten.len() - 4].ends_with(b"NEWS\0\0\0\0\x02\0\0\0\0\0\0\0hi"));
    assert!(matches!(with(1), Err(Error::Unsupported { .. })));
    let version_2 = sealed([&body[..4], &[2, 0], &body[6..]].concat());
    assert!(Manifest::parse(&version_2).unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn an_unknown_record_section_is_skipped_unless_it_must_be_understood() {
    let (_, file) = record(&fakes(0..2));
    let (last_row, header_end) = (16 + 12 * 4, 20 + 12 * 5);
    let with = |flags: u8| {
        let mut header = file[..header_end - 4].to_vec();
        header[last_row..last_row + 2].copy_from_slice(&[0xF0, flags]);
        [&sealed(header), &file[header_end..]].concat()
    };
    let skippable = with(0);
    let record = Record::from_file("new.rec", &skippable).unwrap();
    let entry = record.entry(1, &skippable, 0).unwrap();
    assert_eq!(entry.piece(Section::Level(3), &skippable, 0).unwrap(), [3; 7]);
    assert!(entry.range(Section::Metadata).is_empty());
    assert!(matches!(Record::from_file("new.rec", &with(1)), Err(Error::Unsupported { .. })));
}

#[test]
fn the_background_section_follows_the_specification() {
    const SECTION: &[u8] = b"BACK\0\0\0\0\x03\0\0\0\0\0\0\0\xFF\x80\x01";
    let plain = manifest(vec![record(&fakes(0..1)).0]);
    assert_eq!(plain.packing().background, None);
    let plain = plain.to_bytes();
    let bytes = sealed([&plain[..plain.len() - 4], SECTION].concat());
    let parsed = Manifest::parse(&bytes).unwrap();
    assert_eq!(parsed.packing().background, Some([255, 128, 1]));
    assert_eq!(parsed.to_bytes(), bytes);
}

#[test]
fn the_midpoint_section_follows_the_specification() {
    let (old, new) = (record(&fakes(0..1)).0, record(&fakes(1..4)).0);
    let plain = manifest(vec![old.clone(), new.clone()]).to_bytes();
    let with = |digests: &[[u8; 32]]| {
        let (body, len) = (digests.as_flattened(), 32 * digests.len() as u64);
        sealed([&plain[..plain.len() - 4], b"MIDP\0\0\0\0", &len.to_le_bytes(), body].concat())
    };
    let digest = *new.digest().as_bytes();
    let mixed = manifest(vec![old, new.with_fitted_for_midpoint(true)]);
    assert_eq!((mixed.fitted_for_midpoint(), mixed.to_bytes()), (3, with(&[digest])));
    assert_eq!(Manifest::parse(&plain).unwrap().fitted_for_midpoint(), 0);
    // A writer that does not know the section keeps the row of a record that it has removed.
    assert_eq!(Manifest::parse(&with(&[[7; 32], digest])).unwrap(), mixed);
}

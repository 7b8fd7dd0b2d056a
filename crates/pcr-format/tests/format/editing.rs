//! Rewriting a record, and the history that a manifest keeps of it.

use pcr_format::{Earlier, RecordEditor, Section};

use super::*;

/// A record whose keys are longer than those of `fakes`, so that its levels end elsewhere.
fn changed(numbers: std::ops::Range<u8>) -> Record {
    let longer = |fake: Fake| Fake { key: fake.key.repeat(2), ..fake };
    record(&Vec::from_iter(fakes(numbers).into_iter().map(longer))).0
}

fn pairs(count: u8) -> Manifest {
    manifest((0..count).map(|n| record(&fakes(n * 2..n * 2 + 2)).0).collect())
}

fn edit<const N: usize>(old: &Manifest, replacements: [(usize, Option<Record>); N]) -> Manifest {
    let edited = old.edited(old.classes().into(), vec![], replacements.into()).unwrap();
    assert_eq!(Manifest::parse(&edited.to_bytes()).unwrap(), edited);
    edited
}

fn append(old: &Manifest, new: Record) -> Manifest {
    manifest([old.records(), &[new]].concat()).with_unknown_sections_of(old)
}

#[track_caller]
fn assert_kept(now: &Manifest, then: &Manifest) {
    let Some(Earlier::Kept { manifest, level_bytes }) = now.earlier(then.id()) else { panic!() };
    assert_eq!(manifest.records(), &now.records()[..then.records().len()]);
    assert_eq!(level_bytes, Vec::from_iter(then.records().iter().map(|r| r.level_end(u8::MAX))));
}

#[test]
fn an_edited_record_is_the_one_that_a_writer_would_make() {
    let mut samples = fakes(0..4);
    let (old, file) = record(&samples);
    let old = old.with_run(3);
    let mut editor = RecordEditor::new(&old, &file).unwrap();
    editor.set_label(0, None);
    editor.set_label(2, Some(-9));
    editor.set_piece(2, Section::Key, "other".into());
    // These are the only samples that have a second level.
    [1, 3].into_iter().for_each(|slot| editor.remove(slot, 10));
    (samples[0].label, samples[2].label, samples[2].key) = (None, Some(-9), "other".into());
    let (expected, bytes) = record(&[samples[0].clone(), samples[2].clone()]);
    assert_eq!(editor.finish().unwrap(), Some((expected.with_run(3), bytes)));
}

#[test]
fn unknown_sections_and_flags_are_copied_and_damage_is_not() {
    let (_, mut file) = record(&fakes(0..1));
    let (rows, entry_len) = (4, 24 + 8 * 4);
    let (entry, check) = (20 + 12 * rows, 20 + 12 * rows + entry_len - 4);
    file[entry - 16] = 0xF0;
    file[entry + 5] |= 0x80;
    let stamp = crc_fast::crc32_iscsi(&file[entry..check]);
    file[12..16].copy_from_slice(&stamp.to_le_bytes());
    file[check..check + 4].copy_from_slice(&stamp.wrapping_add(stamp).to_le_bytes());
    let mut file = [&sealed(file[..entry - 4].to_vec()), &file[entry..]].concat();
    let later = Record::from_file("later.rec", &file).unwrap();

    let mut editor = RecordEditor::new(&later, &file).unwrap();
    editor.set_label(0, Some(7));
    let (_, new) = editor.finish().unwrap().unwrap();
    assert_eq!((new[entry - 16], new[entry + 5], new[entry + 12]), (0xF0, 0x81, 7));
    assert_eq!(new[check + 4..], file[check + 4..]);

    *file.last_mut().unwrap() ^= 1;
    assert!(RecordEditor::new(&later, &file).is_err());
}

#[test]
fn every_earlier_dataset_is_found_across_appends_and_edits() {
    let mut all = vec![pairs(1), pairs(3)];
    all.push(edit(&all[1], [(0, Some(changed(0..2))), (2, Some(changed(4..6)))]));
    all.push(append(&all[2], record(&fakes(6..9)).0));
    all.push(edit(&all[3], [(0, Some(changed(20..22))), (3, Some(changed(6..9)))]));
    all.push(append(&all[4], record(&fakes(9..10)).0));
    all.iter().for_each(|then| assert_kept(&all[5], then));
    assert_eq!(all[5].earlier(pairs(4).id()), None);
}

#[test]
fn a_removal_concerns_only_the_datasets_that_had_the_sample() {
    let relabelled = edit(&pairs(4), [(0, Some(changed(0..2))), (2, Some(changed(4..6)))]);
    let fewer = edit(&relabelled, [(1, None), (2, Some(changed(4..5)))]);
    let now = edit(&fewer, [(2, Some(changed(6..8)))]);
    assert_kept(&now, &pairs(1));
    assert_kept(&now, &fewer);
    for (then, samples) in [(pairs(2), 2), (pairs(4), 3), (relabelled, 3)] {
        assert_eq!(now.earlier(then.id()), Some(Earlier::Removed { samples }));
    }
}

#[test]
fn a_history_that_was_carried_to_other_records_tells_nothing() {
    let edited = edit(&pairs(2), [(0, Some(changed(0..2)))]);
    let other = manifest(vec![changed(8..12), edited.records()[1].clone()]);
    assert_eq!(other.with_unknown_sections_of(&edited).earlier(pairs(2).id()), None);
}

#[test]
fn the_history_section_follows_the_specification_and_holds_a_thousand_edits() {
    let old = pairs(2);
    let mut edited = edit(&old, [(1, Some(changed(2..3)))]);
    let was = &old.records()[1];
    let section = [
        &b"HIST\0\0\0\0\x5C\0\0\0\0\0\0\0"[..],
        edited.id().as_bytes(),
        b"\x02\0\0\0\x01\0\0\0\x01\0\0\0",
        was.digest().as_bytes(),
        &was.level_end(LEVELS).to_le_bytes(),
        b"\x01\0\0\0\x01\0\0\0",
    ]
    .concat();
    let bytes = edited.to_bytes();
    assert!(bytes[..bytes.len() - 4].ends_with(&section));

    let records = [changed(30..31), changed(31..32)];
    for n in 0..1000 {
        assert!(n < 999 || edited.earlier(old.id()).is_some());
        edited = edited.edited(vec![], vec![], [(1, Some(records[n % 2].clone()))].into()).unwrap();
    }
    assert_eq!((edited.replaced_records().count(), edited.earlier(old.id())), (1000, None));
}

#[test]
fn the_committed_history_finds_the_released_dataset() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pcr-loader/tests/data");
    let open = |name: &str| pcr_format::Dataset::open(data.join(name).join("dataset.pcr")).unwrap();
    let (released, edited) = (open("v1"), open("edited"));
    let (then, now) = (released.manifest(), edited.manifest());
    now.records().iter().for_each(|record| edited.verify_record(record).unwrap());
    assert_kept(now, then);
    let before_append = Manifest::new(then.packing().clone(), vec![], then.records()[..2].into());
    assert_kept(now, &before_append.unwrap());
    let appended = "05a89bba22c6a37dc40f5053acbd23ab0ff5b50988f4ba6b49325e9fa2c7604d";
    assert_eq!(now.earlier(appended.parse().unwrap()), Some(Earlier::Removed { samples: 1 }));
}

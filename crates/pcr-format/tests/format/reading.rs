use std::ops::Range;

use pcr_format::{Dataset, Level, Section, assemble_jpeg};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn any_fake() -> impl Strategy<Value = Fake> {
    let bytes = || prop_oneof![Just(Vec::new()), vec(any::<u8>(), 0..300)];
    (".{1,12}", any::<Option<i64>>(), vec(bytes(), 3), bytes(), 0..1u64 << 48).prop_map(
        |(key, label, pieces, metadata, position)| Fake { key, label, pieces, metadata, position },
    )
}

fn fetch(file: &[u8], range: Range<u64>) -> &[u8] {
    &file[range.start as usize..range.end as usize]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn each_sample_comes_back_from_its_own_ranges_alone(samples in vec(any_fake(), 1..6)) {
        let (written, file) = record(&samples);
        let manifest = Manifest::parse(&manifest(vec![written]).to_bytes()).unwrap();
        let record = &manifest.records()[0];
        record.verify(&file).unwrap();
        for (slot, fake) in (0..).zip(&samples) {
            let rows = record.index_range(slot..slot + 1);
            let entry = record.entry(slot, fetch(&file, rows.clone()), rows.start).unwrap();
            prop_assert_eq!((entry.label(), entry.source_position()), (fake.label, fake.position));
            prop_assert_eq!((entry.size(), entry.orientation()), ((640, 65_535), 6));
            let levels = (1..).map(Section::Level).zip(fake.pieces.iter().map(Vec::as_slice));
            let others = [(Section::Key, fake.key.as_bytes()), (Section::Metadata, &fake.metadata)];
            for (section, expected) in levels.chain(others) {
                let piece = fetch(&file, entry.range(section));
                entry.check(section, piece).unwrap();
                prop_assert_eq!(piece, expected);
            }
        }
    }
}

#[test]
fn a_run_of_samples_is_one_range_for_each_level() {
    let samples = fakes(0..8);
    let (record, file) = record(&samples);
    let rows = record.index_range(2..6);
    let entry = |slot| record.entry(slot, fetch(&file, rows.clone()), rows.start).unwrap();
    for level in 1..=LEVELS {
        let range = entry(2).range_through(&entry(5), Section::Level(level));
        let pieces: Vec<_> =
            samples.iter().map(|s| &s.pieces[usize::from(level) - 1][..]).collect();
        let run = fetch(&file, range.clone());
        assert_eq!(run, pieces[2..6].concat());
        assert_eq!(entry(3).piece(Section::Level(level), run, range.start).unwrap(), pieces[3]);
    }
}

#[test]
fn a_prefix_holds_its_levels_and_no_more() {
    let (record, file) = record(&fakes(0..4));
    let prefix = fetch(&file, 0..record.level_end(2));
    let last = record.entry(3, fetch(&file, 0..record.head_end()), 0).unwrap();
    assert_eq!(last.range(Section::Key).end, record.head_end());
    assert_eq!(last.range(Section::Level(2)).end, prefix.len() as u64);
    assert_eq!(last.piece(Section::Level(2), prefix, 0).unwrap(), [4; 5]);
    assert!(last.piece(Section::Level(3), prefix, 0).is_err());
}

#[test]
fn ids_run_through_the_records() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = save(folder.path(), vec![record(&fakes(0..3)), record(&fakes(3..7))]);
    let data = Dataset::open(folder.path()).unwrap();
    assert_eq!(data.manifest(), &manifest);
    for id in 0..7 {
        assert_eq!(data.sample(id).unwrap().key().unwrap(), format!("class/é{id}.jpg"));
    }
    assert!(data.sample(7).unwrap_err().to_string().contains("has 7 samples"));
    assert_eq!(manifest.split(1..99).collect::<Vec<_>>(), [(0, 1..3), (1, 0..4)]);
    assert_eq!(manifest.split(3..5).collect::<Vec<_>>(), [(1, 0..2)]);

    let sample = data.sample(5).unwrap();
    let standard = [&[5; 9][..], &[6; 5], &[0xFF, 0xD9]].concat();
    assert_eq!(sample.jpeg(Level::Standard).unwrap(), standard);
    assert!(sample.jpeg(Level::Number(4)).unwrap_err().to_string().contains("levels 1 to 3"));
}

#[test]
fn metadata_goes_after_the_jfif_segment() {
    let jfif = b"\xFF\xD8\xFF\xE0\0\x03J";
    assert_eq!(assemble_jpeg(&[jfif, b"2"], b"M"), b"\xFF\xD8\xFF\xE0\0\x03JM2\xFF\xD9");
    assert_eq!(assemble_jpeg(&[b"\xFF\xD8\xFF\xDB"], b"M"), b"\xFF\xD8M\xFF\xDB\xFF\xD9");
}

#[test]
fn a_sample_that_does_not_fit_is_refused_whole() {
    let (mut writer, pieces) = (RecordWriter::new(1), [vec![1]]);
    let long = "k".repeat(pcr_format::MAX_KEY_BYTES + 1);
    for (key, size) in [("", (1, 1)), (&long, (1, 1)), ("k", (65_536, 1)), ("k", (1, 0))] {
        assert!(writer.push(&NewSample::new(key, size, &pieces)).is_err());
    }
    assert!(writer.push(&NewSample::new("k", (1, 1), &[])).is_err());
    assert_eq!(writer.samples(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn reading_many_records_leaves_no_file_open() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), (0..100).map(|n| record(&fakes(n..n + 1))).collect());
    let data = Dataset::open(folder.path()).unwrap();
    assert_eq!(data.source_order().unwrap().len(), 100);
    let open = fs::read_dir("/proc/self/fd").unwrap().flat_map(|fd| fs::read_link(fd?.path()));
    assert_eq!(open.filter(|file| file.starts_with(folder.path())).count(), 0);
}

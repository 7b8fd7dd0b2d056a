use pcr_format::{Dataset, Error, Level};

use super::*;

fn read_everything(folder: &Path) -> Result<(), Error> {
    let data = Dataset::open(folder)?;
    (0..data.len()).try_for_each(|id| {
        let sample = data.sample(id)?;
        sample.key().and(sample.jpeg_with_metadata(Level::Full).map(drop))
    })
}

#[track_caller]
fn assert_blames(result: Result<(), Error>, path: &Path) {
    match result {
        Err(Error::Damaged { file, .. }) => assert_eq!(Path::new(&file), path),
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_flipped_bit_fails_a_read_and_names_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = save(folder.path(), vec![record(&fakes(0..3))]);
    read_everything(folder.path()).unwrap();
    for name in [MANIFEST_NAME, manifest.records()[0].name()] {
        let path = folder.path().join(name);
        let good = fs::read(&path).unwrap();
        let mut file = fs::File::options().write(true).open(&path).unwrap();
        let mut put = |bytes: &[u8]| {
            std::io::Seek::rewind(&mut file).unwrap();
            std::io::Write::write_all(&mut file, bytes).unwrap();
        };
        for bit in 0..good.len() * 8 {
            let mut bad = good.clone();
            bad[bit / 8] ^= 1 << (bit % 8);
            put(&bad);
            assert_blames(read_everything(folder.path()), &path);
            let verified = Dataset::open(folder.path());
            assert_blames(
                verified.and_then(|data| data.verify_record(&manifest.records()[0])),
                &path,
            );
        }
        put(&good);
    }
}

#[test]
fn a_missing_short_long_or_swapped_record_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let ((first, good), (_, other)) = (record(&fakes(0..2)), record(&fakes(2..4)));
    assert_eq!(good.len(), other.len());
    let path = folder.path().join(first.name());
    save(folder.path(), vec![(first, good.clone())]);
    for bytes in [&[][..], &good[..good.len() - 1], &[&good[..], &[0]].concat(), &other] {
        fs::write(&path, bytes).unwrap();
        assert_blames(read_everything(folder.path()), &path);
    }
    fs::remove_file(&path).unwrap();
    assert_blames(read_everything(folder.path()), &path);
}

#[test]
fn an_entry_from_another_record_or_slot_fails_without_the_header() {
    let ((record, file), (_, other)) = (record(&fakes(0..4)), super::record(&fakes(4..8)));
    assert!(record.entry(2, &other, 0).is_err());
    let entry_len = record.index_range(0..1).count() as u64;
    assert!(record.entry(2, &file, entry_len).is_err());
    assert!(record.entry(2, &file, 0).is_ok());
}

#[test]
fn a_piece_that_lies_outside_its_section_is_refused() {
    let (record, mut file) = record(&fakes(0..1));
    let row = record.index_range(0..1);
    let (start, end) = (row.start as usize, row.end as usize);
    file[start + 20..start + 24].fill(0xFF);
    let stamp = u32::from_le_bytes(file[12..16].try_into().unwrap());
    let check = crc_fast::crc32_iscsi(&file[start..end - 4]).wrapping_add(stamp);
    file[end - 4..end].copy_from_slice(&check.to_le_bytes());
    assert!(record.entry(0, &file, 0).unwrap_err().to_string().contains("misplaces the key"));
}

#[test]
fn a_manifest_cannot_name_a_file_outside_its_dataset() {
    let (record, _) = record(&fakes(0..1));
    let name = record.name().as_bytes().to_vec();
    let good = manifest(vec![record]).to_bytes();
    let at = good.windows(name.len()).position(|window| window == name).unwrap();
    let renamed = |start: &str| {
        let mut bytes = good[..good.len() - 4].to_vec();
        bytes[at..at + start.len()].copy_from_slice(start.as_bytes());
        Manifest::parse(&sealed(bytes))
    };
    assert!(renamed("part-0/").is_ok());
    for start in ["../", "/", "a/../../", "a//", "C:", "a\\", "%2e%2e/", "a?", "\0"] {
        assert!(renamed(start).unwrap_err().to_string().contains("plain name"), "{start}");
    }
}

#[test]
fn a_cut_manifest_is_refused_even_with_a_good_checksum() {
    let good = manifest(vec![record(&fakes(0..2)).0]).to_bytes();
    for len in 0..good.len() - 4 {
        assert!(Manifest::parse(&sealed(good[..len].to_vec())).is_err(), "{len}");
    }
}

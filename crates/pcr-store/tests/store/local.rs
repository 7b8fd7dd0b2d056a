//! Local folders, and the rate limit.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter};
use pcr_store::{Bytes, Cancel, Error, RateLimited, Request, Result, Store};
use tempfile::TempDir;

/// A dataset of two records, and their bytes.
fn dataset() -> (TempDir, Vec<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let (mut records, mut files) = (vec![], vec![]);
    for step in [3, 7] {
        let pieces = [(0..20_000u32).map(|i| (i * step % 251) as u8).collect()];
        let (mut writer, mut file) = (RecordWriter::new(1), vec![]);
        writer.push(&NewSample::new("key", (1, 1), &pieces)).unwrap();
        let record = writer.finish(&mut file).unwrap();
        fs::write(folder.path().join(record.name()), &file).unwrap();
        records.push(record);
        files.push(file);
    }
    let manifest = Manifest::new(Packing::new("test", 1, 1), vec![], records).unwrap();
    fs::write(folder.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    (folder, files)
}

fn read(store: &dyn Store, ranges: &[(usize, u64, u64)]) -> Result<Vec<Bytes>> {
    let request = |&(record, start, end)| Request { record, range: start..end };
    let requests: Vec<_> = ranges.iter().map(request).collect();
    let mut out = vec![];
    store.read(&requests, &mut out, &Cancel::default()).map(|()| out)
}

fn limited(folder: &TempDir, rate: u64) -> Arc<dyn Store> {
    Arc::new(RateLimited::new(pcr_store::open(folder).unwrap(), rate.try_into().unwrap()))
}

fn contract(open: impl Fn(&TempDir) -> Arc<dyn Store>) {
    let (folder, files) = dataset();
    let store = open(&folder);
    let len = files[0].len() as u64;
    let ranges = [(1, 900, 1000), (0, 0, len), (1, 5, 5), (1, 950, 960)];
    let buffers = read(&*store, &ranges).unwrap();
    assert_eq!(store.stats().bytes_read, len + 110);
    for bad in [(2, 0, 1), (0, 0, len + 1), (0, 9, 8)] {
        assert!(matches!(read(&*store, &[bad]), Err(Error::OutOfRange(_))));
    }
    let names: Vec<_> = store.manifest().records().iter().map(|r| r.name().to_owned()).collect();
    drop(store);
    let expected = ranges.map(|(record, start, end)| &files[record][start as usize..end as usize]);
    assert_eq!(buffers, expected);
    drop(buffers);

    fs::remove_file(folder.path().join(&names[0])).unwrap();
    fs::write(folder.path().join(&names[1]), &files[1][..100]).unwrap();
    for (record, name) in names.iter().enumerate() {
        let error = read(&*open(&folder), &[(record, 50, 500)]).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn local_files_keep_the_contract() {
    contract(|folder| pcr_store::open(folder).unwrap());
}

#[test]
fn mapped_files_keep_the_contract() {
    let options = pcr_store::Options::default().set("mmap", "true");
    contract(|folder| pcr_store::open_with(folder, &options).unwrap());
}

#[test]
fn a_rate_limit_keeps_the_contract() {
    contract(|folder| limited(folder, 1 << 30));
}

#[test]
fn threads_share_one_limit() {
    let (folder, _) = dataset();
    let store = limited(&folder, 400_000);
    let start = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| read(&*store, &[(0, 0, 10_000)]).unwrap());
        }
    });
    assert!(start.elapsed() >= Duration::from_millis(100));
}

#[test]
fn a_cancelled_read_frees_the_link() {
    let (folder, _) = dataset();
    let store = limited(&folder, 100);
    let cancel = Cancel::default();
    cancel.set();
    let three_minutes = Request { record: 0, range: 0..18_000 };
    let start = Instant::now();
    assert!(matches!(store.read(&[three_minutes], &mut vec![], &cancel), Err(Error::Cancelled)));
    read(&*store, &[(0, 0, 1)]).unwrap();
    assert!(start.elapsed() < Duration::from_secs(170));
}

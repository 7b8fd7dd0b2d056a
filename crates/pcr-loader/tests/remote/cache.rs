//! The prefix cache, on disk and in memory.

use std::fs;

use pcr_loader::{Builder, Cancel, Level, Order};
use pcr_testkit::proxy::serve;
use pcr_testkit::site::{Location, Site};
use pcr_testkit::{disk_size, file_paths};

use crate::fixture::{Load, epoch_bytes, first_epoch, seen};

#[test]
fn a_second_epoch_fetches_nothing_and_a_higher_level_only_what_is_missing() {
    let site = Site::new();
    let server = serve(site.root());
    for order in [Order::Streaming, Order::Global] {
        let folder = tempfile::tempdir().unwrap();
        let builder = || Location::http(server.port).loader().order(order).level(1.into());
        for builder in [builder().cache_dir(folder.path()), builder().cache_size(1 << 30)] {
            let mut loader = builder.build().unwrap();
            let (low, high) = (site.level_bytes(1.into()), site.level_bytes(Level::Standard));
            assert_eq!([(); 2].map(|()| epoch_bytes(&mut loader)), [low, 0]);
            loader.set_level(Level::Standard).unwrap();
            assert_eq!([(); 2].map(|()| epoch_bytes(&mut loader)), [high - low, 0]);
            let local = site.local().loader().order(order).level(Level::Standard);
            assert_eq!(seen(loader.epoch(0)), first_epoch(local));
            assert!(loader.stats().bytes_from_cache > 2 * high);
        }
    }
}

#[test]
fn a_cache_of_half_the_size_keeps_what_it_has() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (server, all) = (serve(site.root()), site.level_bytes(Level::Full));
    let builder = || Location::http(server.port).loader().cache_size(all / 2);
    // Whole blocks waste much in these tiny files. `benches/remote` measures files of real size.
    for (builder, most) in [(builder(), 0.55), (builder().cache_dir(folder.path()), 0.67)] {
        let mut loader = builder.build().unwrap();
        let [_, second, third] = [(); 3].map(|()| epoch_bytes(&mut loader) as f64 / all as f64);
        assert!((0.5..=most).contains(&second) && third <= second, "{second}, then {third}");
    }
    assert!(disk_size(folder.path()) <= all / 2);
    builder().cache_dir(folder.path()).cache_size(all / 4).build().unwrap();
    assert!((all / 8..=all / 4).contains(&disk_size(folder.path())));
}

#[test]
fn it_is_keyed_by_content_and_can_be_filled_ahead() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let data = site.local().open().unwrap().with_cache(Some(folder.path().into()), None).unwrap();
    assert!(data.fill_cache(25..125, Level::Standard, &Cancel::default()).unwrap());

    let server = serve(site.root());
    let builder =
        Location::http(server.port).loader().cache_dir(folder.path()).level(Level::Standard);
    assert_eq!(epoch_bytes(&mut builder.clone().subset(25..125).build().unwrap()), 0);
    assert!(epoch_bytes(&mut builder.subset(24..120).build().unwrap()) > 0);

    let small = site.local().open().unwrap().with_cache(None, Some(100_000)).unwrap();
    assert!(!small.fill_cache(0..small.len(), Level::Full, &Cancel::default()).unwrap());
    assert!(small.store().stats().bytes_read < 300_000);
}

#[test]
fn damaged_entries_are_fetched_again() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let builder = || site.local().loader().cache_dir(folder.path());
    let expected = first_epoch(builder());
    for (index, path) in file_paths(folder.path()).iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        match index % 4 {
            0 => bytes[middle] ^= 1,
            1 => bytes.truncate(middle),
            2 => bytes.fill(0),
            _ => bytes.insert(0, 7),
        }
        fs::write(path, bytes).unwrap();
    }
    let mut loader = builder().build().unwrap();
    assert_eq!(seen(loader.epoch(0)), expected);
    assert!(loader.stats().bytes_read > 0 && loader.stats().bytes_from_cache > 0);
    assert_eq!(epoch_bytes(&mut loader), 0);
}

#[test]
fn damage_in_the_source_is_not_kept() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (path, expected) = (site.record(2), first_epoch(site.local().loader()));
    let mut bytes = fs::read(&path).unwrap();
    let cached = |data: pcr_loader::Dataset| Builder::new(data).batch_size(8).size(16);
    let source = site.local().with("mmap", "false").open().unwrap();
    let caches =
        [Some(folder.path().into()), None].map(|at| source.with_cache(at, Some(1 << 30)).unwrap());
    for is_whole in [false, true] {
        bytes[50_000] ^= 1;
        fs::remove_file(&path).unwrap();
        fs::write(&path, &bytes).unwrap();
        for data in &caches {
            let mut loader = cached(data.clone()).build().unwrap();
            assert_eq!(loader.epoch(0).flatten().count() == expected.len(), is_whole);
        }
    }
}

#[test]
fn a_file_is_no_folder_for_a_cache() {
    let site = Site::new();
    let error = site.local().loader().cache_dir(site.record(0)).build().unwrap_err();
    assert!(error.to_string().contains("choose another folder"), "{error}");
}

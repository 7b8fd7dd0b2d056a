//! The size limit of a cache folder.

use std::error::Error as _;
use std::{fs, io};

use pcr_format::Level;
use pcr_store::Cache;
use pcr_testkit::site::Site;
use pcr_testkit::{disk_size, wait_until};

use crate::support::{cached, epoch_bytes, second_epoch_bytes, uncached};

#[test]
fn only_datasets_that_are_no_longer_in_use_make_way() {
    let (old, new, folder) = (Site::new(), Site::with_seed(1000), tempfile::tempdir().unwrap());
    let all = old.level_bytes(Level::Full);
    let open = |site: &Site| cached(site, folder.path(), all * 3 / 2);
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let in_use = open(&old);
    epoch_bytes(&in_use);
    assert!(second_epoch_bytes(&open(&new)) > all / 2);
    assert_eq!(epoch_bytes(&in_use), 0);
    drop(in_use);
    // Another test may be starting a program, which holds this process's files for a moment.
    wait_until("the old dataset to make way", || second_epoch_bytes(&open(&new)) == 0);
    assert!(disk_size(folder.path()) <= all * 3 / 2 && folder.path().join("notes.txt").exists());
}

#[test]
#[cfg(unix)]
fn an_unusable_folder_keeps_the_systems_error() {
    let site = Site::new();
    let error =
        uncached(&site).with_cache(&Cache::new(Some(site.record(0)), None).unwrap()).err().unwrap();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert!(source.raw_os_error().is_some());
    assert_eq!(error.kind(), io::ErrorKind::NotADirectory);
}

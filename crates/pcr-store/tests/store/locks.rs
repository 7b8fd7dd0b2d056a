//! A cache whose lock is held by another process, and one on a file system without locks.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use pcr_format::Level;
use pcr_store::lock::{Lock, try_lock};
use pcr_store::{Cancel, Error, PieceReader};
use pcr_testkit::site::Site;
use pcr_testkit::{disk_size, file_paths, output, refuse_locks, wait_until};

use crate::support::{cached, epoch_bytes, read_all, second_epoch_bytes, uncached};

const ENOLCK: i32 = 37;
const ENOSYS: i32 = 38;
const ENOTSUPP: i32 = 524;
const ROOMY: u64 = 1 << 30;

/// Runs the calling test again for each `errno`, in a process whose locks all fail with it.
fn without_locks(errnos: &[i32], test: impl Fn()) {
    if env::var_os("PCR_TEST_LOCK_ERRNO").is_some() {
        assert_eq!(try_lock(&tempfile::tempfile().unwrap()).unwrap(), Lock::Unsupported);
        return test();
    }
    for &errno in errnos {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        if refuse_locks(&mut command, errno) {
            assert!(output(&mut command).contains("1 passed"));
        }
    }
}

fn date_back(path: &Path) {
    let an_hour_ago = SystemTime::now() - Duration::from_secs(3600);
    File::options().write(true).open(path).unwrap().set_modified(an_hour_ago).unwrap();
}

/// A wait that ran into its time-out would succeed, and would turn the cache off.
fn assert_waits_until_cancelled(reader: &PieceReader) {
    let (cancel, before) = (Cancel::default(), reader.stats().bytes_read);
    thread::scope(|scope| {
        let read = scope.spawn(|| read_all(reader, &cancel));
        wait_until("a read to keep", || reader.stats().bytes_read > before);
        thread::sleep(Duration::from_millis(50));
        assert!(!read.is_finished());
        cancel.set();
        assert!(matches!(read.join().unwrap(), Err(Error::Cancelled)));
    });
}

#[test]
fn a_wait_for_the_lock_can_be_cancelled_and_caching_goes_on_afterwards() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let opened_before = cached(&site, folder.path(), ROOMY);
    let holder = File::open(folder.path().join("pcr-cache-1/used")).unwrap();
    holder.lock().unwrap();
    let opened_meanwhile = cached(&site, folder.path(), ROOMY);
    assert_waits_until_cancelled(&opened_before);
    assert_waits_until_cancelled(&opened_meanwhile);
    holder.unlock().unwrap();
    assert_eq!(second_epoch_bytes(&opened_meanwhile), 0);
}

#[test]
fn without_locks_a_second_epoch_fetches_nothing() {
    without_locks(&[ENOLCK, ENOSYS, ENOTSUPP], || {
        let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
        epoch_bytes(&cached(&site, folder.path(), ROOMY));
        let (reader, cancel) = (cached(&site, folder.path(), ROOMY), Cancel::default());
        assert!(
            read_all(&reader, &cancel).unwrap() == read_all(&uncached(&site), &cancel).unwrap()
        );
        assert_eq!(reader.stats().bytes_read, 0);
    });
}

#[test]
fn without_locks_many_writers_keep_to_the_limit() {
    without_locks(&[ENOLCK], || {
        let (sites, folder) =
            ([0, 1000, 2000, 3000].map(Site::with_seed), tempfile::tempdir().unwrap());
        let limit = 2 * sites[0].level_bytes(Level::Full);
        thread::scope(|scope| {
            for site in sites.iter().cycle().take(8) {
                scope.spawn(|| {
                    let (reader, cancel) = (cached(site, folder.path(), limit), Cancel::default());
                    let expected = read_all(&uncached(site), &cancel).unwrap();
                    assert!((0..2).all(|_| read_all(&reader, &cancel).unwrap() == expected));
                });
            }
        });
        // The limit also counts a block for each folder.
        let records = fs::read_dir(folder.path().join("pcr-cache-1/records")).unwrap().count();
        let size = disk_size(folder.path()) + 4096 * records as u64;
        assert!((limit * 9 / 10..=limit).contains(&size), "{size} of {limit}");
    });
}

#[test]
fn without_locks_a_lock_file_is_waited_for_until_it_is_stale() {
    without_locks(&[ENOSYS], || {
        let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
        let (reader, lock_file) =
            (cached(&site, folder.path(), ROOMY), folder.path().join("pcr-cache-1/used.lock"));
        File::create_new(&lock_file).unwrap();
        assert_waits_until_cancelled(&reader);
        date_back(&lock_file);
        assert_eq!(second_epoch_bytes(&reader), 0);
        assert!(!lock_file.exists());
    });
}

#[test]
fn without_locks_a_dataset_makes_way_once_it_has_not_been_read_for_long() {
    without_locks(&[ENOTSUPP], || {
        let (old, new, folder) = (Site::new(), Site::with_seed(1000), tempfile::tempdir().unwrap());
        let all = old.level_bytes(Level::Full);
        let open = |site: &Site| cached(site, folder.path(), all * 3 / 2);
        let lapse = || {
            file_paths(&folder.path().join("pcr-cache-1/datasets"))
                .iter()
                .for_each(|f| date_back(f))
        };
        epoch_bytes(&open(&old));
        let in_use = open(&old);
        lapse();
        // Reading renews the claim.
        assert_eq!(epoch_bytes(&in_use), 0);
        assert!(second_epoch_bytes(&open(&new)) > all / 2);
        assert_eq!(epoch_bytes(&in_use), 0);
        lapse();
        assert_eq!(second_epoch_bytes(&open(&new)), 0);
        assert!(disk_size(folder.path()) <= all * 3 / 2);
    });
}

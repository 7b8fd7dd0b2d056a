//! Every step that changes the output folder fails in turn, in packing, appending, merging and editing.

mod edit_tests;

use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pcr_format::{Dataset, Digest};
use pcr_store::lock::Lock;

use crate::error::{Error, Result};
use crate::merge::merger::Merger;
use crate::output::disk::{Disk, list};
use crate::output::folder::Folder;
use crate::pack::packer::Packer;
use crate::pack::summary::Summary;
use crate::progress::{Progress, Stage, Watcher};
use crate::sample::item::{Data, Input, Label};
use crate::sample::share::Share;

/// Fails one step. Just before, it copies the folder as a kill would leave it.
struct FailingDisk {
    root: PathBuf,
    steps: AtomicUsize,
    failing_step: usize,
    can_link: bool,
}

impl Disk for FailingDisk {
    fn step(&self) -> io::Result<()> {
        if self.steps.fetch_add(1, Relaxed) != self.failing_step {
            return Ok(());
        }
        copy(&self.root.join("failed"), &self.root.join("killed"));
        Err(io::ErrorKind::StorageFull.into())
    }

    fn sync(&self, _: &File) -> io::Result<()> {
        self.step()
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        if self.can_link {
            fs::hard_link(from, to)
        } else {
            Err(io::ErrorKind::CrossesDevices.into())
        }
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => fs::copy(entry.path(), to.join(entry.file_name())).map(drop).unwrap(),
        }
    }
}

fn sound_disk() -> Arc<dyn Disk> {
    let (root, steps) = (PathBuf::new(), AtomicUsize::new(0));
    Arc::new(FailingDisk { root, steps, failing_step: usize::MAX, can_link: true })
}

/// The id of the folder's dataset, which must be intact if it opens at all.
fn whole_dataset(folder: &Path) -> Option<Digest> {
    let data = Dataset::open(folder).ok()?;
    data.manifest().records().iter().for_each(|record| data.verify_record(record).unwrap());
    Some(data.manifest().id())
}

/// One record for each shade.
fn pack(packer: Packer, disk: Arc<dyn Disk>, shades: &[u8]) -> Result<Summary> {
    pack_watched(packer, disk, shades, &mut ())
}

fn pack_watched(
    mut packer: Packer,
    disk: Arc<dyn Disk>,
    shades: &[u8],
    watcher: &mut dyn Watcher,
) -> Result<Summary> {
    let source = shades.iter().map(|&shade| {
        let gray = pcr_jpeg::PixelFormat::Gray;
        let jpeg = pcr_jpeg::encode_pixels(&[shade; 64], 8, 8, gray, None, None).unwrap();
        Ok(Input::new(shade.to_string(), Label::None, Data::Bytes(jpeg)).into())
    });
    packer.options.opener = Some(Folder::opener(disk));
    packer.record_size(1).threads(1).pack(source, watcher)
}

/// `run` returns how many samples it kept from an earlier try. Returns the most that any rerun kept.
fn fail_each_step(
    can_link: bool,
    set_up: impl Fn(&Path),
    run: impl Fn(&Path, Arc<dyn Disk>) -> Result<u64>,
) -> u64 {
    let model = tempfile::tempdir().unwrap();
    set_up(model.path());
    let old = whole_dataset(model.path());
    run(model.path(), sound_disk()).unwrap();
    let (new, mut most_kept) = (whole_dataset(model.path()), 0);
    assert!(new.is_some() && new != old);
    let names = |folder: &Path| list(folder).unwrap().len();
    for failing_step in 0.. {
        let root = tempfile::tempdir().unwrap();
        let [failed, killed] = ["failed", "killed"].map(|name| root.path().join(name));
        set_up(&failed);
        let steps = AtomicUsize::new(0);
        let disk =
            Arc::new(FailingDisk { root: root.path().into(), steps, failing_step, can_link });
        let result = run(&failed, disk.clone());
        if disk.steps.load(Relaxed) <= failing_step {
            assert!(failing_step > 8 && result.is_ok() && whole_dataset(&failed) == new);
            break;
        }
        assert!(matches!(result, Err(Error::Io { .. })), "{result:?}");
        for folder in [failed, killed] {
            let left = whole_dataset(&folder);
            assert!(left == old || left == new);
            let kept = run(&folder, sound_disk()).unwrap();
            assert_eq!((whole_dataset(&folder), names(&folder)), (new, names(model.path())));
            // A later failure never keeps less, until the dataset is whole.
            assert!(left == new || kept >= most_kept);
            most_kept = most_kept.max(kept);
        }
    }
    most_kept
}

fn old_dataset(folder: &Path) {
    pack(Packer::new(folder), sound_disk(), &[1, 2]).unwrap();
}

#[test]
fn packing() {
    // The two datasets share a record, which a failure must not take back.
    let run =
        |folder: &Path, disk| Ok(pack(Packer::new(folder).overwrite(true), disk, &[1, 3, 4])?.kept);
    assert_eq!(fail_each_step(true, |_| (), run), 3);
    assert_eq!(fail_each_step(true, old_dataset, run), 3);
}

#[test]
fn appending() {
    let run =
        |folder: &Path, disk| Ok(pack(Packer::new(folder).append(true), disk, &[1, 3, 4])?.kept);
    assert_eq!(fail_each_step(true, old_dataset, run), 2);
}

fn pack_parts(folder: &Path, replaces: bool) {
    if replaces {
        old_dataset(folder);
    }
    for index in 0..2 {
        let packer = Packer::new(folder).part(Share::new(index, 2).unwrap()).overwrite(true);
        pack(packer, sound_disk(), &[1, 3, 4, 5]).unwrap();
    }
}

#[test]
fn merging() {
    for (can_link, replaces) in [(true, false), (false, false), (true, true)] {
        let set_up = |folder: &Path| pack_parts(folder, replaces);
        fail_each_step(can_link, set_up, |f, disk| {
            Merger::new(f).overwrite(true).merge_on(&Folder::opener(disk), &[f], &mut ()).map(|_| 0)
        });
    }
}

#[test]
fn merging_whole_datasets() {
    let inputs = tempfile::tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| inputs.path().join(name));
    [&a, &b].into_iter().for_each(|folder| old_dataset(folder));
    for (can_link, replaces) in [(false, false), (true, true)] {
        let set_up = |folder: &Path| {
            if replaces { old_dataset(folder) } else { fs::create_dir_all(folder).unwrap() }
        };
        fail_each_step(can_link, set_up, |folder, disk| {
            let merger = Merger::new(folder).overwrite(replaces).key_prefix(["", "b/"]);
            merger.merge_on(&Folder::opener(disk), &[&a, &b], &mut ()).map(|_| 0)
        });
    }
}

/// Copies the folder as a kill would leave it, before and after each file is removed.
struct KilledWhileRemoving {
    folder: PathBuf,
    copies: Mutex<Vec<PathBuf>>,
}

impl Disk for KilledWhileRemoving {
    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut copies = self.copies.lock().unwrap();
        let mut kill = || {
            let killed = self.folder.with_extension(copies.len().to_string());
            copy(&self.folder, &killed);
            copies.push(killed);
        };
        path.symlink_metadata()?;
        kill();
        fs::remove_file(path).map(|()| kill())
    }
}

#[test]
fn a_merge_that_was_killed_after_its_commit_is_finished_by_the_next() {
    for replaces in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("out");
        pack_parts(&folder, replaces);
        let disk =
            Arc::new(KilledWhileRemoving { folder: folder.clone(), copies: Mutex::default() });
        let merge = |folder: &Path, disk, overwrite| {
            Merger::new(folder).overwrite(overwrite).merge_on(
                &Folder::opener(disk),
                &[folder],
                &mut (),
            )
        };
        let manifest = merge(&folder, disk.clone(), replaces).unwrap();
        let copies = disk.copies.lock().unwrap();
        assert!(copies.len() >= 8);
        for killed in copies.iter() {
            let has_parts = list(killed).unwrap().iter().any(|name| name.starts_with("part"));
            assert_eq!(merge(killed, sound_disk(), replaces && has_parts).unwrap(), manifest);
            assert!(pcr_testkit::files(killed) == pcr_testkit::files(&folder), "{killed:?}");
            assert_eq!(list(killed).unwrap().len(), manifest.records().len() + 1);
        }
    }
}

struct NoLocks;

impl Disk for NoLocks {
    fn try_lock(&self, _: &File) -> io::Result<Lock> {
        Ok(Lock::Unsupported)
    }
}

#[test]
fn without_locks_only_one_of_two_runs_succeeds() {
    for (stage, done) in [(Stage::Listing, 1), (Stage::Packing, 1), (Stage::Packing, 3)] {
        let root = tempfile::tempdir().unwrap();
        let (packer, mut second) = (Packer::new(root.path()), None);
        let mut watcher = |progress: Progress| {
            if (progress.stage, progress.done) == (stage, done) {
                second = Some(pack(packer.clone(), Arc::new(NoLocks), &[7, 8]));
            }
            ControlFlow::Continue(())
        };
        let first = pack_watched(packer.clone(), Arc::new(NoLocks), &[1, 3, 4], &mut watcher);
        assert!(matches!(first, Err(Error::Occupied { .. } | Error::Io { .. })), "{first:?}");
        assert_eq!(whole_dataset(root.path()), Some(second.unwrap().unwrap().manifest.id()));
    }
}

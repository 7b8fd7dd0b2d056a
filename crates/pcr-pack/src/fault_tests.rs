//! Every step that changes the output folder fails in turn, in packing, appending and merging.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pcr_format::{Dataset, Digest};

use crate::error::{Error, Result};
use crate::merge::merge_on;
use crate::output::disk::{Disk, list};
use crate::pack::packer::Packer;
use crate::pack::summary::Summary;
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
fn pack(mut packer: Packer, disk: Arc<dyn Disk>, shades: &[u8]) -> Result<Summary> {
    let source = shades.iter().map(|&shade| {
        let gray = pcr_jpeg::PixelFormat::Gray;
        let jpeg = pcr_jpeg::encode_pixels(&[shade; 64], 8, 8, gray, None, None).unwrap();
        Ok(Input::new(shade.to_string(), Label::None, Data::Bytes(jpeg)).into())
    });
    packer.options.disk = disk;
    packer.record_size(1).threads(1).pack(source, &mut ())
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

#[test]
fn merging() {
    for (can_link, replaces) in [(true, false), (false, false), (true, true)] {
        let set_up = |folder: &Path| {
            if replaces {
                old_dataset(folder);
            }
            for index in 0..2 {
                let packer =
                    Packer::new(folder).part(Share::new(index, 2).unwrap()).overwrite(true);
                pack(packer, sound_disk(), &[1, 3, 4, 5]).unwrap();
            }
        };
        fail_each_step(can_link, set_up, |f, disk| {
            merge_on(disk, &[f], f, true, &mut ()).map(|_| 0)
        });
    }
}

//! Every step that changes the output folder fails in turn.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pcr_format::{Dataset, Digest};

use crate::output::{Disk, RealDisk};
use crate::source::{Data, Input, Item, Label};
use crate::{Error, Packer, Result};

/// Fails one step. Before every step it also looks at the folder as a kill would leave it.
struct FailingDisk {
    folder: PathBuf,
    steps: AtomicUsize,
    failing_step: usize,
    allowed: [Option<Digest>; 2],
}

impl FailingDisk {
    fn step(&self) -> io::Result<()> {
        assert!(self.allowed.contains(&whole_dataset(&self.folder)));
        if self.steps.fetch_add(1, Relaxed) == self.failing_step {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

impl Disk for FailingDisk {
    fn create(&self, path: &Path) -> io::Result<File> {
        self.step().and_then(|()| File::create(path))
    }

    fn write(&self, mut file: &File, bytes: &[u8]) -> io::Result<usize> {
        self.step().and_then(|()| file.write(bytes))
    }

    fn sync(&self, _: &File) -> io::Result<()> {
        self.step()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step().and_then(|()| fs::rename(from, to))
    }
}

/// The id of the folder's dataset, which must be intact if it opens at all.
fn whole_dataset(folder: &Path) -> Option<Digest> {
    let data = Dataset::open(folder).ok()?;
    data.manifest().records().iter().for_each(|record| data.verify_record(record).unwrap());
    Some(data.manifest().id())
}

/// One record for each shade.
fn pack(folder: &Path, disk: &dyn Disk, shades: [u8; 2]) -> Result<Digest> {
    let mut source = shades.into_iter().map(|shade| {
        let gray = pcr_jpeg::PixelFormat::Gray;
        let jpeg = pcr_jpeg::encode_pixels(&[shade; 64], 8, 8, gray, None, None).unwrap();
        Ok(Item::Sample(Input::new(shade.to_string(), Label::None, Data::Bytes(jpeg))))
    });
    let packer = Packer::new(folder).record_size(1).threads(1).overwrite(true);
    Ok(crate::run::pack(&packer, disk, &mut source, &mut ())?.manifest.id())
}

#[test]
fn a_failed_step_leaves_the_old_dataset_or_the_whole_new_one() {
    let root = tempfile::tempdir().unwrap();
    let new = Some(pack(&root.path().join("new"), &RealDisk, [1, 3]).unwrap());
    for replaces in [false, true] {
        for failing_step in 0.. {
            let folder = root.path().join(format!("{replaces}-{failing_step}"));
            // The two datasets share a record, which a failure must not take back.
            let old = replaces.then(|| pack(&folder, &RealDisk, [1, 2]).unwrap());
            let (steps, allowed) = (AtomicUsize::new(0), [old, new]);
            let disk = FailingDisk { folder: folder.clone(), steps, failing_step, allowed };
            let result = pack(&folder, &disk, [1, 3]);
            if disk.steps.into_inner() <= failing_step {
                assert!(failing_step > 12);
                assert_eq!((result.ok(), whole_dataset(&folder)), (new, new));
                assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
                break;
            }
            assert!(matches!(result, Err(Error::Io { .. })), "{result:?}");
            let left = whole_dataset(&folder);
            assert!(allowed.contains(&left));
            assert_eq!(folder.exists(), left.is_some());
        }
    }
}

//! The folder that a dataset is written in.
//!
//! Each file is written under a temporary name, synced, and renamed. The manifest comes last, so at any
//! moment the folder holds the old dataset, or none, or the whole new one. Records are named by content,
//! so new ones never disturb the old. Every step that can fail goes through [`Disk`].

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Dataset, MANIFEST_NAME, Manifest, Record, RecordWriter};

use crate::error::{Context, Error, Result};
use crate::layout::{
    GROUP_NAME, JOURNAL_NAME, LOCK_NAME, REJECTIONS_SUFFIX, TEMPORARY_NAME, is_dataset_folder,
    is_hidden, is_part_name, is_record_name,
};
use crate::output::disk::{Disk, DiskFile, list, lock};
use crate::output::journal::{Entry, Mark};
use crate::source::names::is_split_name;

const HAS_DATASET: &str =
    "a dataset is already there; choose another folder, or pass `overwrite` or `append`";
const HAS_OTHER_FILES: &str = "this folder holds other files; choose a new or empty one";

/// What a folder may already hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Replace {
    Nothing,
    Parts,
    /// A dataset, or parts.
    Dataset,
}

/// A locked folder. Dropping it before [`commit`](Self::commit) leaves the finished records for the next run.
pub(crate) struct Output {
    disk: Arc<dyn Disk>,
    folder: PathBuf,
    /// The folders that this run made, from the innermost.
    made_folders: Vec<PathBuf>,
    journal: Option<File>,
    _lock: File,
}

impl Output {
    pub fn claim(disk: Arc<dyn Disk>, folder: &Path, replace: Replace) -> Result<Self> {
        let made_folders = if folder.exists() { vec![] } else { vec![folder.into()] };
        fs::create_dir_all(folder).cannot("create the folder", folder)?;
        // Asked before the lock is made, so that a folder of other files is never touched.
        check_free(folder, replace)?;
        let _lock = lock(folder, LOCK_NAME)?;
        let output = Self { disk, folder: folder.into(), made_folders, journal: None, _lock };
        check_free(folder, replace)?;
        Ok(output)
    }

    /// Claims the folder of a part or split. which `subfolders` lead to from `root`.
    pub fn claim_within(
        disk: Arc<dyn Disk>,
        root: &Path,
        subfolders: &[String],
        replace: Replace,
        overwrite: bool,
    ) -> Result<Self> {
        let (mut groups, mut folder) = (Vec::new(), root.to_owned());
        for name in subfolders {
            groups.push(folder.clone());
            folder.push(name);
        }
        let made: Vec<_> = groups.iter().rev().filter(|group| !group.exists()).cloned().collect();
        for group in &groups {
            fs::create_dir_all(group).cannot("create the folder", group)?;
            check_group(group, &folder, overwrite)?;
            disk.create(&group.join(GROUP_NAME)).cannot("write in", group)?;
        }
        let mut output = Self::claim(disk, &folder, replace)?;
        output.made_folders.extend(made);
        Ok(output)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The dataset that is there now.
    pub fn dataset(&self) -> Result<Option<Dataset>> {
        match Dataset::open(&self.folder) {
            Err(pcr_format::Error::NotADataset { .. }) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    pub fn read_journal(&self) -> Vec<u8> {
        fs::read(self.folder.join(JOURNAL_NAME)).unwrap_or_default()
    }

    /// Keeps the journal's first `len` bytes, which name `kept`, and frees the space of other leftovers.
    pub fn start_journal(&mut self, len: u64, kept: &[Record]) -> Result<()> {
        let file = self.disk.create(&self.folder.join(JOURNAL_NAME));
        let file = file.and_then(|file| file.set_len(len).map(|()| file));
        self.journal = Some(file.cannot("write in", &self.folder)?);
        self.sweep(kept);
        Ok(())
    }

    pub fn add_record(&mut self, writer: &mut RecordWriter, mark: Mark) -> Result<Record> {
        let record = self.write_temporary(|file| writer.finish(file))?;
        self.rename_temporary(record.name())?;
        let entry = Entry { mark, record };
        if let Some(journal) = &self.journal {
            let written = DiskFile(&*self.disk, journal).write_all(&entry.to_bytes()?);
            written.cannot("write in", &self.folder)?;
        }
        Ok(entry.record)
    }

    /// Links or copies a record of the dataset in `from`.
    pub fn adopt_record(&mut self, record: &Record, from: &Path) -> Result<()> {
        let here = fs::read(self.folder.join(record.name()));
        if here.is_ok_and(|bytes| record.verify(&bytes).is_ok()) {
            return Ok(());
        }
        let source = from.join(record.name());
        if self.disk.link(&source, &self.free_temporary()?).is_err() {
            let bytes = fs::read(&source).cannot("read", &source)?;
            record.verify(&bytes).map_err(|error| error.within(from.display()))?;
            self.write_temporary(|file| file.write_all(&bytes))?;
        }
        self.rename_temporary(record.name())
    }

    /// Makes `manifest` the folder's dataset, and removes the records that it does not name.
    pub fn commit(self, manifest: &Manifest) -> Result<()> {
        self.write_temporary(|file| file.write_all(&manifest.to_bytes()))?;
        // The records' names must be on the disk before a manifest points to them.
        self.sync_folder()?;
        self.rename_temporary(MANIFEST_NAME)?;
        self.sync_folder()?;
        self.sweep(manifest.records());
        let _ = fs::remove_file(self.folder.join(GROUP_NAME));
        // A launcher that restarts runs every part again, and the journal makes a finished one quick.
        if manifest.part().is_none() {
            let _ = fs::remove_file(self.folder.join(JOURNAL_NAME));
        }
        Ok(())
    }

    /// Removes all that this run and any interrupted one wrote.
    pub fn take_back(&self) {
        let _ = fs::remove_file(self.folder.join(JOURNAL_NAME));
        self.sweep(&[]);
    }

    /// Removes the records that are neither in `kept` nor in the folder's dataset. What cannot be
    /// removed is harmless, and the next run tries again.
    fn sweep(&self, kept: &[Record]) {
        let Ok(dataset) = self.dataset() else { return };
        let named = dataset.iter().flat_map(|dataset| dataset.manifest().records());
        let named: HashSet<_> = named.chain(kept).map(Record::name).collect();
        for name in list(&self.folder).unwrap_or_default() {
            if is_record_name(&name) && !named.contains(name.as_str()) {
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
    }

    /// A killed merge may have left a link to a record under this name, which must not be written to.
    fn free_temporary(&self) -> Result<PathBuf> {
        let path = self.folder.join(TEMPORARY_NAME);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(cause).cannot("remove", &path)
            }
            _ => Ok(path),
        }
    }

    fn write_temporary<T>(&self, fill: impl FnOnce(&mut DiskFile) -> io::Result<T>) -> Result<T> {
        let path = self.free_temporary()?;
        let write = || {
            let file = self.disk.create(&path)?;
            let filled = fill(&mut DiskFile(&*self.disk, &file))?;
            self.disk.sync(&file)?;
            Ok(filled)
        };
        write().cannot("write in", &self.folder)
    }

    fn rename_temporary(&self, name: &str) -> Result<()> {
        let path = self.folder.join(name);
        self.disk.rename(&self.folder.join(TEMPORARY_NAME), &path).cannot("write", &path)
    }

    fn sync_folder(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, Unsupported};
        if cfg!(not(unix)) {
            return Ok(());
        }
        match File::open(&self.folder).and_then(|folder| self.disk.sync(&folder)) {
            // Some network file systems cannot sync a folder.
            Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
            result => result.cannot("sync", &self.folder),
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.journal.as_ref().is_some_and(|file| file.metadata().is_ok_and(|m| m.len() == 0)) {
            self.take_back();
        }
        for name in [TEMPORARY_NAME, LOCK_NAME] {
            let _ = fs::remove_file(self.folder.join(name));
        }
        for folder in &self.made_folders {
            if list(folder).is_ok_and(|names| names == [GROUP_NAME]) {
                let _ = fs::remove_file(folder.join(GROUP_NAME));
            }
            // This succeeds only if it is empty.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// A folder is free if it holds only what an interrupted run leaves, or what may be replaced.
fn check_free(folder: &Path, replace: Replace) -> Result<()> {
    let names = list(folder)?;
    let is_free = |name: &String| {
        is_hidden(name)
            || is_record_name(name)
            || (replace != Replace::Nothing && is_part_name(name))
    };
    let cause = match names.iter().any(|name| name == MANIFEST_NAME) {
        true if replace == Replace::Dataset => return Ok(()),
        true => HAS_DATASET,
        false if names.iter().all(is_free) => return Ok(()),
        false => HAS_OTHER_FILES,
    };
    Err(Error::Occupied { path: folder.into(), cause })
}

/// A group holds parts or splits. Parts may also lie in a dataset that their merge will replace.
fn check_group(group: &Path, member: &Path, overwrite: bool) -> Result<()> {
    let names = list(group)?;
    let is_member = |name: &String| {
        let is_split = is_split_name(name) && is_dataset_folder(&group.join(name));
        is_hidden(name) || is_part_name(name) || is_split || name.ends_with(REJECTIONS_SUFFIX)
    };
    let holds_parts = member.parent() == Some(group)
        && member.file_name().is_some_and(|name| is_part_name(&name.to_string_lossy()));
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let cause = match has(MANIFEST_NAME) {
        true if holds_parts && overwrite => return Ok(()),
        true if holds_parts => {
            "a dataset is already there; choose another folder, or pass `overwrite`"
        }
        true => "a dataset without splits is there; choose another folder, or pass `split`",
        false if has(GROUP_NAME) || names.iter().all(is_member) => return Ok(()),
        false => HAS_OTHER_FILES,
    };
    Err(Error::Occupied { path: group.into(), cause })
}

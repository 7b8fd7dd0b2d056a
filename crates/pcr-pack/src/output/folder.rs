//! A folder on a file system, as a destination.
//!
//! Each file is written under a temporary name, synced, and renamed. Every step that can fail goes
//! through [`Disk`].

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{MANIFEST_NAME, Record, RecordWriter};
use pcr_store::{Bytes, Store};

use crate::error::{Context, Result};
use crate::layout::{GROUP_NAME, JOURNAL_NAME, LOCK_NAME, TEMPORARY_NAME, is_dataset_folder};
use crate::output::claim::{Claim, check_free, check_group, refuse_url};
use crate::output::destination::{Destination, Opener, ScratchObjects};
use crate::output::disk::{Disk, DiskFile, list, lock};

/// A locked folder.
pub(crate) struct Folder {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    /// Its name is this run's own, so that two runs never mix their bytes where there are no locks.
    temporary: PathBuf,
    /// The folders that this run made, from the innermost.
    made_folders: Vec<PathBuf>,
    journal: Option<File>,
    _lock: File,
}

impl Folder {
    /// Opens folders on `disk`.
    pub fn opener(disk: Arc<dyn Disk>) -> Opener {
        Arc::new(move |claim| Ok(Box::new(Self::claim(disk.clone(), claim)?)))
    }

    fn claim(disk: Arc<dyn Disk>, claim: &Claim<'_>) -> Result<Self> {
        refuse_url(claim.root)?;
        let (groups, path) = claim.folders();
        let outwards = [&path].into_iter().chain(groups.iter().rev());
        let made_folders = outwards.filter(|folder| !folder.exists()).cloned().collect();
        for (group, member) in groups.iter().zip(claim.subfolders) {
            create_group(group).cannot("create the folder", group)?;
            let is_dataset = |name: &str| is_dataset_folder(&group.join(name));
            check_group(group, &list(group)?, member, claim.overwrite, is_dataset)?;
            disk.create(&group.join(GROUP_NAME)).cannot("write in", group)?;
        }
        fs::create_dir_all(&path).cannot("create the folder", &path)?;
        // Asked before the lock is made, so that a folder of other files is never touched.
        check_free(&path, &list(&path)?, claim.replace)?;
        let _lock = lock(&*disk, &path, LOCK_NAME)?;
        let temporary = path.join(temporary_name());
        let folder = Self { disk, path, temporary, made_folders, journal: None, _lock };
        check_free(&folder.path, &folder.list()?, claim.replace)?;
        Ok(folder)
    }

    fn write_temporary<T>(&self, fill: impl FnOnce(&mut DiskFile) -> io::Result<T>) -> Result<T> {
        // It may still be a link to a record, which must not be written to.
        self.remove_file(&self.temporary)?;
        let write = || {
            let file = self.disk.create(&self.temporary)?;
            let filled = fill(&mut DiskFile(&*self.disk, &file))?;
            self.disk.sync(&file)?;
            Ok(filled)
        };
        write().cannot("write in", &self.path)
    }

    fn rename_temporary(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        self.disk.rename(&self.temporary, &path).cannot("write", &path)
    }

    fn remove_file(&self, path: &Path) -> Result<()> {
        unless_missing(self.disk.remove(path)).map(drop).cannot("remove", path)
    }

    fn sync_folder(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, Unsupported};
        if cfg!(not(unix)) {
            return Ok(());
        }
        match File::open(&self.path).and_then(|folder| self.disk.sync(&folder)) {
            // Some network file systems cannot sync a folder.
            Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
            result => result.cannot("sync", &self.path),
        }
    }
}

impl Destination for Folder {
    fn location(&self) -> &Path {
        &self.path
    }

    fn scratch_folder(&self) -> &Path {
        &self.path
    }

    fn scratch_objects(&self) -> Option<Arc<dyn ScratchObjects>> {
        None
    }

    fn open_dataset(&self) -> Result<Arc<dyn Store>> {
        Ok(pcr_store::open(&self.path)?)
    }

    fn list(&self) -> Result<Vec<String>> {
        list(&self.path)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path.join(name);
        unless_missing(fs::read(&path)).cannot("read", &path)
    }

    fn put_record(&mut self, writer: &mut RecordWriter) -> Result<Record> {
        let record = self.write_temporary(|file| writer.finish(file))?;
        self.rename_temporary(record.name())?;
        Ok(record)
    }

    fn put_record_bytes(&mut self, record: &Record, bytes: Bytes) -> Result<()> {
        self.write_temporary(|file| file.write_all(&bytes))?;
        self.rename_temporary(record.name())
    }

    fn link_record(&mut self, record: &Record, from: &Path) -> Result<bool> {
        if self.disk.link(&from.join(record.name()), &self.temporary).is_err() {
            return Ok(false);
        }
        self.rename_temporary(record.name()).map(|()| true)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn excludes_others(&self) -> bool {
        true
    }

    fn put_manifest(&mut self, bytes: &[u8], expected: Option<&[u8]>) -> Result<bool> {
        self.write_temporary(|file| file.write_all(bytes))?;
        // The records' names must be on the disk before a manifest points to them.
        self.sync_folder()?;
        if self.read(MANIFEST_NAME)?.as_deref() != expected {
            return Ok(false);
        }
        self.rename_temporary(MANIFEST_NAME)?;
        self.sync_folder().map(|()| true)
    }

    fn start_journal(&mut self, len: u64) -> Result<()> {
        let file = self.disk.create(&self.path.join(JOURNAL_NAME));
        let file = file.and_then(|file| file.set_len(len).map(|()| file));
        self.journal = Some(file.cannot("write in", &self.path)?);
        Ok(())
    }

    fn extend_journal(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        DiskFile(&*self.disk, journal).write_all(bytes).cannot("write in", &self.path)
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        self.remove_file(&self.path.join(name))
    }

    fn remove_part(&mut self, name: &str) -> Result<()> {
        let part = self.path.join(name);
        self.remove_file(&part.join(MANIFEST_NAME))?;
        fs::remove_dir_all(&part).cannot("remove", &part)
    }

    fn put_beside(&mut self, suffix: &str, bytes: Option<&[u8]>) -> Result<PathBuf> {
        let name = self.path.file_name().ok_or(io::ErrorKind::InvalidFilename.into());
        let mut name = name.cannot("write beside", &self.path)?.to_owned();
        name.push(suffix);
        let path = self.path.with_file_name(name);
        let Some(bytes) = bytes else { return self.remove_file(&path).map(|()| path) };
        let written = fs::write(&path, bytes).cannot("write", &path);
        if written.is_err() {
            // Half a file would look like a whole one.
            let _ = self.remove_file(&path);
        }
        written.map(|()| path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        for path in [&self.temporary, &self.path.join(LOCK_NAME)] {
            let _ = self.disk.remove(path);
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

fn temporary_name() -> String {
    format!("{TEMPORARY_NAME}-{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// Makes the folder of some splits or parts, unless it exists. It appears with its mark already in
/// it, since another part may be listing a source that holds it, and would take it for a class.
fn create_group(path: &Path) -> io::Result<()> {
    if path.exists() {
        return fs::create_dir_all(path);
    }
    let hidden = path.with_file_name(temporary_name());
    fs::create_dir_all(&hidden)?;
    let created = fs::write(hidden.join(GROUP_NAME), []).and_then(|()| fs::rename(&hidden, path));
    if created.is_ok() {
        return created;
    }
    // Another part may have been first.
    fs::remove_dir_all(&hidden)?;
    fs::create_dir_all(path)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

//! A bucket's objects as files in folders. Each folder is listed once.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::UNIX_EPOCH;

use pcr_store::objects::{Object, Objects};
use pcr_store::{Bytes, Cancel};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub len: u64,
    /// Changes with the content: a hash of the ETag, or else the time of writing.
    pub tag: u128,
    has_etag: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    Object(Version),
    Folder,
}

type Entries = BTreeMap<String, Entry>;

pub(super) struct Bucket {
    objects: Objects,
    cancel: Arc<Cancel>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    folders: HashMap<String, Arc<Entries>>,
    /// The folders below which everything is in `folders`.
    walked: Vec<String>,
    /// The folders that the server would not list, and what it said of single objects in them.
    unlisted: HashMap<String, HashMap<String, Entry>>,
    /// A failed request. Whoever asked may have taken it for a missing or damaged file, so it is kept
    /// to be reported, and until then no other request is sent.
    failure: Option<Arc<pcr_store::Error>>,
}

impl Bucket {
    pub fn new(objects: Objects, cancel: Arc<Cancel>) -> Self {
        Self { objects, cancel, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn forget(&self) {
        *self.known() = Known::default();
    }

    pub fn take_failure(&self) -> Option<io::Error> {
        self.known().failure.take().map(to_io)
    }

    /// `may_refuse` tells that a refusal is an answer, as it is when a folder may not be listed.
    fn ask<T>(
        &self,
        may_refuse: bool,
        request: impl FnOnce(&Objects, &Cancel) -> pcr_store::Result<T>,
    ) -> io::Result<T> {
        let earlier = self.known().failure.clone();
        earlier.map_or(Ok(()), |failure| Err(to_io(failure)))?;
        request(&self.objects, &self.cancel).map_err(|error| {
            let error = Arc::new(error);
            if !(may_refuse && is_refusal(error.kind())) {
                self.known().failure.get_or_insert(error.clone());
            }
            to_io(error)
        })
    }

    pub fn entry(&self, name: &str) -> io::Result<Entry> {
        if name.is_empty() {
            return Ok(Entry::Folder);
        }
        let (folder, own) = split(name);
        let missing = || io::Error::new(ErrorKind::NotFound, "there is no such object or folder");
        let known = self.known().unlisted.get(folder).map(|known| known.get(own).copied());
        match known {
            Some(Some(entry)) => return Ok(entry),
            Some(None) => {}
            None => match self.folder(folder) {
                Ok(entries) => return entries.get(own).copied().ok_or_else(missing),
                Err(error) if !is_refusal(error.kind()) => return Err(error),
                Err(_) => drop(self.known().unlisted.entry(folder.into()).or_default()),
            },
        }
        // A web server lists nothing, and a policy may let a user list only some folders.
        let entry = match self.ask(true, |objects, cancel| objects.head(name, cancel)) {
            Ok(Some(object)) => Entry::Object(Version::of(&object)),
            head => match self.folder(name) {
                Ok(entries) if !entries.is_empty() => Entry::Folder,
                Err(error) if error.kind() != ErrorKind::Unsupported => return Err(error),
                _ => return Err(head.err().unwrap_or_else(missing)),
            },
        };
        self.known().unlisted.entry(folder.into()).or_default().insert(own.into(), entry);
        Ok(entry)
    }

    pub fn version(&self, name: &str) -> io::Result<Version> {
        match self.entry(name)? {
            Entry::Object(version) => Ok(version),
            Entry::Folder => Err(ErrorKind::IsADirectory.into()),
        }
    }

    pub fn was_replaced(&self, name: &str) -> io::Result<bool> {
        let Entry::Object(listed) = self.entry(name)? else { return Ok(false) };
        let now = self.ask(false, |objects, cancel| objects.head(name, cancel))?;
        // A listing and a header give times to different precisions.
        let differs = |now: Version| {
            now.len != listed.len || (now.has_etag && listed.has_etag && now != listed)
        };
        Ok(now.as_ref().map(Version::of).is_none_or(differs))
    }

    /// What lies directly in a folder. One that is not there is empty.
    pub fn folder(&self, name: &str) -> io::Result<Arc<Entries>> {
        let known = self.known();
        if let Some(entries) = known.folders.get(name) {
            return Ok(entries.clone());
        } else if known.has_walked(name) {
            return Ok(Arc::default());
        }
        drop(known);
        let entries = Arc::new(self.list_folder(name)?);
        Ok(self.known().folders.entry(name.into()).or_insert(entries).clone())
    }

    fn list_folder(&self, name: &str) -> io::Result<Entries> {
        let listing = self.ask(true, |objects, cancel| objects.list_folder(name, cancel))?;
        let objects = listing.objects.iter().map(|o| (&o.name, Entry::Object(Version::of(o))));
        let folders = listing.folders.iter().map(|name| (name, Entry::Folder));
        Ok(objects.chain(folders).map(|(name, entry)| (split(name).1.into(), entry)).collect())
    }

    pub fn list_all(&self, top: &str) -> io::Result<()> {
        if self.known().has_walked(top) {
            return Ok(());
        }
        let mut folders = HashMap::<String, Entries>::new();
        for object in self.ask(true, |objects, cancel| objects.list(top, cancel))? {
            let (mut name, mut entry) = (&object.name[..], Entry::Object(Version::of(&object)));
            while name.len() > top.len() {
                let (folder, own) = split(name);
                let known =
                    folders.entry(folder.into()).or_default().entry(own.into()).or_insert(entry);
                if entry == Entry::Folder {
                    *known = entry;
                }
                (name, entry) = (folder, Entry::Folder);
            }
        }
        // An empty folder is stored as an empty object, which only a listing by folder tells from a file.
        let may_be_folder = |(name, entry): (&String, &Entry)| {
            matches!(entry, Entry::Object(Version { len: 0, .. })) && !name.contains('.')
        };
        for (name, entries) in &mut folders {
            if entries.iter().any(may_be_folder) {
                *entries = self.list_folder(name)?;
            }
        }
        let mut known = self.known();
        known.folders.extend(folders.into_iter().map(|(name, entries)| (name, entries.into())));
        known.walked.push(top.into());
        Ok(())
    }

    pub fn read(&self, name: &str, range: Range<u64>) -> io::Result<Bytes> {
        self.ask(false, |objects, cancel| objects.get_range(name, range, cancel))
    }
}

impl Known {
    fn has_walked(&self, folder: &str) -> bool {
        self.walked.iter().any(|top| {
            folder
                .strip_prefix(top)
                .is_some_and(|rest| top.is_empty() || rest.is_empty() || rest.starts_with('/'))
        })
    }
}

impl Version {
    fn of(object: &Object) -> Self {
        let hash = |etag: &String| {
            u128::from_le_bytes(blake3::hash(etag.as_bytes()).as_bytes().as_chunks().0[0])
        };
        let time =
            || object.modified?.duration_since(UNIX_EPOCH).ok().map(|since| since.as_nanos());
        let tag = object.etag.as_ref().map(hash).or_else(time).unwrap_or(0);
        Self { len: object.size, tag, has_etag: object.etag.is_some() }
    }
}

/// The folder of an object, and its own name.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}

fn is_refusal(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::PermissionDenied | ErrorKind::Unsupported | ErrorKind::NotFound)
}

/// Readers try again after `Interrupted`, so a cancelled request gets another kind.
fn to_io(error: Arc<pcr_store::Error>) -> io::Error {
    let kind = Some(error.kind()).filter(|&kind| kind != ErrorKind::Interrupted);
    io::Error::new(kind.unwrap_or(ErrorKind::Other), error)
}

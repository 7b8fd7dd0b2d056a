//! The objects under one prefix, as if they were a folder's files.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pcr_store::objects::{Objects, Put, Version};
use pcr_store::{Bytes, Cancel, Options, Store};

use crate::error::{Context, Error, Result};

/// The pauses between the tries of a conditional write double from the first to the last, and so add
/// up to seven minutes.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(300);

/// Writes an object if it has this version, or is absent. It tells whether it did, or gives `None`
/// after a failure that may pass. A store without conditional writes is written to regardless.
pub(super) type PutOnce<'a> = dyn Fn(&str, Bytes, Option<&Version>) -> Result<Option<bool>> + 'a;

#[derive(Clone)]
pub(super) struct Prefix {
    client: Arc<Client>,
    /// The steps from the client's URL, without a `/` at either end.
    folder: String,
    /// For messages, so without secrets.
    location: PathBuf,
}

struct Client {
    objects: Objects,
    /// As the caller gave it, without a `/` at its end.
    url: String,
    storage: Options,
    cancel: Arc<Cancel>,
    /// The first request that outlasted its retries. Later ones fail with it at once, so that cleaning
    /// up does not wait out the same outage again for each file.
    failure: OnceLock<(ErrorKind, String)>,
}

impl Prefix {
    pub fn open(url: &str, storage: &Options, cancel: Arc<Cancel>) -> Result<Self> {
        let objects = Objects::open(url, storage)?;
        objects.check_writable()?;
        let location = objects.location().trim_end_matches('/').into();
        let (url, storage) = (url.trim_end_matches('/').into(), storage.clone());
        let client = Client { objects, url, storage, cancel, failure: OnceLock::new() };
        Ok(Self { client: client.into(), folder: String::new(), location })
    }

    pub fn join(&self, name: &str) -> Self {
        let location = format!("{}/{name}", self.location.display()).into();
        Self { client: self.client.clone(), folder: self.name(name), location }
    }

    /// The place whose name is this one's and `suffix`. Its object has the empty name.
    pub fn beside(&self, suffix: &str) -> Result<Self> {
        let url = self.url();
        if url.matches('/').count() < 3 {
            let cause = "the top of a bucket has nothing beside it; give a prefix in the bucket";
            return Err(io::Error::other(cause)).cannot("write beside", &self.location);
        }
        Self::open(&(url + suffix), &self.client.storage, self.client.cancel.clone())
    }

    pub fn location(&self) -> &Path {
        &self.location
    }

    pub fn open_dataset(&self) -> Result<Arc<dyn Store>> {
        Ok(pcr_store::open_cancellable(self.url(), &self.client.storage, &self.client.cancel)?)
    }

    pub fn list(&self) -> Result<Vec<String>> {
        self.request(|objects, cancel| names_in(objects, &self.folder, cancel))
    }

    pub fn get(&self, name: &str) -> Result<Option<(Bytes, Version)>> {
        self.request(|objects, cancel| objects.get(&self.name(name), cancel))
    }

    pub fn get_range(&self, name: &str, range: Range<u64>) -> Result<Bytes> {
        self.request(|objects, cancel| objects.get_range(&self.name(name), range, cancel))
    }

    pub fn put(&self, name: &str, bytes: Bytes) -> Result<()> {
        self.request(|objects, cancel| objects.put(&self.name(name), bytes, cancel)).map(drop)
    }

    /// Runs `attempt` until its conditional write gets an answer, and gives that or what `attempt`
    /// returns first. `attempt` gets a function that sends the write once, so that it can check
    /// again before every try that the write is still wanted.
    pub fn retry_write<T>(
        &self,
        mut attempt: impl FnMut(&PutOnce<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        let Client { url, storage, cancel, .. } = &*self.client;
        let objects = Objects::open(url, &storage.clone().set("retries", "0"))?;
        let mut pause = FIRST_PAUSE;
        loop {
            let put_once = |name: &str, bytes: Bytes, expected: Option<&Version>| {
                let name = self.name(name);
                let put = objects.put_if(&name, bytes.clone(), expected, cancel);
                let put = put.and_then(|put| match put {
                    Put::Unsupported => objects.put(&name, bytes, cancel).map(Put::Written),
                    put => Ok(put),
                });
                match put {
                    Ok(put) => Ok(Some(matches!(put, Put::Written(_)))),
                    Err(error)
                        if pause <= LAST_PAUSE && error.kind() != ErrorKind::PermissionDenied =>
                    {
                        Ok(None)
                    }
                    Err(error) => Err(error.into()),
                }
            };
            if let Some(result) = attempt(&put_once)? {
                return Ok(result);
            }
            cancel.sleep_until(Instant::now() + pause)?;
            pause *= 2;
        }
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        self.request(|objects, cancel| objects.delete(&self.name(name), cancel))
    }

    fn name(&self, name: &str) -> String {
        if self.folder.is_empty() { name.into() } else { format!("{}/{name}", self.folder) }
    }

    fn url(&self) -> String {
        format!("{}/{}", self.client.url, self.folder).trim_end_matches('/').into()
    }

    fn request<T>(
        &self,
        send: impl FnOnce(&Objects, &Cancel) -> pcr_store::Result<T>,
    ) -> Result<T> {
        let Client { objects, cancel, failure, .. } = &*self.client;
        cancel.check()?;
        if let Some((kind, cause)) = failure.get() {
            return Err(io::Error::new(*kind, cause.clone())).cannot("write in", &self.location);
        }
        send(objects, cancel).map_err(|error| {
            // A refusal is quick, and may be of one kind of request alone.
            if error.kind() != ErrorKind::PermissionDenied {
                failure.get_or_init(|| (error.kind(), error.to_string()));
            }
            Error::from(error)
        })
    }
}

/// The last step of the name of each object and folder that lies directly in `folder`.
pub(in crate::output) fn names_in(
    objects: &Objects,
    folder: &str,
    cancel: &Cancel,
) -> pcr_store::Result<Vec<String>> {
    let listing = objects.list_folder(folder, cancel)?;
    let names = listing.objects.into_iter().map(|object| object.name).chain(listing.folders);
    let inside = |name: String| Some(name.strip_prefix(folder)?.trim_matches('/').to_owned());
    // Consoles mark an empty folder with an object of the folder's own name.
    Ok(names.filter_map(inside).filter(|name| !name.is_empty()).collect())
}

//! The blocking interface to any objects under a URL.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::bucket::Condition;
use super::client::Client;
use super::transfer::FileRange;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::object::{Listing, Object, Put, Version};
use crate::options::Options;
use crate::store::Stats;

/// The objects under one URL. Many threads may use it at once, also after a fork.
///
/// A name is plain text, relative to that URL, with `/` between its parts. The empty name is the
/// object at the URL itself. Every call is retried as the options say.
pub struct Objects(Client);

impl Objects {
    /// Checks the URL and the options, and sends nothing.
    pub fn open(url: &str, options: &Options) -> Result<Self> {
        Client::open(url, options.resolve()?).map(Self)
    }

    /// The URL, without any password or query.
    pub fn location(&self) -> &str {
        self.0.address().shown()
    }

    /// The URL of one object, without any password or query.
    pub fn url_of(&self, name: &str) -> String {
        self.0.address().url_of(name)
    }

    /// What has been read so far.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// Refuses the kinds of URL that can only be read. It does not ask the server.
    pub fn check_writable(&self) -> Result<()> {
        self.0.transfers().bucket().map(drop)
    }

    /// Every object at any depth in `folder`, sorted by name. A folder that is not there is empty.
    pub fn list(&self, folder: &str, cancel: &Cancel) -> Result<Vec<Object>> {
        let folder = folder.to_owned();
        Ok(self.0.run(cancel, |t| async move { t.list(&folder, true).await })?.objects)
    }

    /// What lies directly in `folder`.
    pub fn list_folder(&self, folder: &str, cancel: &Cancel) -> Result<Listing> {
        let folder = folder.to_owned();
        self.0.run(cancel, |t| async move { t.list(&folder, false).await })
    }

    /// An object's size and ETag, if it is there.
    pub fn head(&self, name: &str, cancel: &Cancel) -> Result<Option<Object>> {
        let name = name.to_owned();
        self.0.run(cancel, |t| async move { t.head(&name).await })
    }

    /// All of an object, if it is there.
    pub fn get(&self, name: &str, cancel: &Cancel) -> Result<Option<(Bytes, Version)>> {
        let name = name.to_owned();
        let found = self.0.run(cancel, |t| async move { t.get(&name, u64::MAX).await })?;
        let history = &self.0.transfers().policy.history;
        history.requests.fetch_add(1, Relaxed);
        history.bytes.fetch_add(found.as_ref().map_or(0, |(bytes, _)| bytes.len() as u64), Relaxed);
        Ok(found)
    }

    /// Exactly these bytes of an object. A long range is fetched in several requests at once.
    pub fn get_range(&self, name: &str, range: Range<u64>, cancel: &Cancel) -> Result<Bytes> {
        let range = range.start..range.end.max(range.start);
        let parts = vec![FileRange { name: name.into(), file_len: None, range }];
        Ok(self.0.run(cancel, |t| async move { t.read(parts).await })?.remove(0))
    }

    /// Writes an object, which appears whole or not at all.
    pub fn put(&self, name: &str, bytes: Bytes, cancel: &Cancel) -> Result<Version> {
        let name = name.to_owned();
        self.0.run(cancel, |t| async move { t.put(&name, bytes).await })
    }

    /// Writes an object if it is still at the version `expected`, or with none, if it is absent.
    ///
    /// A retry that finds these very bytes there counts as written. A server that ignores the
    /// condition cannot be told from one on which it holds.
    pub fn put_if(
        &self,
        name: &str,
        bytes: Bytes,
        expected: Option<&Version>,
        cancel: &Cancel,
    ) -> Result<Put> {
        let (name, when) = (name.to_owned(), expected.cloned());
        let when = when.map_or(Condition::Absent, Condition::Unchanged);
        self.0.run(cancel, |t| async move { t.put_if(&name, bytes, when).await })
    }

    /// Deletes an object, if it is there.
    pub fn delete(&self, name: &str, cancel: &Cancel) -> Result<()> {
        let name = name.to_owned();
        self.0.run(cancel, |t| async move { t.delete(&name).await })
    }
}

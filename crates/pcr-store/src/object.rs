//! What a server tells about its objects, and about a write.

use std::time::SystemTime;

/// A file on a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its path, relative to the URL that was opened.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// A text that changes with its content, without quotes.
    pub etag: Option<String>,
    /// When it was last written, if an object store holds it.
    pub modified: Option<SystemTime>,
}

#[cfg(feature = "remote")]
impl Object {
    pub(crate) fn new(name: &str, size: u64, etag: Option<&str>) -> Self {
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let etag = etag.filter(|etag| !etag.is_empty()).map(Into::into);
        Self { name: name.into(), size, etag, modified: None }
    }
}

/// What lies directly in one folder, sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its files.
    pub objects: Vec<Object>,
    /// Its folders, relative to the URL that was opened, without a slash at the end.
    pub folders: Vec<String>,
}

/// One state of an object, which a conditional write can ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub(crate) etag: Option<String>,
    /// Google compares this instead.
    pub(crate) generation: Option<String>,
}

/// How a conditional write ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Put {
    /// The object now has these bytes.
    Written(Version),
    /// The condition did not hold, and nothing was written.
    Conflict,
    /// The store has no conditional writes, and nothing was written.
    Unsupported,
}

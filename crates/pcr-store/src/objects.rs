//! Listing, reading and writing any objects under a URL, for the crates that pack and copy datasets.

use std::time::SystemTime;

#[cfg(feature = "remote")]
pub use crate::remote::Objects;
#[cfg(not(feature = "remote"))]
pub use absent::Objects;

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

#[cfg(not(feature = "remote"))]
#[allow(missing_docs, reason = "the real one has them")]
mod absent {
    use std::ops::Range;

    use bytes::Bytes;

    use super::{Listing, Object, Put, Version};
    use crate::cancel::Cancel;
    use crate::error::{Result, no_remote_feature};
    use crate::options::Options;
    use crate::store::Stats;

    /// Without the feature `remote`, there is none to be opened.
    pub struct Objects(std::convert::Infallible);

    macro_rules! unreachable_methods {
        ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
            $(pub fn $name(&self, $(_: $argument),*) -> $result { match self.0 {} })*
        };
    }

    impl Objects {
        pub fn open(url: &str, _: &Options) -> Result<Self> {
            Err(no_remote_feature(url))
        }

        unreachable_methods! {
            location() -> &str;
            url_of(&str) -> String;
            stats() -> Stats;
            check_writable() -> Result<()>;
            list(&str, &Cancel) -> Result<Vec<Object>>;
            list_folder(&str, &Cancel) -> Result<Listing>;
            head(&str, &Cancel) -> Result<Option<Object>>;
            get(&str, &Cancel) -> Result<Option<(Bytes, Version)>>;
            get_range(&str, Range<u64>, &Cancel) -> Result<Bytes>;
            put(&str, Bytes, &Cancel) -> Result<Version>;
            put_if(&str, Bytes, Option<&Version>, &Cancel) -> Result<Put>;
            delete(&str, &Cancel) -> Result<()>;
        }
    }
}

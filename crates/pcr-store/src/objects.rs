//! Listing, reading and writing any objects under a URL, for the crates that pack and copy datasets.

pub use crate::object::{Listing, Object, Put, Version};
#[cfg(feature = "remote")]
pub use crate::remote::Objects;
#[cfg(not(feature = "remote"))]
pub use absent::Objects;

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

//! Which buckets the process reads sources from, and with which options.
//!
//! A sample names its file by a path alone, and is read long after its source was listed. So the
//! buckets are known to the whole process, as mounted file systems are.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use pcr_store::objects::Objects;
use pcr_store::{Cancel, Options, is_url};

use crate::error::{Context, Error, Result};
use crate::storage::bucket::Bucket;

/// By the URL of each bucket's top.
static MOUNTED: Mutex<BTreeMap<String, Mounted>> = Mutex::new(BTreeMap::new());

struct Mounted {
    /// It outlasts its sources, since their items may be packed after they are gone.
    bucket: Arc<Bucket>,
    options: Options,
    in_use: Weak<InUse>,
}

/// Frees a bucket's listings when its last source is dropped.
struct InUse(String, Arc<Bucket>);

impl Drop for InUse {
    fn drop(&mut self) {
        self.1.forget();
    }
}

/// The buckets of one source.
#[derive(Clone, Default)]
pub(crate) struct Mounts(Vec<Arc<InUse>>);

impl Mounts {
    /// Makes the URLs among `paths` readable. It sends nothing.
    pub fn new<'a>(
        paths: impl Iterator<Item = &'a Path>,
        options: &Options,
        cancel: &Arc<Cancel>,
    ) -> Result<Self> {
        let mut mounts = Self::default();
        for url in paths.filter(|path| is_url(path)).filter_map(Path::to_str) {
            let top = split(url).0;
            let is_web = url.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"));
            if url.contains('?') || (is_web && (top.contains('@') || url.contains('%'))) {
                // The URL is not repeated, since it may hold a secret.
                let cause = "a source's URL cannot have a password, a query or %-escapes; write its \
                             path plainly, and give credentials as storage options";
                return Err(Error::Misuse(cause.into()));
            } else if mounts.0.iter().all(|in_use| in_use.0 != top) {
                mounts.0.push(mount(top, options, cancel)?);
            }
        }
        Ok(mounts)
    }

    /// The result of `work`, unless one of its requests failed, which then explains any other error.
    pub fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let take = |in_use: &InUse| {
            in_use.1.take_failure().map_or(Ok(()), Err).cannot("read", in_use.0.as_ref())
        };
        self.0.iter().for_each(|in_use| drop(take(in_use)));
        let result = work();
        self.0.iter().try_for_each(|in_use| take(in_use)).and(result)
    }
}

fn mounted() -> MutexGuard<'static, BTreeMap<String, Mounted>> {
    MOUNTED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn mount(top: &str, options: &Options, cancel: &Arc<Cancel>) -> Result<Arc<InUse>> {
    let mut mounted = mounted();
    if let Some((known, in_use)) =
        mounted.get(top).and_then(|known| Some((known, known.in_use.upgrade()?)))
    {
        if known.options != *options {
            return Err(Error::Misuse(format!(
                "another source is reading {top} with other storage options; let that one finish first"
            )));
        }
        known.bucket.forget();
        return Ok(in_use);
    }
    let bucket = Arc::new(Bucket::new(Objects::open(top, options)?, cancel.clone()));
    let in_use = Arc::new(InUse(top.into(), bucket.clone()));
    mounted.insert(
        top.into(),
        Mounted { bucket, options: options.clone(), in_use: Arc::downgrade(&in_use) },
    );
    Ok(in_use)
}

/// The bucket of a URL, and the object's name in it. A path on the disk has none.
pub(super) fn locate(path: &Path) -> io::Result<Option<(Arc<Bucket>, String)>> {
    let Some((top, rest)) = path.to_str().filter(|_| is_url(path)).map(split) else {
        return Ok(None);
    };
    let unknown = || io::Error::new(io::ErrorKind::NotFound, "no source or root is in its bucket");
    let bucket = mounted().get(top).ok_or_else(unknown)?.bucket.clone();
    let mut steps = Vec::new();
    for step in rest.split(['/', std::path::MAIN_SEPARATOR]) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            step => steps.push(step),
        }
    }
    Ok(Some((bucket, steps.join("/"))))
}

/// The URL of the bucket, server or Hugging Face repository, and the rest.
fn split(url: &str) -> (&str, &str) {
    let slashes = if url.starts_with("hf://") { 4 } else { 2 };
    let mut places = url.match_indices(['/', std::path::MAIN_SEPARATOR]);
    url.split_at(places.nth(slashes).map_or(url.len(), |(at, _)| at))
}

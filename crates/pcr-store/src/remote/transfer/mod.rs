//! Operations that ride out faults, many of them at once.

mod ranges;

use std::collections::HashSet;
use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytes::Bytes;
use tokio::sync::Semaphore;

use super::address::Address;
use super::backend::Backend;
use super::bucket::{Bucket, Condition};
use super::fault::Fault;
use super::http::message::{collect, too_long};
use super::notice::Notice;
use super::retry::{History, Policy, Purpose};
use crate::cause::READ_ONLY;
use crate::error::Result;
use crate::object::{Listing, Object, Put, Version};
use crate::options::Settings;
pub(super) use ranges::FileRange;

const MAX_IN_FLIGHT: usize = 64;

pub(super) struct Transfers {
    pub policy: Policy,
    backend: Backend,
    /// Fair, so the reads that were asked for first are sent first.
    permits: Semaphore,
}

impl Transfers {
    pub fn new(address: Address, settings: Settings, history: Arc<History>) -> Result<Self> {
        let notice = Arc::new(Notice::new(address.shown()));
        let backend = Backend::connect(&address, &settings, notice.clone())?;
        let policy = Policy { address, settings, history, notice };
        Ok(Self { policy, backend, permits: Semaphore::new(MAX_IN_FLIGHT) })
    }

    /// A whole file of up to `limit` bytes. It may be replaced at any time, so each try starts anew.
    pub async fn get(&self, name: &str, limit: u64) -> Result<Option<(Bytes, Version)>> {
        let get = || async {
            let download = self.backend.get(name, None).await?;
            if download.size.is_some_and(|size| size > limit) {
                return Err(too_long(limit));
            }
            Ok((collect(download.body, limit).await?, download.version))
        };
        self.retried(name, Purpose::Read, || if_there(get())).await
    }

    pub async fn head(&self, name: &str) -> Result<Option<Object>> {
        self.retried(name, Purpose::Read, || if_there(self.backend.head(name))).await
    }

    pub async fn list(&self, folder: &str, is_recursive: bool) -> Result<Listing> {
        let (mut all, mut next) = (Listing::default(), None);
        loop {
            let list = || if_there(self.backend.list(folder, is_recursive, next.as_deref()));
            let page = match self.retried(folder, Purpose::Read, list).await? {
                None if next.is_some() => {
                    let cause = Fault::Other("a page of the listing is missing".into());
                    return Err(self.policy.address.error(folder, cause.to_string()));
                }
                page => page.unwrap_or_default(),
            };
            all.objects.extend(page.listing.objects);
            all.folders.extend(page.listing.folders);
            if page.next.is_none() {
                return Ok(tidy(all));
            }
            next = page.next;
        }
    }

    pub fn bucket(&self) -> Result<&Bucket> {
        match &self.backend {
            Backend::Bucket(bucket) => Ok(bucket),
            Backend::Web(_) => {
                let remedy = "write to a folder and upload it, or give an s3, gs or az URL";
                Err(self.policy.address.error("", format!("{READ_ONLY}; {remedy}")))
            }
        }
    }

    pub async fn put(&self, name: &str, bytes: Bytes) -> Result<Version> {
        let bucket = self.bucket()?;
        self.retried(name, Purpose::Write, || bucket.put(name, &bytes, &Condition::None)).await
    }

    pub async fn put_if(&self, name: &str, bytes: Bytes, when: Condition) -> Result<Put> {
        let (bucket, tries) = (self.bucket()?, AtomicU32::new(0));
        let put = || async {
            tries.fetch_add(1, Relaxed);
            match bucket.put(name, &bytes, &when).await {
                Ok(version) => Ok(Put::Written(version)),
                Err(Fault::NoConditions) => Ok(Put::Unsupported),
                Err(Fault::Status(s)) if s.number == 501 || s.code == "NotImplemented" => {
                    Ok(Put::Unsupported)
                }
                // Azure answers 409, and older versions of MinIO 304.
                Err(Fault::Status(s))
                    if matches!(s.number, 304 | 412) || s.code == "BlobAlreadyExists" =>
                {
                    Ok(Put::Conflict)
                }
                Err(fault) if fault.is_missing() && matches!(when, Condition::Unchanged(_)) => {
                    Ok(Put::Conflict)
                }
                Err(fault) => Err(fault),
            }
        };
        let outcome = self.retried(name, Purpose::Write, put).await?;
        // An earlier try may have landed although its answer was lost, and then conflicts with this.
        if outcome == Put::Conflict
            && tries.load(Relaxed) > 1
            && let Some((found, version)) = self.get(name, u64::MAX).await?
            && found == bytes
        {
            return Ok(Put::Written(version));
        }
        Ok(outcome)
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        let bucket = self.bucket()?;
        self.retried(name, Purpose::Write, || if_there(bucket.delete(name))).await.map(drop)
    }

    async fn retried<T, F>(
        &self,
        name: &str,
        purpose: Purpose,
        try_once: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let (_permit, mut tries) = (self.permits.acquire().await, self.policy.tries(name, purpose));
        loop {
            match try_once().await {
                Ok(value) => {
                    tries.made_progress();
                    return Ok(value);
                }
                Err(fault) => tries.back_off(fault).await?,
            }
        }
    }
}

async fn if_there<T>(work: impl Future<Output = Result<T, Fault>>) -> Result<Option<T>, Fault> {
    match work.await {
        Err(fault) if fault.is_missing() => Ok(None),
        result => result.map(Some),
    }
}

/// Sorts a listing, and drops the empty objects with which some tools mark a folder.
fn tidy(mut listing: Listing) -> Listing {
    let parents = listing
        .objects
        .iter()
        .flat_map(|object| object.name.match_indices('/').map(|(end, _)| &object.name[..end]));
    let parents: HashSet<&str> = parents.collect();
    let parents: HashSet<String> = parents.into_iter().map(Into::into).collect();
    listing.objects.retain(|object| object.size > 0 || !parents.contains(&object.name));
    listing.objects.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    listing.folders.sort_unstable();
    listing.folders.dedup();
    listing
}

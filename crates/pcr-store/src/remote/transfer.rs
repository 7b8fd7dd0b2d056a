//! Requests: many in flight, each retried from the byte that it reached.

use std::future::Future;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, ObjectStore};
use pcr_format::MANIFEST_NAME;
use tokio::sync::Semaphore;

use super::address::Address;
use super::fault::Fault;
use crate::cause::NOT_A_DATASET;
use crate::error::{Error, Result};
use crate::options::Settings;

const MAX_IN_FLIGHT: usize = 64;
/// One connection to an object store is slower than the link, so longer ranges are split.
const MAX_REQUEST_BYTES: usize = 8 << 20;
const MAX_MANIFEST_BYTES: u64 = 1 << 30;
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(20);
/// A server that has never answered is more likely mistyped than down.
const RETRIES_OF_FIRST_CONNECTION: u32 = 3;

#[derive(Default)]
pub(super) struct Counters {
    pub bytes: AtomicU64,
    pub requests: AtomicU64,
    pub retries: AtomicU64,
}

/// A range of one file.
pub(super) struct FileRange {
    pub name: String,
    pub file_len: u64,
    pub range: Range<u64>,
}

pub(super) struct Downloader {
    pub address: Address,
    pub settings: Settings,
    pub counters: Arc<Counters>,
    store: Box<dyn ObjectStore>,
    /// Fair, so the reads that were asked for first are sent first.
    permits: Semaphore,
}

impl Downloader {
    pub fn new(address: Address, settings: Settings, counters: Arc<Counters>) -> Result<Self> {
        let store = address.connect(&settings)?;
        Ok(Self { address, settings, counters, store, permits: Semaphore::new(MAX_IN_FLIGHT) })
    }

    /// A manifest may be replaced at any time, so each try starts from its first byte.
    pub async fn manifest(self: Arc<Self>) -> Result<Vec<u8>> {
        let mut failures = 0;
        loop {
            let fault = match self.try_manifest().await {
                Ok(bytes) => return Ok(bytes),
                Err(Fault::Missing) => {
                    let cause = format!(
                        "{NOT_A_DATASET}, since it has no manifest.pcr (404); give the URL of the \
                         folder that holds that file"
                    );
                    return Err(self.address.error("", cause));
                }
                Err(fault) => fault,
            };
            let retries = match fault.is_connect() {
                true => self.settings.retries.min(RETRIES_OF_FIRST_CONNECTION),
                false => self.settings.retries,
            };
            self.back_off(MANIFEST_NAME, fault, failures, retries).await?;
            failures += 1;
        }
    }

    pub async fn read(self: Arc<Self>, parts: Vec<FileRange>) -> Result<Vec<Bytes>> {
        let blank = |part: &FileRange| vec![0; (part.range.end - part.range.start) as usize];
        let mut buffers: Vec<_> = parts.iter().map(blank).collect();
        let mut requests = Vec::new();
        for (part, buffer) in parts.iter().zip(&mut buffers) {
            let starts = (part.range.start..).step_by(MAX_REQUEST_BYTES);
            for (start, chunk) in starts.zip(buffer.chunks_mut(MAX_REQUEST_BYTES)) {
                requests.push(self.fill(part, start, chunk));
            }
        }
        stream::iter(requests).buffer_unordered(MAX_IN_FLIGHT).try_collect::<()>().await?;
        Ok(buffers.into_iter().map(Bytes::from).collect())
    }

    async fn fill(&self, part: &FileRange, start: u64, buffer: &mut [u8]) -> Result<()> {
        let _permit = self.permits.acquire().await;
        let (mut filled, mut failures) = (0, 0);
        loop {
            let before = filled;
            let result = self.try_fill(part, start, buffer, &mut filled).await;
            let Some(fault) = result.err().filter(|_| filled < buffer.len()) else { return Ok(()) };
            if filled > before {
                failures = 0;
            }
            self.back_off(&part.name, fault, failures, self.settings.retries).await?;
            failures += 1;
        }
    }

    async fn try_fill(
        &self,
        part: &FileRange,
        start: u64,
        buffer: &mut [u8],
        filled: &mut usize,
    ) -> Result<(), Fault> {
        self.counters.requests.fetch_add(1, Relaxed);
        let range = start + *filled as u64..start + buffer.len() as u64;
        let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
        let path = self.address.path(&part.name);
        let answer = self.with_timeout(self.store.get_opts(&path, options)).await?;
        if answer.meta.size != part.file_len {
            return Err(Fault::Changed);
        }
        let mut body = answer.into_stream();
        while let Some(bytes) = self.with_timeout(body.try_next()).await? {
            let too_long = || Fault::Other("the server sent more than was asked for".into());
            let place = buffer.get_mut(*filled..*filled + bytes.len()).ok_or_else(too_long)?;
            place.copy_from_slice(&bytes);
            *filled += bytes.len();
            self.counters.bytes.fetch_add(bytes.len() as u64, Relaxed);
        }
        if *filled < buffer.len() {
            Err(Fault::Disconnected("the answer ended early".into()))
        } else {
            Ok(())
        }
    }

    async fn try_manifest(&self) -> Result<Vec<u8>, Fault> {
        let path = self.address.path(MANIFEST_NAME);
        let answer = self.with_timeout(self.store.get_opts(&path, GetOptions::default())).await?;
        let len = answer.meta.size;
        let (mut body, mut manifest) = (answer.into_stream(), Vec::new());
        while let Some(bytes) = self.with_timeout(body.try_next()).await? {
            manifest.extend_from_slice(&bytes);
            if len.max(manifest.len() as u64) > MAX_MANIFEST_BYTES {
                return Err(Fault::Other("it is over 1 GiB, so it is no manifest".into()));
            }
        }
        Ok(manifest)
    }

    async fn with_timeout<T>(
        &self,
        step: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Fault> {
        let timeout = self.settings.timeout;
        let silence = |_| Fault::Silent(timeout);
        Ok(tokio::time::timeout(timeout, step).await.map_err(silence)??)
    }

    /// Waits before the next try, or gives the error if there will be none.
    async fn back_off(&self, name: &str, fault: Fault, failures: u32, retries: u32) -> Result<()> {
        if matches!(fault, Fault::Missing | Fault::Changed) {
            let url = format!("{}/{name}", self.address.shown().trim_end_matches('/'));
            return Err(Error::Lost { url, cause: fault.to_string() });
        }
        if !fault.is_transient() {
            return Err(self.address.error(name, fault.to_string()));
        }
        if failures >= retries {
            let remedy = self.address.remedy();
            return Err(self
                .address
                .error(name, format!("{fault}, after {retries} retries; {remedy}")));
        }
        // Random jitter keeps the ranks of a job from all retrying at one moment.
        let jitter = (RandomState::new().hash_one(failures) % 1024) as f32 / 1024.0;
        let mut wait = (FIRST_BACKOFF * (1 << failures.min(16))).mul_f32(0.5 + jitter);
        if let Fault::Busy { retry_after_seconds: Some(seconds), .. } = fault {
            wait = wait.max(Duration::from_secs(seconds));
        }
        self.counters.retries.fetch_add(1, Relaxed);
        tokio::time::sleep(wait.min(MAX_BACKOFF)).await;
        Ok(())
    }
}

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use pcr_format::Manifest;

use crate::cancel::Cancel;
use crate::error::Result;
use crate::request::Request;
use crate::store::{Stats, Store};

/// With a second read waiting, the link never idles.
const MIN_READS_AHEAD: usize = 2;

/// Makes a store behave as if it were behind one link of limited bandwidth.
///
/// Reads take their turn on the link, and time that it spends idle earns no credit.
pub struct RateLimited {
    inner: Arc<dyn Store>,
    bytes_per_second: NonZeroU64,
    opened: Instant,
    /// When the reads so far will have crossed the link, in nanoseconds since `opened`.
    busy_until: AtomicU64,
}

impl RateLimited {
    /// Limits all reads of `inner` together.
    pub fn new(inner: Arc<dyn Store>, bytes_per_second: NonZeroU64) -> Self {
        Self { inner, bytes_per_second, opened: Instant::now(), busy_until: AtomicU64::new(0) }
    }

    fn now(&self) -> u64 {
        self.opened.elapsed().as_nanos() as u64
    }

    /// Changes `busy_until`, and returns its new value.
    fn update_busy_until(&self, change: impl Fn(u64) -> u64) -> u64 {
        let (Ok(before) | Err(before)) =
            self.busy_until.fetch_update(Relaxed, Relaxed, |busy| Some(change(busy)));
        change(before)
    }
}

impl Store for RateLimited {
    fn location(&self) -> &str {
        self.inner.location()
    }

    fn manifest(&self) -> &Manifest {
        self.inner.manifest()
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        let start = self.now();
        self.inner.read(requests, out, cancel)?;
        let bytes: u64 = requests.iter().map(Request::bytes).sum();
        let nanos = (bytes as f64 * 1e9 / self.bytes_per_second.get() as f64).ceil() as u64;
        let end = self.update_busy_until(|busy| busy.max(start).saturating_add(nanos));
        cancel.sleep_until(self.opened + Duration::from_nanos(end)).inspect_err(|_| {
            let unused = end.saturating_sub(self.now()).min(nanos);
            self.update_busy_until(|busy| busy.saturating_sub(unused));
        })
    }

    fn reads_ahead(&self) -> usize {
        self.inner.reads_ahead().max(MIN_READS_AHEAD)
    }

    fn is_remote(&self) -> bool {
        self.inner.is_remote()
    }

    /// Bytes count as read once they have crossed the link.
    fn stats(&self) -> Stats {
        let (stats, busy_until) = (self.inner.stats(), self.busy_until.load(Relaxed));
        let ahead = busy_until.saturating_sub(self.now()) as f64 / 1e9;
        let under_way = (ahead * self.bytes_per_second.get() as f64) as u64;
        Stats { bytes_read: stats.bytes_read.saturating_sub(under_way), ..stats }
    }
}

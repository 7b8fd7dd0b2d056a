//! Giving up on a request that makes no headway. A whole transfer may take any time.

use std::convert::Infallible;
use std::future::Future;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use tokio::time::{Instant, timeout_at};

use super::message::Body;
use crate::remote::fault::Fault;

/// An answer that comes more slowly counts as silence.
const MIN_BYTES_PER_SECOND: f64 = 1024.0;
const UPLOAD_CHUNK: usize = 64 << 10;
/// How much of an upload may still lie in the buffers of sockets and proxies, out of our sight.
const MAX_BUFFERED: usize = 8 << 20;

/// The fewest bytes that must arrive within `timeout`.
pub fn min_bytes(timeout: Duration) -> u64 {
    (timeout.as_secs_f64() * MIN_BYTES_PER_SECOND).ceil() as u64
}

/// Times one request until the head of its answer is there.
pub struct Watchdog {
    timeout: Duration,
    /// When the connection last took bytes, and how long it may rest after that.
    progress: Arc<Mutex<(Instant, Duration)>>,
}

impl Watchdog {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, progress: Arc::new(Mutex::new((Instant::now(), timeout))) }
    }

    /// A body that puts off the deadline whenever the connection takes a part of it.
    ///
    /// Buffers take megabytes at once and empty slowly, so each MiB in them adds one `timeout`.
    pub fn upload(&self, bytes: Bytes) -> reqwest::Body {
        let (timeout, progress) = (self.timeout, self.progress.clone());
        let chunks = (0..bytes.len()).step_by(UPLOAD_CHUNK).map(move |start| {
            let end = bytes.len().min(start + UPLOAD_CHUNK);
            let rest = timeout.mul_f64(1.0 + end.min(MAX_BUFFERED) as f64 / f64::from(1 << 20));
            *progress.lock().expect("no holder panics") = (Instant::now(), rest);
            Ok::<_, Infallible>(bytes.slice(start..end))
        });
        reqwest::Body::wrap_stream(stream::iter(chunks))
    }

    pub async fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let mut work = std::pin::pin!(work);
        loop {
            let (last, rest) = *self.progress.lock().expect("no holder panics");
            if last + rest <= Instant::now() {
                return Err(Fault::Silent(Duration::from_millis(rest.as_millis() as u64)));
            }
            if let Ok(done) = timeout_at(last + rest, &mut work).await {
                return Ok(done);
            }
        }
    }
}

/// The body of an answer, which fails once it brings fewer than [`min_bytes`] in `timeout`.
pub fn download(response: reqwest::Response, timeout: Duration) -> Body {
    let start = (response, Instant::now() + timeout, 0);
    Box::pin(stream::try_unfold(start, move |(mut response, deadline, received)| async move {
        let bytes = match timeout_at(deadline, response.chunk()).await {
            Ok(chunk) => chunk?,
            Err(_) if received == 0 => return Err(Fault::Silent(timeout)),
            Err(_) => return Err(Fault::Trickle(timeout, received)),
        };
        Ok(bytes.map(|bytes| match received + bytes.len() as u64 {
            received if received < min_bytes(timeout) => (bytes, (response, deadline, received)),
            _ => (bytes, (response, Instant::now() + timeout, 0)),
        }))
    }))
}

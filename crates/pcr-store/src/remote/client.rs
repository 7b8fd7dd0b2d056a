//! The threads that run transfers, and waiting for them.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use once_cell::race::OnceBox;
use tokio::runtime::Runtime;

use super::address::Address;
use super::retry::{History, Policy};
use super::transfer::Transfers;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::store::Stats;

const MAX_THREADS: usize = 4;
const CANCEL_POLL: Duration = Duration::from_millis(20);

/// The threads and connections of one process.
pub(super) struct Client {
    process: u32,
    /// Absent only while it is dropped.
    running: Option<(Runtime, Arc<Transfers>)>,
    /// A forked child has none of these threads and must not share the sockets, so it adds its own.
    forked: OnceBox<Client>,
}

impl Client {
    /// Sends nothing yet.
    pub fn open(url: &str, settings: Settings) -> Result<Self> {
        Self::start(Address::parse(url)?, settings, Arc::default())
    }

    pub fn address(&self) -> &Address {
        &self.transfers().policy.address
    }

    pub fn stats(&self) -> Stats {
        let History { bytes, requests, retries, .. } = &*self.transfers().policy.history;
        Stats {
            bytes_read: bytes.load(Relaxed),
            requests: requests.load(Relaxed),
            retries: retries.load(Relaxed),
            ..Stats::default()
        }
    }

    fn start(address: Address, settings: Settings, history: Arc<History>) -> Result<Self> {
        let transfers = Arc::new(Transfers::new(address, settings, history)?);
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get() / 4);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads.clamp(1, MAX_THREADS))
            .thread_name("pcr-network")
            .enable_all()
            .build()
            .map_err(|cause| {
                transfers.policy.address.error("", format!("cannot start a client: {cause}"))
            })?;
        Ok(Self {
            process: std::process::id(),
            running: Some((runtime, transfers)),
            forked: OnceBox::new(),
        })
    }

    fn running(&self) -> &(Runtime, Arc<Transfers>) {
        self.running.as_ref().expect("the client has not been dropped")
    }

    pub fn transfers(&self) -> &Arc<Transfers> {
        &self.running().1
    }

    fn for_this_process(&self) -> Result<&Self> {
        if self.process == std::process::id() {
            return Ok(self);
        }
        let Policy { address, settings, history, .. } = &self.transfers().policy;
        let start = || Self::start(address.clone(), settings.clone(), history.clone());
        self.forked.get_or_try_init(|| start().map(Box::new))?.for_this_process()
    }

    /// Waits on a plain channel, which is allowed even inside the caller's own runtime.
    pub fn run<T, F>(&self, cancel: &Cancel, work: impl FnOnce(Arc<Transfers>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        cancel.check()?;
        let (runtime, transfers) = self.for_this_process()?.running();
        let work = Box::pin(work(transfers.clone()));
        let (sender, receiver) = mpsc::sync_channel(1);
        let task = runtime.spawn(async move { _ = sender.send(work.await) });
        loop {
            match receiver.recv_timeout(CANCEL_POLL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) if cancel.check().is_ok() => {}
                Err(RecvTimeoutError::Timeout) => {
                    task.abort();
                    return Err(Error::Cancelled);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let cause = "the client failed; this is a bug in PCR, please report it";
                    return Err(self.address().error("", cause));
                }
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        match self.running.take() {
            Some((runtime, _)) if self.process == std::process::id() => {
                runtime.shutdown_background()
            }
            // Closing them in a child would unregister the parent's sockets.
            running => std::mem::forget(running),
        }
    }
}

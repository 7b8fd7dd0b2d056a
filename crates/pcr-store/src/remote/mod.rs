//! HTTP servers and object stores. All that is asynchronous stays inside this module.

mod address;
mod fault;
mod inspect;
mod transfer;

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use bytes::Bytes;
use once_cell::race::OnceBox;
use pcr_format::Manifest;
use tokio::runtime::Runtime;

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::request::Request;
use crate::store::{Stats, Store};
use address::Address;
use transfer::{Counters, Downloader, FileRange};

const READS_AHEAD: usize = 8;
const MAX_THREADS: usize = 4;
const CANCEL_POLL: Duration = Duration::from_millis(20);

pub(crate) struct RemoteStore {
    manifest: Manifest,
    client: Client,
}

impl RemoteStore {
    pub fn open(url: &str, settings: Settings) -> Result<Self> {
        let client = Client::start(Address::parse(url)?, settings, Arc::default())?;
        let downloader = client.downloader();
        let bytes = client.run(downloader.clone().manifest(), &Cancel::default())?;
        let manifest =
            Manifest::parse(&bytes).map_err(|error| error.within(downloader.address.shown()))?;
        Ok(Self { manifest, client })
    }
}

impl Store for RemoteStore {
    fn location(&self) -> &str {
        self.client.downloader().address.shown()
    }

    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        let part = |request: &Request| {
            let record = request.record_in(&self.manifest)?;
            let (name, range) = (record.name().into(), request.range.clone());
            Ok(FileRange { name, file_len: record.file_len(), range })
        };
        let parts = requests.iter().map(part).collect::<Result<_>>()?;
        let client = self.client.for_this_process()?;
        out.extend(client.run(client.downloader().clone().read(parts), cancel)?);
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        READS_AHEAD
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn stats(&self) -> Stats {
        let Counters { bytes, requests, retries } = &*self.client.downloader().counters;
        Stats {
            bytes_read: bytes.load(Relaxed),
            requests: requests.load(Relaxed),
            retries: retries.load(Relaxed),
            ..Stats::default()
        }
    }
}

/// The threads and connections of one process.
struct Client {
    process: u32,
    /// Absent only while it is dropped.
    running: Option<(Runtime, Arc<Downloader>)>,
    /// A forked child has none of these threads and must not share the sockets, so it adds its own.
    forked: OnceBox<Client>,
}

impl Client {
    fn start(address: Address, settings: Settings, counters: Arc<Counters>) -> Result<Self> {
        let downloader = Arc::new(Downloader::new(address, settings, counters)?);
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get() / 4);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads.clamp(1, MAX_THREADS))
            .thread_name("pcr-network")
            .enable_all()
            .build()
            .map_err(|cause| {
                downloader.address.error("", format!("cannot start a client: {cause}"))
            })?;
        Ok(Self {
            process: std::process::id(),
            running: Some((runtime, downloader)),
            forked: OnceBox::new(),
        })
    }

    fn running(&self) -> &(Runtime, Arc<Downloader>) {
        self.running.as_ref().expect("the client has not been dropped")
    }

    fn downloader(&self) -> &Arc<Downloader> {
        &self.running().1
    }

    fn for_this_process(&self) -> Result<&Self> {
        if self.process == std::process::id() {
            return Ok(self);
        }
        let Downloader { address, settings, counters, .. } = &**self.downloader();
        let start = || Self::start(address.clone(), settings.clone(), counters.clone());
        self.forked.get_or_try_init(|| start().map(Box::new))?.for_this_process()
    }

    /// Waits on a plain channel, which is allowed even inside the caller's own runtime.
    fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
        cancel: &Cancel,
    ) -> Result<T> {
        cancel.check()?;
        let (sender, receiver) = mpsc::sync_channel(1);
        let task = self.running().0.spawn(async move { _ = sender.send(work.await) });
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
                    return Err(self.downloader().address.error("", cause));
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

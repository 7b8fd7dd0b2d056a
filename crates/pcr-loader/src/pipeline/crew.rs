//! The threads of one epoch.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, unbounded};

use super::job::Job;
use super::worker::Worker;
use super::{Context, contain_panic};
use crate::fetch::Fetched;
use crate::{Error, Result, lock};

/// Decoding threads, and reading threads if the store is slow. Dropping it waits for them to end.
///
/// The queues have no bound of their own, since the pipeline bounds the jobs that exist.
pub(super) struct Crew {
    // The queues come first, so that they close before the threads are joined.
    reads: Sender<Arc<Job>>,
    decoders: Decoders,
    _threads: Threads,
}

#[derive(Clone)]
struct Decoders {
    invitations: Sender<Arc<Job>>,
    count: usize,
}

#[derive(Default)]
struct Threads(Vec<JoinHandle<()>>);

impl Crew {
    pub fn start(context: &Arc<Context>) -> Result<Self> {
        // Declared first for the same reason as the fields' order: a spawn may fail.
        let mut threads = Threads::default();
        let (invitations, invited) = unbounded();
        let decoders = Decoders { invitations, count: context.threads };
        let (reads, to_read) = unbounded();
        for _ in 0..context.reads_ahead {
            let (context, to_read, decoders) = (context.clone(), to_read.clone(), decoders.clone());
            threads.spawn("pcr-read", move || read(&context, to_read, &decoders))?;
        }
        for _ in 0..context.threads {
            let (context, invited) = (context.clone(), invited.clone());
            threads.spawn("pcr-decode", move || decode(&context, invited))?;
        }
        Ok(Self { reads, decoders, _threads: threads })
    }

    pub fn read(&self, job: &Arc<Job>) {
        // The threads outlive the queue.
        let _ = self.reads.send(job.clone());
    }

    pub fn decode_when_read(&self, job: &Arc<Job>) {
        self.decoders.invite_if_ready(job);
    }
}

impl Decoders {
    /// Every thread works on the oldest batch, so the first comes early and the last ends evenly.
    fn invite_if_ready(&self, job: &Arc<Job>) {
        if job.supplied() {
            for _ in 0..self.count.min(job.draws.len()) {
                let _ = self.invitations.send(job.clone());
            }
        }
    }
}

impl Threads {
    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.push(thread::Builder::new().name(name.into()).spawn(work).map_err(Error::Thread)?);
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            // Panics are caught and reported with the batch that caused them.
            let _ = thread.join();
        }
    }
}

fn read(context: &Context, jobs: Receiver<Arc<Job>>, decoders: &Decoders) {
    for job in jobs.into_iter().filter(|job| job.cancel.check().is_ok()) {
        match contain_panic(|| Fetched::read_step(&context.dataset, &job.draws, &job.cancel)) {
            Ok(fetched) => {
                job.fetched.get_or_init(|| (fetched, Instant::now()));
                decoders.invite_if_ready(&job);
            }
            Err(error) => job.finish(Err(error)),
        }
    }
}

fn decode(context: &Context, jobs: Receiver<Arc<Job>>) {
    let idle = lock(&context.idle_workers).pop();
    let mut worker = idle.unwrap_or_else(|| Worker::new(context.decode_options));
    for job in jobs {
        worker.help_with(&job, context);
    }
    lock(&context.idle_workers).push(worker);
}

//! The threads of one epoch.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, unbounded};

use super::job::Job;
use super::run::Run;
use super::worker::Worker;
use super::{Context, contain_panic};
use crate::exchange::Inbox;
use crate::fetch::Fetched;
use crate::{Error, Result, lock};

/// Decoding threads, and reading threads if the store is slow. Dropping it waits for them to end.
///
/// The queues have no bound of their own, since the pipeline bounds the jobs that exist.
pub(super) struct Crew {
    // The queues come first, so that they close before the threads are joined.
    reads: Sender<Read>,
    decoders: Decoders,
    _threads: Threads,
}

/// A job, and in the `streaming` order the run of each draw.
type Read = (Arc<Job>, Option<Vec<Arc<Run>>>);

#[derive(Clone)]
struct Decoders {
    invitations: Sender<Arc<Job>>,
    count: usize,
}

#[derive(Default)]
pub(super) struct Threads(Vec<JoinHandle<()>>);

impl Crew {
    pub fn start(context: &Arc<Context>, inbox: &Option<Arc<Inbox>>) -> Result<Self> {
        // Declared first for the same reason as the fields' order: a spawn may fail.
        let mut threads = Threads::default();
        let (invitations, invited) = unbounded();
        let decoders = Decoders { invitations, count: context.resources.threads };
        let (reads, to_read) = unbounded();
        let turn = Arc::new(Mutex::new(()));
        for _ in 0..context.reads_ahead {
            let (turn, inbox) = (turn.clone(), inbox.clone());
            let (context, to_read, decoders) = (context.clone(), to_read.clone(), decoders.clone());
            threads.spawn("pcr-read", move || {
                read(&context, to_read, inbox.as_deref(), &turn, &decoders)
            })?;
        }
        for _ in 0..context.resources.threads {
            let (context, invited) = (context.clone(), invited.clone());
            threads.spawn("pcr-decode", move || decode(&context, invited))?;
        }
        Ok(Self { reads, decoders, _threads: threads })
    }

    pub fn read(&self, job: &Arc<Job>, runs: Option<Vec<Arc<Run>>>) {
        // The threads outlive the queue.
        let _ = self.reads.send((job.clone(), runs));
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
    pub fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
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

fn read(
    context: &Context,
    jobs: Receiver<Read>,
    inbox: Option<&Inbox>,
    turn: &Mutex<()>,
    decoders: &Decoders,
) {
    for (job, runs) in jobs.into_iter().filter(|(job, _)| job.cancel.check().is_ok()) {
        let read = || match (runs, &context.share) {
            (Some(runs), _) => Run::gather(&job, &runs),
            (None, Some(share)) => share.read_step(context, &job, inbox, turn),
            (None, None) => Fetched::read_step(
                &context.dataset,
                &job.draws,
                &job.recipe.output,
                turn,
                &job.cancel,
            ),
        };
        // Decoding threads then read each sample alone, and so find out which are damaged.
        let leave = |error| {
            if job.recipe.output.skips(&error) { Ok(Fetched::default()) } else { Err(error) }
        };
        match contain_panic(read).or_else(leave) {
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
    let mut worker = idle.unwrap_or_else(|| Worker::new(context.resources.decode_options));
    for job in jobs {
        worker.help_with(&job, context);
    }
    lock(&context.idle_workers).push(worker);
}

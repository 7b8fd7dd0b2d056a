//! The decoding threads of one epoch.

use std::sync::Arc;

use crossbeam::channel::{Receiver, Sender, unbounded};
use pcr_store::ReadSession;

use super::context::Context;
use super::job::Job;
use super::worker::Worker;
use crate::error::Result;
use crate::sync::{Threads, lock};

/// Dropping it waits for the threads, which end once every clone of the queue is gone.
pub(super) struct Workers {
    // The queue comes first, so that it closes before the threads are joined.
    pub queue: JobQueue,
    _threads: Threads,
}

/// It needs no bound, since the pipeline bounds the jobs that exist.
#[derive(Clone)]
pub(super) struct JobQueue {
    jobs: Sender<Arc<Job>>,
    threads: usize,
}

impl Workers {
    pub fn start(context: &Arc<Context>, sessions: &Arc<[Arc<ReadSession>]>) -> Result<Self> {
        // Declared first for the same reason as the fields' order: a spawn may fail.
        let mut threads = Threads::default();
        let (jobs, queued) = unbounded();
        for _ in 0..context.config.threads {
            let (context, queued, sessions) = (context.clone(), queued.clone(), sessions.clone());
            threads.spawn("pcr-decode", move || decode(&context, queued, &sessions))?;
        }
        Ok(Self { queue: JobQueue { jobs, threads: context.config.threads }, _threads: threads })
    }
}

impl JobQueue {
    /// Call it when a job has got its bytes, and when it has got its writer. The later call queues it.
    ///
    /// Every thread works on the oldest batch, so the first comes early and the last ends evenly.
    pub fn push_if_ready(&self, job: &Arc<Job>) {
        if job.supplied() {
            for _ in 0..self.threads.min(job.step.draws.len()) {
                let _ = self.jobs.send(job.clone());
            }
        }
    }
}

fn decode(context: &Context, jobs: Receiver<Arc<Job>>, sessions: &[Arc<ReadSession>]) {
    let idle = lock(&context.idle_workers).pop();
    let mut worker = idle.unwrap_or_else(|| Worker::new(&context.config));
    worker.readers.resize_with(sessions.len(), Default::default);
    worker
        .readers
        .iter_mut()
        .zip(sessions)
        .for_each(|(reader, own)| reader.join(Some(own.clone())));
    for job in jobs {
        let (time, samples) = worker.help_with(&job, &context.inputs);
        context.counters.decoded(time, samples);
    }
    // An idle worker must not keep the epoch's files open.
    worker.readers.iter_mut().for_each(|reader| reader.join(None));
    lock(&context.idle_workers).push(worker);
}

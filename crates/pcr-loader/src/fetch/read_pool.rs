//! The threads that read for a fetcher.

use std::sync::Arc;

use crossbeam::channel::{Sender, unbounded};

use super::fetcher::OnReady;
use super::step::{Step, StepBytes};
use crate::error::Result;
use crate::sync::{Threads, contain_panic};

type Task = Box<dyn FnOnce() + Send>;

/// Its queue needs no bound, since the pipeline bounds the steps that are under way.
pub(super) struct ReadPool {
    // The queue comes first, so that it closes before the threads are joined.
    queue: Sender<Task>,
    _threads: Threads,
}

impl ReadPool {
    pub fn start(count: usize) -> Result<Self> {
        // Declared first for the same reason as the fields' order: a spawn may fail.
        let mut threads = Threads::default();
        let (queue, tasks) = unbounded::<Task>();
        for _ in 0..count {
            let tasks = tasks.clone();
            threads.spawn("pcr-read", move || tasks.into_iter().for_each(|task| task()))?;
        }
        Ok(Self { queue, _threads: threads })
    }

    /// Runs `work` on one of the threads, unless the step is cancelled first.
    pub fn run(&self, step: &Arc<Step>, work: impl FnOnce(&Step) + Send + 'static) {
        let step = step.clone();
        // The threads outlive the queue, so sending cannot fail.
        let _ = self.queue.send(Box::new(move || {
            if step.cancel.check().is_ok() {
                work(&step);
            }
        }));
    }

    /// Gives a step the bytes that `read` returns.
    pub fn read(
        &self,
        step: &Arc<Step>,
        on_ready: OnReady,
        read: impl FnOnce(&Step) -> Result<StepBytes> + Send + 'static,
    ) {
        self.run(step, |step| {
            on_ready(match contain_panic(|| read(step)) {
                Ok(bytes) => {
                    step.bytes.get_or_init(|| bytes);
                    Ok(())
                }
                // Decoding threads then read each sample alone, and so find out which are damaged.
                Err(error) if step.recipe.config.skips(&error) => Ok(()),
                Err(error) => Err(error),
            })
        });
    }
}

use std::ops::ControlFlow;

use crate::error::{Error, Result};

/// What a long job is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading through the source, whose length is not yet known. Counts files.
    Listing,
    /// Transcoding and writing. Counts files.
    Packing,
    /// Joining parts. Counts records.
    Merging,
    /// Checking a dataset's bytes, or what an interrupted run left. Counts records.
    Verifying,
    /// Comparing with the source. Counts files.
    Comparing,
    /// Writing JPEG files. Counts samples.
    Extracting,
    /// Copying a remote dataset, to compare it with its source. Counts records.
    Downloading,
    /// Copying a dataset to another place. Counts records.
    Copying,
    /// Reading the keys of a dataset that is being edited or merged. Counts records.
    Indexing,
    /// Rewriting what an edit changes. Counts records.
    Editing,
}

/// How far a long job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub stage: Stage,
    /// The steps done in this stage.
    pub done: u64,
    /// The steps in this stage, where that is known.
    pub total: Option<u64>,
}

/// Hears of every step, on the thread that started the job, and may stop it. `()` ignores them.
pub trait Watcher {
    /// Called after each step. `Break` ends the job with [`Error::Stopped`].
    fn step(&mut self, progress: Progress) -> ControlFlow<()>;
}

impl Watcher for () {
    fn step(&mut self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl<F: FnMut(Progress) -> ControlFlow<()>> Watcher for F {
    fn step(&mut self, progress: Progress) -> ControlFlow<()> {
        self(progress)
    }
}

/// Counts the steps of one stage.
pub(crate) struct Meter<'a> {
    watcher: &'a mut dyn Watcher,
    progress: Progress,
}

impl<'a> Meter<'a> {
    pub fn new(watcher: &'a mut dyn Watcher, stage: Stage, total: Option<u64>) -> Self {
        Self { watcher, progress: Progress { stage, done: 0, total } }
    }

    pub fn step(&mut self) -> Result<()> {
        self.progress.done += 1;
        self.watcher.step(self.progress).continue_value().ok_or(Error::Stopped)
    }
}

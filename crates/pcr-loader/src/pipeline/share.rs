//! Reading in the `locality` order, where a rank caches its own share and nothing else.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use pcr_store::Cancel;

use super::Context;
use super::job::Job;
use crate::exchange::Inbox;
use crate::fetch::Fetched;
use crate::recipe::Recipe;
use crate::{Result, lock};

/// What a loader knows of its share, from one epoch to the next.
pub(crate) struct Share {
    /// The cache holds the share up to this level, or as much as fits.
    filled: AtomicU8,
    /// How long a step waits for its peers, if they send what moves.
    pub peer_timeout: Option<Duration>,
}

impl Share {
    pub fn new(peer_timeout: Option<Duration>) -> Self {
        Self { filled: AtomicU8::new(0), peer_timeout }
    }

    /// Each piece comes from a peer, from the cache or else from storage.
    pub(super) fn read_step(
        &self,
        context: &Context,
        job: &Job,
        inbox: Option<&Inbox>,
        turn: &Mutex<()>,
    ) -> Result<Fetched> {
        let (Context { dataset, schedule, counters, .. }, Job { draws, cancel, .. }) =
            (context, job);
        let turn = lock(turn);
        self.fill(context, &job.recipe, cancel)?;
        let records = draws.iter().filter_map(|draw| dataset.manifest().locate(draw.id).ok());
        dataset.read_heads(records.map(|(record, _)| record), cancel)?;
        drop(turn);

        let span = schedule.owned_span();
        let inbox = inbox.filter(|_| draws.iter().any(|draw| !span.contains(&draw.id)));
        let parcels = inbox.map(|inbox| inbox.wait(job.step, cancel)).transpose()?;
        let (mut sent, mut missing, mut is_own) = (Vec::new(), Vec::new(), Vec::new());
        for draw in draws {
            let sample = dataset.sample(draw.id)?;
            for piece in
                job.recipe.output.sections(draw.level).map(|section| sample.piece_of(section))
            {
                let bytes = parcels.as_ref().and_then(|all| all.get(&(draw.id, piece.section)));
                let bytes = bytes.filter(|b| sample.check(piece.section, b).is_ok());
                match bytes {
                    Some(bytes) => counters.received(bytes.len()),
                    None => {
                        missing.push(piece);
                        is_own.push(span.contains(&draw.id));
                    }
                }
                sent.push(bytes.cloned());
            }
        }
        let read = dataset.reader().pieces_keeping(&missing, |place| is_own[place], cancel)?;
        let mut read = read.into_iter();
        Ok(Fetched::of_step(
            draws,
            &job.recipe.output,
            sent.into_iter().filter_map(|sent| sent.or_else(|| read.next())),
        ))
    }

    /// It goes record by record, so that a damaged one that is to be skipped costs only itself.
    fn fill(&self, context: &Context, recipe: &Recipe, cancel: &Cancel) -> Result<()> {
        let (Context { dataset, schedule, .. }, level) = (context, recipe.level);
        if self.filled.load(Relaxed) >= level {
            return Ok(());
        }
        let pass_over = |error| if recipe.output.skips(&error) { Ok(()) } else { Err(error) };
        let (manifest, mut ids) = (dataset.manifest(), schedule.owned_ids().peekable());
        while let Some(&first) = ids.peek() {
            let span = manifest.ids(manifest.locate(first)?.0);
            let inside: Vec<_> =
                std::iter::from_fn(|| ids.next_if(|id| span.contains(id))).collect();
            match dataset.reader().fill(inside, level, cancel) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => pass_over(error.into())?,
            }
        }
        if self.peer_timeout.is_some() {
            // A peer's sample may be of any record, and is checked against that record's index.
            dataset.read_heads(0..manifest.records().len(), cancel).or_else(pass_over)?;
        }
        self.filled.fetch_max(level, Relaxed);
        Ok(())
    }

    pub fn has_been_filled(&self) -> bool {
        self.filled.load(Relaxed) > 0
    }
}

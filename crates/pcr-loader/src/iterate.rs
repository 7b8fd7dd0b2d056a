//! Starting iterations, and choosing where they start.

use std::sync::Arc;

use crate::batch::Batch;
use crate::control::Control;
use crate::epoch::Epoch;
use crate::error::Result;
use crate::loader::Loader;
use crate::state::Mistake;

impl Loader {
    /// Starts the epoch `number`: [`set_epoch`](Self::set_epoch), then [`next_epoch`](Self::next_epoch).
    pub fn epoch(&mut self, number: u64) -> Epoch {
        self.set_epoch_after_loop(number);
        self.next_epoch()
    }

    /// Starts the epoch after that of the last batch delivered or epoch started, or goes on from a
    /// restored state.
    ///
    /// After an error it starts at the batch that failed.
    pub fn next_epoch(&mut self) -> Epoch {
        Epoch::begun(self.tracker.clone())
    }

    /// As [`next_epoch`](Self::next_epoch), but the epoch begins only with its first batch.
    ///
    /// Until then [`set_epoch`](Self::set_epoch) and [`load_state`](Self::load_state) apply to the
    /// iterator, and dropping it uses nothing up.
    pub fn iter(&mut self) -> Epoch {
        Epoch::lazy(self.tracker.clone())
    }

    /// The next batch, without using it up. It is `None` if this rank has no batch at that step.
    ///
    /// The batch is loaded apart from any iterator, and counts in no statistics but the reads.
    pub fn peek(&self) -> Result<Option<Batch>> {
        self.peek_lazily()?.next().transpose()
    }

    /// The epoch that [`next_epoch`](Self::next_epoch) would start.
    pub fn upcoming_epoch(&self) -> u64 {
        self.tracker.cursor().upcoming().position.epoch
    }

    /// Chooses the epoch that comes next. That of a restored state or an error keeps its position.
    ///
    /// It warns through `log` if that throws a restored position away, or if an iterator is in the
    /// middle of an epoch, since that one goes on as it was.
    pub fn set_epoch(&mut self, number: u64) {
        let mistake = self.tracker.update(|cursor| cursor.choose(number));
        mistake.inspect(|mistake| log::warn!("{mistake}"));
    }
}

/// For bindings.
#[doc(hidden)]
impl Loader {
    /// `set_epoch` for a caller that may end epochs early and keep their iterators, as training
    /// frameworks do. Neither gives a warning.
    pub fn set_epoch_after_loop(&mut self, number: u64) {
        if let Some(mistake @ Mistake::DiscardsRestored((epoch, _))) =
            self.tracker.update(|cursor| cursor.choose(number))
            && number != epoch.wrapping_add(1)
        {
            log::warn!("{mistake}");
        }
    }

    /// Makes the next iteration leave out the steps of its epoch before `step`, unread.
    pub fn skip_to(&mut self, step: u64) {
        self.tracker.update(|cursor| cursor.skip_to(step));
    }

    /// An iterator over the batch that `peek` gives.
    pub fn peek_lazily(&self) -> Result<Epoch> {
        self.context.process.check()?;
        let recipe = self.context.control.recipe().with_level(self.level());
        let context = self.context.apart(Arc::new(Control::new(recipe, None)));
        Ok(Epoch::single(context, &self.tracker.cursor().next_batch()))
    }
}

//! The cursor, as a loader and its iterators share it.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::cursor::Cursor;
use crate::pipeline::Context;

/// Both parts are replaced whole, so that they can be read without a lock, even after a fork.
pub(crate) struct Tracker {
    cursor: ArcSwap<Cursor>,
    /// What an iteration that begins now would load.
    context: ArcSwap<Context>,
}

impl Tracker {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let cursor = ArcSwap::from_pointee(Cursor::new(context.global_steps()));
        Arc::new(Self { cursor, context: ArcSwap::new(context) })
    }

    pub fn cursor(&self) -> Arc<Cursor> {
        self.cursor.load_full()
    }

    pub fn context(&self) -> Arc<Context> {
        self.context.load_full()
    }

    /// Applies one event. It runs again if another thread has moved the cursor meanwhile.
    pub fn update<T>(&self, event: impl Fn(&mut Cursor) -> T) -> T {
        let mut outcome = None;
        self.cursor.rcu(|cursor| {
            let mut cursor = Cursor::clone(cursor);
            outcome = Some(event(&mut cursor));
            cursor
        });
        outcome.expect("the event has run")
    }

    /// Makes later iterations load the samples of `context`.
    pub fn change_samples(&self, context: Arc<Context>) {
        self.update(|cursor| cursor.change_samples(context.global_steps()));
        self.context.store(context);
    }
}

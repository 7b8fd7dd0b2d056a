//! Heads that are held only for as long as they are needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use pcr_store::Bytes;

/// A hold on one record's head, for the `streaming` order, which needs each head only for a while.
pub(crate) struct HeadLease {
    pub(super) position: usize,
    pub(super) head: Mutex<Option<Bytes>>,
}

/// The leases that are in use, so that all reads of one record share one.
#[derive(Default)]
pub(crate) struct HeadLeases(HashMap<usize, Weak<HeadLease>>);

impl HeadLeases {
    pub fn lease(&mut self, position: usize) -> Arc<HeadLease> {
        let held = self.0.get(&position).and_then(Weak::upgrade);
        let lease =
            held.unwrap_or_else(|| Arc::new(HeadLease { position, head: Mutex::default() }));
        self.0.insert(position, Arc::downgrade(&lease));
        lease
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|_, lease| lease.strong_count() > 0);
    }
}

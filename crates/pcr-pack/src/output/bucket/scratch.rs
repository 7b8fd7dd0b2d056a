//! One run's temporary objects.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pcr_store::Bytes;

use crate::error::Result;
use crate::layout::TEMPORARY_NAME;
use crate::output::bucket::prefix::Prefix;
use crate::output::destination::ScratchObjects;

/// Their names have the run's token, so that two runs never mix their bytes.
pub(super) struct Scratch {
    prefix: Prefix,
    token: String,
    count: AtomicUsize,
}

impl Scratch {
    pub fn new(prefix: Prefix, token: String) -> Self {
        Self { prefix, token, count: AtomicUsize::new(0) }
    }

    pub fn remove(&self) -> Result<()> {
        (0..self.count.load(Relaxed)).try_for_each(|number| self.prefix.delete(&self.name(number)))
    }

    fn name(&self, number: usize) -> String {
        format!("{TEMPORARY_NAME}-{}-{number}", self.token)
    }
}

impl ScratchObjects for Scratch {
    fn put(&self, number: usize, bytes: Bytes) -> Result<()> {
        self.count.fetch_max(number + 1, Relaxed);
        self.prefix.put(&self.name(number), bytes)
    }

    fn get(&self, number: usize, range: Range<u64>) -> Result<Bytes> {
        self.prefix.get_range(&self.name(number), range)
    }
}

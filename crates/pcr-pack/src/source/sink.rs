//! Readers push their items, since archive libraries lend theirs out. This turns that into an iterator.

use std::collections::HashSet;
use std::sync::mpsc::{self, SyncSender};
use std::{iter, mem, panic, thread};

use crate::error::{Error, Result};
use crate::sample::item::{Data, Item};
use crate::sample::key::key_hash;

/// Items cross between threads in batches, so that neither thread wakes for each one.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Sink {
    sender: SyncSender<Vec<Item>>,
    batch: Vec<Item>,
    batch_bytes: usize,
    wanted_split: Option<String>,
    is_wanted: bool,
    claimed_keys: HashSet<u128>,
}

impl Sink {
    /// Says which split the next items are of.
    pub(super) fn enter(&mut self, split: Option<&str>) {
        let pair = self.wanted_split.as_ref().zip(split);
        self.is_wanted = pair.is_none_or(|(wanted, split)| wanted.eq_ignore_ascii_case(split));
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// Whether no earlier sample of this split has claimed the key.
    pub(super) fn claim(&mut self, key: &str) -> bool {
        !self.is_wanted || self.claimed_keys.insert(key_hash(0, key))
    }

    pub fn put(&mut self, item: impl Into<Item>) -> Result<()> {
        let item = match item.into() {
            Item::Sample(input) if !self.is_wanted => Item::OtherSplit(input),
            Item::Rejected(_) | Item::Ignored(_) | Item::Note(_) if !self.is_wanted => {
                return Ok(());
            }
            item => item,
        };
        if let Item::Sample(input) | Item::OtherSplit(input) = &item {
            self.batch_bytes += if let Data::Bytes(bytes) = &input.data { bytes.len() } else { 0 };
            self.batch_bytes += input.fields.iter().map(|(_, v)| v.stored_len()).sum::<usize>();
        }
        self.batch.push(item);
        if self.batch.len() < BATCH_ITEMS && self.batch_bytes < BATCH_BYTES {
            Ok(())
        } else {
            self.flush()
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.sender.send(mem::take(&mut self.batch)).or(Err(Error::Stopped))
    }
}

/// The items that `read` puts, and then its error. Dropping the iterator makes its next batch fail.
pub(super) fn iterate(
    wanted_split: Option<String>,
    read: impl FnOnce(&mut Sink) -> Result<()> + Send + 'static,
) -> impl Iterator<Item = Result<Item>> + Send {
    let (sender, receiver) = mpsc::sync_channel(0);
    let reading = thread::spawn(move || {
        let (batch, claimed_keys) = (Vec::new(), HashSet::new());
        let mut sink =
            Sink { sender, batch, batch_bytes: 0, wanted_split, is_wanted: true, claimed_keys };
        let result = read(&mut sink);
        sink.flush().and(result)
    });
    let end =
        iter::once_with(|| reading.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
    receiver.into_iter().flatten().map(Ok).chain(end.filter_map(|end| end.err().map(Err)))
}

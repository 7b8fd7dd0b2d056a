//! Readers push their items, since archive libraries lend theirs out. This turns that into an iterator.

use std::sync::mpsc::{self, SyncSender};
use std::{iter, mem, panic, thread};

use crate::error::{Error, Result};
use crate::sample::item::Item;
use crate::source::sink::{Output, weight};

/// Items cross between threads in batches, so that neither thread wakes for each one.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: usize = 4 << 20;

struct Batcher {
    sender: SyncSender<Vec<Item>>,
    batch: Vec<Item>,
    bytes: usize,
}

impl Batcher {
    fn push(&mut self, item: Item) -> Result<()> {
        if let Item::Sample(input) | Item::OtherSplit(input) = &item {
            self.bytes += weight(input);
        }
        self.batch.push(item);
        if self.batch.len() < BATCH_ITEMS && self.bytes < BATCH_BYTES {
            Ok(())
        } else {
            self.flush()
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        self.sender.send(mem::take(&mut self.batch)).or(Err(Error::Stopped))
    }
}

impl Drop for Batcher {
    fn drop(&mut self) {
        // It fails only when nobody is left to want the items.
        let _ = self.flush();
    }
}

/// The items that `read` puts, and then its error. Dropping the iterator makes its next batch fail.
pub(super) fn iterate(
    read: impl FnOnce(Output) -> Result<()> + Send + 'static,
) -> impl Iterator<Item = Result<Item>> + Send {
    let (sender, receiver) = mpsc::sync_channel(0);
    let mut batcher = Batcher { sender, batch: Vec::new(), bytes: 0 };
    let reading = thread::spawn(move || read(Box::new(move |_, item| batcher.push(item))));
    let end =
        iter::once_with(|| reading.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
    receiver.into_iter().flatten().map(Ok).chain(end.filter_map(|end| end.err().map(Err)))
}

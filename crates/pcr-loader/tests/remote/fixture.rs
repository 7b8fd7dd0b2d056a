//! Loaders for a site's dataset, and a comparable form of their batches.

use pcr_loader::{Batch, Builder, Dataset, Loader, Order, StorageOptions};
use pcr_testkit::site::Location;

pub const BATCH: usize = 8;
pub const WINDOW: u64 = 200_000;

pub trait Load {
    fn open(&self) -> pcr_loader::Result<Dataset>;

    fn loader(&self) -> Builder {
        let builder = Builder::new(self.open().unwrap()).batch_size(BATCH).size(16).threads(2);
        builder.order(Order::Streaming).window(WINDOW)
    }
}

impl Load for Location {
    fn open(&self) -> pcr_loader::Result<Dataset> {
        Dataset::open_with(&self.url, &StorageOptions::from_iter(self.options.clone()))
    }
}

/// A batch's ids, level and pixels.
pub type Seen = (Vec<u64>, u8, Vec<u8>);

pub fn seen(batches: impl Iterator<Item = pcr_loader::Result<Batch>>) -> Vec<Seen> {
    let see = |b: Batch| (b.ids().to_vec(), b.level(), b.images().as_bytes().to_vec());
    batches.map(|batch| see(batch.unwrap())).collect()
}

pub fn first_epoch(builder: Builder) -> Vec<Seen> {
    seen(builder.build().unwrap().epoch(0))
}

/// The bytes that one more epoch reads from storage.
pub fn epoch_bytes(loader: &mut Loader) -> u64 {
    let before = loader.stats().bytes_read;
    seen(loader.next_epoch());
    loader.stats().bytes_read - before
}

//! Large fields and originals are fetched once: after that they come from a cache or from a peer.

use std::time::Duration;

use pcr_loader::{Epoch, Level, Loader, Order, Per, Policy};

use crate::fixture::builder;
use crate::locality::carry;
use crate::mixed::{dataset, mask};

fn check_masks(epoch: Epoch) {
    for batch in epoch.map(Result::unwrap) {
        let expected: Vec<_> = batch.ids().iter().map(|&id| mask(id)).collect();
        assert_eq!(batch.field("mask").unwrap(), expected);
    }
}

#[test]
fn a_second_epoch_reads_nothing_from_storage() {
    let data = dataset();
    for order in [Order::Global, Order::Streaming, Order::Locality] {
        for folder in [None, Some(tempfile::tempdir().unwrap())] {
            let builder = builder(&data).fields(["mask"]).order(order).cache_size(1 << 30);
            let builder = folder.iter().fold(builder, |builder, at| builder.cache_dir(at.path()));
            let mut loader = builder.build().unwrap();
            check_masks(loader.epoch(0));
            let first = loader.stats().bytes_read;
            check_masks(loader.epoch(1));
            assert_eq!(loader.stats().bytes_read, first, "{order} {folder:?}");
        }
    }
}

#[test]
fn peers_send_fields_and_originals() {
    let data = dataset();
    let mixture = Policy::mixture([(Level::Full, 1.0), (3.into(), 1.0)], Per::Sample);
    for policy in [Policy::schedule([(0, Level::Full)]), mixture] {
        let each = builder(&data).fields(["mask"]).order(Order::Locality).cache_size(1 << 30);
        let each = each.batch_size(6).peer_exchange(Duration::from_secs(600)).policy(policy);
        let mut ranks = [0, 1, 2, 3].map(|rank| each.clone().rank(rank, 4).build().unwrap());
        let mut read_until = |epoch| {
            let epochs = ranks.each_mut().map(|rank| rank.epoch(epoch));
            carry(&epochs, |_| ());
            epochs.into_iter().for_each(check_masks);
            ranks.iter().map(Loader::stats).map(|stats| stats.bytes_read).sum::<u64>()
        };
        assert_eq!(read_until(0), read_until(1));
    }
}

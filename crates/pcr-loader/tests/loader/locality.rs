//! The `locality` order, with every rank in one process.

use std::path::Path;
use std::time::Duration;

use pcr_loader::{Builder, Epoch, Exchange, Level, Loader, Order};

use crate::fixture::{Seen, builder, dataset, steps};

const ROOMY: u64 = 1 << 30;

fn ranks(data: &Path, count: usize, options: impl Fn(Builder) -> Builder) -> Vec<Loader> {
    let each = builder(data).order(Order::Locality).batch_size(24 / count).cache_size(ROOMY);
    (0..count).map(|rank| options(each.clone().rank(rank, count)).build().unwrap()).collect()
}

/// Each step's samples over all ranks, by id.
fn joined(epochs: impl IntoIterator<Item = Epoch>) -> Vec<Vec<Seen>> {
    let ranks: Vec<_> = epochs.into_iter().map(steps).collect();
    let step = |step: usize| {
        let mut samples: Vec<_> = ranks.iter().flat_map(|rank| rank[step].clone()).collect();
        samples.sort_by_key(|sample| sample.id);
        samples
    };
    (0..ranks[0].len()).map(step).collect()
}

fn global(data: &Path, epoch: u64, level: Level) -> Vec<Vec<Seen>> {
    joined([builder(data).batch_size(24).level(level).build().unwrap().epoch(epoch)])
}

fn bytes_read(ranks: &[Loader]) -> u64 {
    ranks.iter().map(|rank| rank.stats().bytes_read).sum()
}

/// Checks an epoch against the `global` order, and returns the bytes that it read from storage.
fn run(data: &Path, ranks: &mut [Loader], epoch: u64, carry: impl Fn(&[Epoch])) -> u64 {
    let before = bytes_read(ranks);
    let epochs: Vec<_> = ranks.iter_mut().map(|rank| rank.epoch(epoch)).collect();
    carry(&epochs);
    assert_eq!(joined(epochs), global(data, epoch, ranks[0].level().into()));
    bytes_read(ranks) - before
}

pub fn carry(epochs: &[Epoch], tamper: fn(&mut Vec<u8>)) {
    let exchanges: Vec<Exchange> = epochs.iter().map(|epoch| epoch.exchange().unwrap()).collect();
    for step in 0..4 {
        let mut mail = vec![Vec::new(); epochs.len()];
        for (to, mut parcel) in exchanges.iter().flat_map(|exchange| exchange.post(step).parcels) {
            tamper(&mut parcel);
            mail[to].push(parcel);
        }
        exchanges.iter().zip(mail).for_each(|(exchange, mail)| exchange.deliver(step, mail));
    }
}

#[test]
fn later_epochs_read_exactly_the_samples_that_move() {
    let data = dataset(96);
    let mut ranks = ranks(data.path(), 4, |builder| builder);
    (0..3).for_each(|epoch| _ = run(data.path(), &mut ranks, epoch, |_| ()));
    for (number, rank) in (0..).zip(&mut ranks) {
        let all = rank.dataset().clone();
        assert_eq!(all.samples().unwrap().count(), 96);
        let before = rank.stats().bytes_read;
        let moved = steps(rank.epoch(3)).concat().into_iter().filter(|s| s.id / 24 != number);
        let read = rank.stats().bytes_read - before;
        let size = |seen: Seen| all.sample(seen.id).unwrap().jpeg(Level::Full).unwrap().len() - 2;
        assert_eq!(read, moved.map(size).sum::<usize>() as u64);
    }
}

#[test]
fn partial_caches_keep_saving_their_bytes_after_the_level_is_raised() {
    let data = dataset(96);
    let manifest = pcr_format::Dataset::open(&data).unwrap().manifest().clone();
    let (low, full) = (manifest.level_bytes(manifest.standard_level()), manifest.levels());
    let mut ranks = ranks(data.path(), 4, |b| b.level(Level::Standard).cache_size(low / 6));
    run(data.path(), &mut ranks, 0, |_| ());
    let saved = low - run(data.path(), &mut ranks, 1, |_| ());
    assert!((low / 3..low * 2 / 3).contains(&saved), "{saved} of {low}");

    ranks.iter_mut().for_each(|rank| rank.set_level(Level::Full).unwrap());
    run(data.path(), &mut ranks, 2, |_| ());
    let saved = manifest.level_bytes(full) - run(data.path(), &mut ranks, 3, |_| ());
    assert!((low / 3..low * 2 / 3).contains(&saved), "{saved} of {low}");
}

#[test]
fn a_run_resumes_cold_on_fewer_ranks() {
    let data = dataset(96);
    let mut first = ranks(data.path(), 4, |builder| builder).remove(1);
    first.epoch(2).next().unwrap().unwrap();
    let mut fewer = ranks(data.path(), 3, |builder| builder);
    fewer.iter_mut().for_each(|rank| rank.load_state(&first.state()).unwrap());
    let resumed = joined(fewer.iter_mut().map(Loader::next_epoch));
    assert_eq!(resumed, global(data.path(), 2, Level::Full)[1..]);
}

#[test]
fn peers_replace_storage_and_storage_replaces_bad_parcels() {
    let data = dataset(96);
    let mut ranks = ranks(data.path(), 4, |b| b.peer_exchange(Duration::from_secs(600)));
    let mut read = |epoch, tamper| run(data.path(), &mut ranks, epoch, |all| carry(all, tamper));
    read(0, |_| ());
    assert_eq!(read(1, |_| ()), 0);
    assert!(read(1, |parcel| parcel[40] ^= 1) > 0);
    assert!(read(1, |parcel| parcel.truncate(parcel.len() / 2)) > 0);
    assert!(ranks.iter().any(|rank| rank.stats().bytes_from_peers > 0));
}

#[test]
fn silent_peers_are_given_up_on() {
    let data = dataset(96);
    let mut ranks = ranks(data.path(), 4, |b| b.peer_exchange(Duration::from_millis(30)));
    run(data.path(), &mut ranks, 0, |_| ());
    let error = builder(&data).peer_exchange(Duration::MAX).build().unwrap_err();
    assert!(error.to_string().contains("the locality order and a cache"));
}

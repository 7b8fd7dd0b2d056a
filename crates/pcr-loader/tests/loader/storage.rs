//! Stores that make the loader wait.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use pcr_format::Manifest;
use pcr_loader::{Builder, Dataset, Error, Level, Task};
use pcr_store::{Bytes, Cancel, Request, Stats, Store};

use crate::fixture::{builder, dataset, first_epoch, steps};

#[test]
fn reading_ahead_gives_the_same_batches() {
    let data = dataset(40);
    let mut slow = builder(&data).bandwidth(4_000_000.try_into().unwrap()).build().unwrap();
    assert_eq!(steps(slow.epoch(0)), first_epoch(builder(&data)));
    let mut epoch = slow.epoch(0);
    epoch.next();
    slow.set_level(2.into()).unwrap();
    assert_eq!(steps(epoch), first_epoch(builder(&data).level(2.into()))[1..]);
}

#[test]
fn an_epoch_reads_the_bytes_of_its_level_and_no_more() {
    let data = dataset(40);
    for level in [1.into(), Level::Standard, Level::Full] {
        let mut loader = builder(&data).task(Task::Eval).level(level).threads(1).build().unwrap();
        assert_eq!(loader.epoch(0).count(), 10);
        let expected = loader.dataset().manifest().level_bytes(loader.level());
        assert_eq!(loader.stats().bytes_read, expected);
    }
}

#[test]
fn a_stalled_epoch_times_out_and_can_be_dropped() {
    let data = dataset(8);
    let mut loader = builder(&data).bandwidth(1.try_into().unwrap()).build().unwrap();
    let (mut epoch, start) = (loader.epoch(0), Instant::now());
    assert!(matches!(epoch.next_timeout(Duration::from_millis(30)), Poll::Pending));
    assert_eq!((epoch.remaining(), loader.state().step()), (2, 0));
    let stats = loader.stats();
    assert!(stats.storage_wait_seconds >= 0.03 && stats.decode_wait_seconds == 0.0, "{stats:?}");
    drop(epoch);
    // At a byte a second, the index alone would take over ten minutes.
    assert!(start.elapsed() < Duration::from_secs(300));
}

struct Panicking(Arc<dyn Store>, usize);

impl Store for Panicking {
    fn location(&self) -> &str {
        self.0.location()
    }

    fn manifest(&self) -> &Manifest {
        self.0.manifest()
    }

    fn read(&self, _: &[Request], _: &mut Vec<Bytes>, _: &Cancel) -> pcr_store::Result<()> {
        panic!("as planned")
    }

    fn reads_ahead(&self) -> usize {
        self.1
    }

    fn stats(&self) -> Stats {
        self.0.stats()
    }
}

#[test]
fn a_panic_on_any_thread_becomes_an_error() {
    let data = dataset(4);
    for reads_ahead in [0, 2] {
        let store = Panicking(pcr_store::open(&data).unwrap(), reads_ahead);
        let builder = Builder::new(Dataset::from_store(Arc::new(store))).batch_size(2);
        let error = builder.build().unwrap().epoch(0).next().unwrap().unwrap_err();
        assert!(matches!(error, Error::Panic(message) if message == "as planned"));
    }
}

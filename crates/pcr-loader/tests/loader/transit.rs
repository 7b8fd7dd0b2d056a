//! Storage that misbehaves for a while.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant};

use pcr_format::{Manifest, Section};
use pcr_loader::{Builder, Dataset, Order};
use pcr_store::{Bytes, Cancel, Request, Result, Stats, Store};
use tempfile::TempDir;

use crate::fixture::{builder, dataset, first_epoch, key, seen, steps};

/// Passes each buffer that it reads through a function of the test's.
struct Meddling {
    inner: Arc<dyn Store>,
    reads_ahead: usize,
    meddle: Box<Meddle>,
}

type Meddle = dyn Fn(&Request, &mut Vec<u8>, &Cancel) -> Result<()> + Send + Sync;

impl Store for Meddling {
    fn location(&self) -> &str {
        self.inner.location()
    }

    fn manifest(&self) -> &Manifest {
        self.inner.manifest()
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        let mut buffers = Vec::new();
        self.inner.read(requests, &mut buffers, cancel)?;
        for (request, buffer) in requests.iter().zip(buffers) {
            let mut bytes = buffer.to_vec();
            (self.meddle)(request, &mut bytes, cancel)?;
            out.push(bytes.into());
        }
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        self.reads_ahead
    }

    fn stats(&self) -> Stats {
        self.inner.stats()
    }
}

fn meddled(
    data: &TempDir,
    reads_ahead: usize,
    meddle: impl Fn(&Request, &mut Vec<u8>, &Cancel) -> Result<()> + Send + Sync + 'static,
) -> Dataset {
    let inner = pcr_store::open(data).unwrap();
    Dataset::from_store(Arc::new(Meddling { inner, reads_ahead, meddle: Box::new(meddle) }))
}

fn small(dataset: Dataset) -> Builder {
    Builder::new(dataset).batch_size(4).size(16).threads(2)
}

#[test]
fn a_head_that_was_damaged_on_its_way_is_read_again() {
    let data = dataset(16);
    let record = Dataset::open(&data).unwrap().manifest().records()[0].clone();
    let (entry, first_key) =
        (record.index_range(0..1).start, record.section_range(Section::Key).start);
    for order in [Order::Global, Order::Sequential, Order::Streaming, Order::Locality] {
        let expected = first_epoch(builder(&data).order(order));
        for (reads_ahead, byte) in [(0, entry), (2, entry), (2, first_key), (2, 0)] {
            let is_broken = Arc::new(AtomicBool::new(true));
            let broken = is_broken.clone();
            let dataset = meddled(&data, reads_ahead, move |request, bytes, _| {
                if request.range.start == 0 && broken.load(Relaxed) {
                    bytes[byte as usize] ^= 1;
                }
                Ok(())
            });
            let mut loader = small(dataset.clone()).order(order).build().unwrap();
            let fails = loader.epoch(0).any(|batch| batch.is_err());
            assert!(fails || dataset.sample(0).unwrap().key().is_err());

            is_broken.store(false, Relaxed);
            loader.set_epoch(1);
            assert_eq!(steps(loader.epoch(0)), expected);
            assert_eq!(dataset.sample(0).unwrap().key().unwrap(), key(0));
        }
    }
}

#[test]
fn a_lowered_level_does_not_wait_for_the_reads_of_the_old_one() {
    let data = dataset(16);
    let level_2_end = Dataset::open(&data).unwrap().manifest().records()[0].level_end(2);
    for order in [Order::Streaming, Order::Global] {
        let stalled = Arc::new(AtomicUsize::new(0));
        let stalls = stalled.clone();
        // Whatever lies past level 2 takes an hour to come.
        let dataset = meddled(&data, 2, move |request, _, cancel| {
            if request.range.end <= level_2_end {
                return Ok(());
            }
            stalls.fetch_add(1, Relaxed);
            cancel.sleep_until(Instant::now() + Duration::from_secs(3600))
        });
        let mut loader = small(dataset).order(order).build().unwrap();
        let mut epoch = loader.epoch(0);
        while stalled.load(Relaxed) == 0 {
            assert!(epoch.next_timeout(Duration::from_millis(5)).is_pending());
        }
        loader.set_level(2.into()).unwrap();
        for expected in first_epoch(builder(&data).order(order).level(2.into())) {
            let Poll::Ready(batch) = epoch.next_timeout(Duration::from_secs(120)) else {
                panic!("the {order} order waits for the old level")
            };
            assert_eq!(seen(&batch.unwrap().unwrap()), expected);
        }
    }
}

#[test]
fn an_error_keeps_the_kind_and_source_of_its_cause() {
    let data = dataset(4);
    for kind in [ErrorKind::PermissionDenied, ErrorKind::TimedOut] {
        for reads_ahead in [0, 2] {
            let dataset = meddled(&data, reads_ahead, move |_, _, _| {
                Err(pcr_format::Error::Io { path: "a.rec".into(), cause: kind.into() }.into())
            });
            let error = small(dataset).build().unwrap().epoch(0).next().unwrap().unwrap_err();
            let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
            assert_eq!(root.unwrap().downcast_ref::<io::Error>().unwrap().kind(), kind);
            assert_eq!(error.kind(), kind);
        }
    }
}

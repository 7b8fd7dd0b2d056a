//! Threads, allocations and forks. Each test runs in a process of its own, which it can count.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pcr_loader::{Dtype, Error, Level, StorageOptions};

use crate::fixture::{builder, dataset, every_route, first_epoch, seen, steps};

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Runs the calling test again in a new process, where `body` is all that runs.
fn alone(body: impl FnOnce()) {
    const MARK: &str = "PCR_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(MARK, "1");
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn no_record_stays_open() {
    alone(|| {
        let files = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let (data, before) = (dataset(64), files());
        for builder in every_route(builder(&data)) {
            for mmap in ["true", "false"] {
                let options = StorageOptions::default().set("mmap", mmap);
                let mut loader = builder.clone().storage_options(options).build().unwrap();
                assert_eq!((loader.epoch(0).flatten().count(), files()), (16, before));
            }
        }
    });
}

#[test]
fn dropping_an_epoch_stops_its_threads() {
    alone(|| {
        let (data, before) = (dataset(40), threads());
        let slow = builder(&data).bandwidth(1_000_000.try_into().unwrap());
        for builder in [builder(&data), slow] {
            let mut loader = builder.threads(5).build().unwrap();
            for number in 0..10 {
                let mut epoch = loader.epoch(number);
                epoch.next();
                assert!(threads() >= before + 5);
            }
            // A joined thread stays listed for a moment.
            for _ in (0..1000).take_while(|_| threads() > before) {
                std::thread::sleep(Duration::from_millis(10));
            }
            assert_eq!(threads(), before);
        }
    });
}

#[test]
fn a_warm_loader_allocates_for_batches_and_not_for_images() {
    alone(|| {
        let data = dataset(8);
        let allocations = |batch_size: usize| {
            let builder = builder(&data).threads(1).prefetch(2).dtype(Dtype::Float32);
            let builder = builder.batch_size(batch_size).weights([1.0; 8]);
            let mut loader = builder.epoch_size(10 * batch_size as u64).build().unwrap();
            let mut buffers = HashSet::with_capacity(100);
            let [_, warm] = [(); 2].map(|()| {
                let before = ALLOCATIONS.load(Relaxed);
                buffers.extend(loader.epoch(0).map(|b| b.unwrap().images().as_bytes().as_ptr()));
                ALLOCATIONS.load(Relaxed) - before
            });
            assert!(buffers.len() <= 3);
            warm
        };
        let (few, many) = (allocations(4), allocations(64));
        assert!(many < few + 20, "{few} for 40 images, {many} for 640");
    });
}

#[test]
fn after_a_fork_loaders_fail_while_datasets_and_batches_work() {
    alone(|| {
        let data = dataset(40);
        let expected = first_epoch(builder(&data));
        let mut loader = builder(&data).build().unwrap();
        let (mut used, dropped) = (loader.epoch(0), loader.epoch(0));
        let held = used.next().unwrap().unwrap();
        // SAFETY: glibc's allocator works after a fork, and the child leaves through `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: this only sets a timer, which turns a hang into a failure.
            unsafe { libc::alarm(120) };
            let passed = matches!(used.next(), Some(Err(Error::Forked)))
                && matches!(loader.next_epoch().next(), Some(Err(Error::Forked)))
                && matches!(loader.set_level(1.into()), Err(Error::Forked))
                && loader.dataset().sample(39).and_then(|sample| sample.jpeg(Level::Full)).is_ok()
                && seen(&held) == expected[0]
                && first_epoch(builder(&data)) == expected;
            drop((used, dropped, held, loader));
            // SAFETY: it ends the child without running the parent's destructors.
            unsafe { libc::_exit(i32::from(!passed)) }
        }
        let mut status = -1;
        // SAFETY: `status` outlives the call.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        assert_eq!(steps(used), expected[1..]);
    });
}

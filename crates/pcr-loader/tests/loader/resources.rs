//! Threads, allocations and forks. Each test runs in a process of its own, which it can count.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter};
use pcr_loader::{Dtype, Error, Level, Order, StorageOptions};
use tempfile::TempDir;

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

/// Records of 20 samples that are no images, whose four levels take 4, 9, 20 and 60 kB.
fn blank_records(count: u8) -> TempDir {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let record = |number: u8| {
        let pieces = [4_000, 9_000, 20_000, 60_000].map(|len| vec![number; len]);
        let (mut writer, mut file) = (RecordWriter::new(4), vec![]);
        (0..20).for_each(|_| writer.push(&NewSample::new("key", (8, 8), &pieces)).unwrap());
        let record = writer.finish(&mut file).unwrap();
        fs::write(folder.path().join(record.name()), file).unwrap();
        record
    };
    let manifest =
        Manifest::new(Packing::new("test", 4, 3), vec![], (0..count).map(record).collect());
    fs::write(folder.path().join(MANIFEST_NAME), manifest.unwrap().to_bytes()).unwrap();
    folder
}

fn bytes_from_disk() -> u64 {
    let text = fs::read_to_string("/proc/self/io").unwrap();
    text.lines().find_map(|line| line.strip_prefix("read_bytes: ")).unwrap().parse().unwrap()
}

fn drop_from_page_cache(folder: &TempDir) {
    for entry in fs::read_dir(folder).unwrap() {
        let file = File::open(entry.unwrap().path()).unwrap();
        file.sync_all().unwrap();
        // SAFETY: the file is open, and the call touches no memory.
        unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
    }
}

#[test]
fn a_cold_epoch_reads_little_more_than_it_needs_and_reads_it_ahead() {
    alone(|| {
        let data = blank_records(10);
        let tenth =
            builder(&data).subset((0..200).step_by(10)).level(Level::Standard).decode(false);
        for order in [Order::Global, Order::Sequential, Order::Streaming] {
            // The first run also brings in this program's own code.
            let [_, (disk, needed)] = [(); 2].map(|()| {
                let mut loader = tenth.clone().order(order).build().unwrap();
                drop_from_page_cache(&data);
                let before = bytes_from_disk();
                assert_eq!(loader.epoch(0).flatten().count(), 5);
                (bytes_from_disk() - before, loader.stats().bytes_read)
            });
            if disk == 0 {
                return pcr_testkit::skip("the build folder is not on a disk");
            }
            assert!((needed..2 * needed).contains(&disk), "{order}: {disk} for {needed}");
        }

        // One batch is decoded ahead, but the disk is asked for both before either is taken.
        let mut loader = tenth.batch_size(10).prefetch(1).threads(1).build().unwrap();
        drop_from_page_cache(&data);
        let (before, _epoch) = (bytes_from_disk(), loader.epoch(0));
        let has_read_ahead = || bytes_from_disk() - before >= 20 * 33_000;
        for _ in (0..6000).take_while(|_| !has_read_ahead()) {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(has_read_ahead() && loader.stats().bytes_read < 12 * 33_000);
    });
}

#[test]
fn an_epoch_has_few_records_open() {
    alone(|| {
        let files = || fs::read_dir("/proc/self/fd").unwrap().count();
        let (data, before) = (blank_records(40), files());
        let mut loader = builder(&data).level(1.into()).decode(false).build().unwrap();
        let most = loader.epoch(0).map(|batch| batch.map(|_| files()).unwrap()).max().unwrap();
        assert!(most <= before + 22, "{most} files, against {before} before");
    });
}

#[test]
fn the_default_prefetch_holds_few_large_images() {
    alone(|| {
        let data = dataset(40);
        let limit = libc::rlimit { rlim_cur: 2_800_000_000, rlim_max: 2_800_000_000 };
        // SAFETY: `limit` outlives the call.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let large = builder(&data).batch_size(1).size(8192);
        let mut grown = builder(&data).batch_size(1).build().unwrap();
        grown.set_sizes(&[8192]).unwrap();
        for mut loader in [large.build().unwrap(), grown] {
            // The epoch takes the memory of all that it will prefetch before its first batch comes.
            let mut epoch = loader.epoch(0);
            assert_eq!(epoch.next().unwrap().unwrap().images().shape(), [1, 8192, 8192, 3]);
            let mut room = Vec::<u8>::new();
            room.try_reserve(1_000_000_000).unwrap();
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
            let views = [pcr_loader::Transform::random_resized_crop(16), crate::recipes::recipe()];
            let builder = builder.transforms(views).batch_size(batch_size).weights([1.0; 8]);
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

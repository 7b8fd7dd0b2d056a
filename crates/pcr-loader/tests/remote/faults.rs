//! Faults that stay end in a clear error.

use std::task::Poll;
use std::time::Duration;

use pcr_loader::Order;
use pcr_testkit::proxy::{Fault, one_in_ten, proxy, serve};
use pcr_testkit::site::{Location, Site};

use crate::fixture::{Load, first_epoch, seen};

/// The error that ends the first epoch, which must be alike in both ways of reading.
#[track_caller]
fn assert_fails(remote: impl Fn() -> Location, words: &str) {
    for order in [Order::Streaming, Order::Sequential] {
        let mut loader = remote().loader().order(order).build().unwrap();
        let error = loader.epoch(0).find_map(Result::err).expect("an error").to_string();
        assert!(error.contains(words) && error.contains(".rec"), "{order}: {error}");
    }
}

#[test]
fn refusals_and_lasting_outages_name_the_file_and_the_cause() {
    let site = Site::new();
    let server = serve(site.root());
    for (fault, words) in [
        (Fault::Status(403), "access was refused (403)"),
        (Fault::Status(404), "not found (404)"),
        (Fault::IgnoreRange, "ignores Range"),
        (Fault::Status(503), "answered 503, after 2 retries"),
        (Fault::HangUp, "after 2 retries"),
        (Fault::Silence, "silent for"),
    ] {
        let proxies = [(); 2].map(|()| proxy(server.port, move |n| (n > 0).then_some(fault)));
        let next = std::cell::Cell::new(0);
        let remote = || Location::http(proxies[next.replace(1)].port).with("retries", "2");
        assert_fails(|| remote().with("timeout", "1"), words);
    }
}

#[test]
fn a_changed_object_is_an_error_and_never_wrong_pixels() {
    let site = Site::new();
    let server = serve(site.root());
    let words = [
        "changed or cut short",
        "changed or cut short",
        "fails its checksum",
        "changed or swapped",
    ];
    for (bytes, words) in site.damaged_copies(3).into_iter().zip(words) {
        site.replace_record(3, &bytes);
        assert_fails(|| Location::http(server.port), words);
    }
}

#[test]
fn one_failure_in_ten_changes_no_batch_of_the_global_order() {
    let site = Site::new();
    let server = serve(site.root());
    let faulty = proxy(server.port, one_in_ten);
    let global =
        |remote: Location| first_epoch(remote.loader().order(Order::Global).level(1.into()));
    assert_eq!(global(Location::http(faulty.port).with("timeout", "1")), global(site.local()));
}

#[test]
fn an_epoch_that_waits_for_a_silent_server_can_be_dropped_and_run_again() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static DOWN: AtomicBool = AtomicBool::new(false);
    let site = Site::new();
    let server = serve(site.root());
    let faulty = proxy(server.port, |_| DOWN.load(SeqCst).then_some(Fault::Silence));
    let mut loader = Location::http(faulty.port).with("timeout", "3600").loader().build().unwrap();
    DOWN.store(true, SeqCst);
    assert!(matches!(loader.epoch(0).next_timeout(Duration::from_millis(100)), Poll::Pending));
    let stats = loader.stats();
    assert!(stats.storage_wait_seconds >= 0.1 && stats.decode_wait_seconds == 0.0, "{stats:?}");
    DOWN.store(false, SeqCst);
    assert_eq!(seen(loader.epoch(0)), first_epoch(site.local().loader()));
}

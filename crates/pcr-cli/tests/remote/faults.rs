//! Faults that stay end in a clear error.

use std::fs;
use std::task::Poll;
use std::time::Duration;

use pcr_loader::{Level, Order};

use crate::fixture::{Remote, Site, first_epoch, json, seen};
use crate::proxy::{Fault, one_in_ten, proxy, serve};

/// The error that ends the first epoch, which must be alike in both ways of reading.
#[track_caller]
fn assert_fails(remote: impl Fn() -> Remote, words: &str) {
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
        let remote = || Remote::http(proxies[next.replace(1)].port).with("retries", "2");
        assert_fails(|| remote().with("timeout", "1"), words);
    }
}

#[test]
fn a_changed_object_is_an_error_and_never_wrong_pixels() {
    let site = Site::new();
    let server = serve(site.root());
    let (path, original) = (site.record(3), fs::read(site.record(3)).unwrap());
    let mut flipped = original.clone();
    flipped[original.len() / 2] ^= 1;
    let mut other = fs::read(site.record(4)).unwrap();
    other.resize(original.len(), 0);
    for (bytes, words) in [
        (&original[..original.len() - 1], "changed or cut short"),
        (&original[..0], "changed or cut short"),
        (&flipped, "fails its checksum"),
        (&other, "changed or swapped"),
    ] {
        fs::remove_file(&path).unwrap();
        fs::write(&path, bytes).unwrap();
        assert_fails(|| Remote::http(server.port), words);
        let verify = Remote::http(server.port).command("verify").output().unwrap();
        assert!(String::from_utf8_lossy(&verify.stderr).contains("1 of "), "{verify:?}");
    }
}

#[test]
fn a_body_that_is_always_cut_still_arrives_once() {
    let site = Site::new();
    let server = serve(site.root());
    // A request gets further each time, so it never uses up its one retry.
    let faulty = proxy(server.port, |n| (1..8).contains(&n).then_some(Fault::Cut));
    let data = Remote::http(faulty.port).with("retries", "1").open().unwrap();
    data.sample(0).unwrap();
    let stats = data.store().stats();
    assert_eq!((stats.retries, stats.bytes_read), (7, data.manifest().records()[0].head_end()));
}

#[test]
fn one_failure_in_ten_changes_no_batch_of_the_global_order() {
    let site = Site::new();
    let server = serve(site.root());
    let faulty = proxy(server.port, one_in_ten);
    let global = |remote: Remote| first_epoch(remote.loader().order(Order::Global).level(1.into()));
    assert_eq!(global(Remote::http(faulty.port).with("timeout", "1")), global(site.local()));
}

#[test]
fn an_epoch_that_waits_for_a_silent_server_can_be_dropped_and_run_again() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static DOWN: AtomicBool = AtomicBool::new(false);
    let site = Site::new();
    let server = serve(site.root());
    let faulty = proxy(server.port, |_| DOWN.load(SeqCst).then_some(Fault::Silence));
    let mut loader = Remote::http(faulty.port).with("timeout", "3600").loader().build().unwrap();
    DOWN.store(true, SeqCst);
    assert!(matches!(loader.epoch(0).next_timeout(Duration::from_millis(100)), Poll::Pending));
    let stats = loader.stats();
    assert!(stats.storage_wait_seconds >= 0.1 && stats.decode_wait_seconds == 0.0, "{stats:?}");
    DOWN.store(false, SeqCst);
    assert_eq!(seen(loader.epoch(0)), first_epoch(site.local().loader()));
}

#[test]
fn bad_urls_and_options_are_refused_without_showing_secrets() {
    let site = Site::new();
    let server = serve(site.root());
    let good = Remote::http(server.port);
    let at = |url: String| Remote { url, options: vec![] };
    let with_secrets =
        |url: &str| at(format!("{}?token=secret", url.replace("://", "://me:secret@")));
    with_secrets(&good.url).open().unwrap().sample(0).unwrap().jpeg(Level::Full).unwrap();
    let broken = proxy(server.port, |_| Some(Fault::HangUp));
    let rude = proxy(server.port, |_| Some(Fault::Status(400)));
    for (remote, words) in [
        (with_secrets(&format!("{}-not", good.url)), "not a dataset"),
        (with_secrets(&Remote::http(broken.port).url).with("retries", "0"), "after 0 retries"),
        (with_secrets(&Remote::http(rude.port).url), "400"),
        (at(good.url.replace("http", "ftp")), "give a folder, or an http"),
        (at("http://".into()), "not a usable URL"),
        (good.clone().with("colour", "secret"), "no option \"colour\""),
        (good.clone().with("timeout", "-1"), "timeout is \"-1\""),
    ] {
        let error = remote.open().unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn bench_names_the_limit_and_warns_of_small_reads() {
    let site = Site::new();
    let server = serve(site.root());
    let bench = |remote: Remote, args: &str| {
        let mut command = remote.command("bench");
        command.args(["--epochs=1", "--size=16", "--level=1"]).args(args.split(' '));
        command
    };
    let slow = json(&mut bench(
        Remote::http(server.port),
        &format!("--bandwidth={}", site.level_bytes(1.into())),
    ));
    assert_eq!((&slow["limit"], &slow["order"]), (&"storage".into(), &"streaming".into()));
    assert_eq!(json(&mut bench(site.local(), "--threads=1"))["limit"], "decoding");
    for (args, warnings) in [("--order=global", 1), ("--order=global --cache-size=1GB", 0)] {
        let ran = bench(Remote::http(server.port), args).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stderr).matches("small reads").count(), warnings);
    }
}

//! What every store must do, checked on each of them.

use std::fs;

use pcr_loader::{Builder, Cancel, Level, Order, Task};
use pcr_store::Request;

use crate::fixture::{Remote, SAMPLES, Site, files, first_epoch, json, output, seen};
use crate::proxy::{one_in_ten, proxy, serve};
use crate::servers::{KEYS, Server};

fn ranges_are_the_files(site: &Site, remote: &Remote) {
    let (store, file) = (remote.open().unwrap().store().clone(), fs::read(site.record(1)).unwrap());
    assert_eq!(store.manifest(), &site.manifest());
    let len = file.len() as u64;
    let ranges = [0..len, 5..5, len - 1..len, 700..9000, 0..1, len..len];
    let (requests, mut out) = (ranges.clone().map(|range| Request { record: 1, range }), vec![]);
    store.read(&requests, &mut out, &Cancel::default()).unwrap();
    assert!(out == ranges.map(|range| &file[range.start as usize..range.end as usize]));
    assert_eq!(store.stats().bytes_read, requests.iter().map(Request::bytes).sum::<u64>());
    let past = Request { record: 1, range: 0..len + 1 };
    assert!(store.read(&[past], &mut out, &Cancel::default()).is_err());
}

fn batches_are_the_local_ones(site: &Site, remote: &Remote) {
    for (order, level) in [
        (Order::Streaming, Level::Standard),
        (Order::Sequential, Level::Full),
        (Order::Global, 1.into()),
    ] {
        let mut loader = remote.loader().order(order).level(level).build().unwrap();
        assert_eq!(
            seen(loader.epoch(0)),
            first_epoch(site.local().loader().order(order).level(level))
        );
        assert_eq!(loader.stats().bytes_read, site.level_bytes(level), "{order}");
    }
    let jpeg = |at: &Remote| at.open().unwrap().sample(77).unwrap().jpeg(Level::Full).unwrap();
    assert!(jpeg(remote) == jpeg(&site.local()));
}

fn commands_work(site: &Site, remote: &Remote) {
    assert_eq!(json(&mut remote.command("info")), json(&mut site.local().command("info")));
    assert_eq!(output(&mut remote.command("verify")), output(&mut site.local().command("verify")));
    let extract = |at: &Remote| {
        let folder = tempfile::tempdir().unwrap();
        output(at.command("extract").args(["--level", "standard", "-o"]).arg(folder.path()));
        files(folder.path()).iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>()
    };
    let extracted = extract(remote);
    // The one more file lists the labels, which are not class folders here.
    assert_eq!(extracted.len() as u64, SAMPLES + 1);
    assert!(extracted == extract(&site.local()));

    let absent = Remote { url: format!("{}-not", remote.url), ..remote.clone() };
    let error = absent.open().unwrap_err().to_string();
    assert!(error.contains(&absent.url), "{error}");
}

fn check(site: &Site, remote: &Remote) {
    ranges_are_the_files(site, remote);
    batches_are_the_local_ones(site, remote);
    commands_work(site, remote);
}

/// `reach` makes the address for a port, which may be a proxy's.
fn check_server(site: &Site, port: u16, reach: impl Fn(u16) -> Remote) {
    check(site, &reach(port));
    let order =
        |task| Builder::new(reach(port).open().unwrap()).task(task).build().unwrap().order();
    assert_eq!([Task::Train, Task::Eval].map(order), [Order::Streaming, Order::Sequential]);

    let faulty = proxy(port, one_in_ten);
    let mut loader = reach(faulty.port).with("timeout", "1").loader().build().unwrap();
    assert_eq!(seen(loader.epoch(0)), first_epoch(site.local().loader()));
    let stats = loader.stats();
    assert!(stats.retries >= 7 && stats.retries >= stats.requests / 10, "{stats:?}");
    // No byte came twice.
    assert_eq!(stats.bytes_read, site.level_bytes(Level::Full));
}

#[test]
fn mapped_and_positioned_files() {
    let site = Site::new();
    check(&site, &site.local());
    check(&site, &site.local().with("mmap", "false"));
}

#[test]
fn the_tests_own_server() {
    let site = Site::new();
    let server = serve(site.root());
    check_server(&site, server.port, Remote::http);
}

/// This server only imitates the two, so it shows that the URLs and options reach their clients.
#[test]
fn google_and_azure_urls() {
    let site = Site::new();
    let server = serve(site.root());
    ranges_are_the_files(&site, &Remote::cloud("gs", server.port, None));
    ranges_are_the_files(&site, &Remote::cloud("az", server.port, None).with("account_name", "a"));
}

#[test]
fn nginx() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    check_server(&site, server.port, Remote::http);
}

#[test]
fn moto() {
    let site = Site::new();
    let Some(server) = Server::moto(&site) else { return };
    check_server(&site, server.port, |port| Remote::cloud("s3", port, Some(KEYS)));
    ranges_are_the_files(&site, &Remote::cloud("s3", server.port, None));

    let mut from_environment =
        Remote { url: Remote::cloud("s3", 0, None).url, options: vec![] }.command("info");
    from_environment
        .env_clear()
        .env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", server.port));
    from_environment.env("AWS_ACCESS_KEY_ID", KEYS.0).env("AWS_SECRET_ACCESS_KEY", KEYS.1);
    assert_eq!(json(&mut from_environment)["samples"], SAMPLES);
}

#[test]
fn rclone() {
    let site = Site::new();
    let Some(server) = Server::rclone(&site) else { return };
    check_server(&site, server.port, |port| Remote::cloud("s3", port, Some(KEYS)));
    let error = Remote::cloud("s3", server.port, Some((KEYS.0, "wrong"))).open().unwrap_err();
    assert!(error.to_string().contains("access was refused (403)"), "{error}");
}

#[test]
fn by_the_log_of_nginx_an_epoch_transfers_its_level_and_little_more() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    assert!(site.manifest().records().len() >= 16);
    for level in (1..=site.manifest().levels()).map(Level::from) {
        for (world_size, most) in [(1, 1.05), (4, 1.15)] {
            for rank in 0..world_size {
                first_epoch(Remote::http(server.port).loader().level(level).rank(rank, world_size));
            }
            let share = server.take_log().0 as f64 / site.level_bytes(level) as f64;
            assert!((1.0..=most).contains(&share), "{share} at level {level} on {world_size}");
        }
    }
}

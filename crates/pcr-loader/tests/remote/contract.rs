//! Every store gives the batches of a local folder, and transfers only their level.

use pcr_loader::{Builder, Level, Order, Task};
use pcr_testkit::proxy::{one_in_ten, proxy, serve};
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::site::{Location, Site};

use crate::fixture::{Load, first_epoch, seen};

fn batches_are_the_local_ones(site: &Site, remote: &Location) {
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
    let jpeg = |at: &Location| at.open().unwrap().sample(77).unwrap().jpeg(Level::Full).unwrap();
    assert!(jpeg(remote) == jpeg(&site.local()));
}

/// `reach` makes the address for a port, which may be a proxy's.
fn check_server(site: &Site, port: u16, reach: impl Fn(u16) -> Location) {
    batches_are_the_local_ones(site, &reach(port));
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
    batches_are_the_local_ones(&site, &site.local());
    batches_are_the_local_ones(&site, &site.local().with("mmap", "true"));
}

#[test]
fn the_tests_own_server() {
    let site = Site::new();
    let server = serve(site.root());
    check_server(&site, server.port, Location::http);
}

#[test]
fn nginx() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    check_server(&site, server.port, Location::http);
}

#[test]
fn moto() {
    let site = Site::new();
    let Some(server) = Server::moto(&site) else { return };
    check_server(&site, server.port, |port| Location::cloud("s3", port, Some(KEYS)));
}

#[test]
fn rclone() {
    let site = Site::new();
    let Some(server) = Server::rclone(&site) else { return };
    check_server(&site, server.port, |port| Location::cloud("s3", port, Some(KEYS)));
}

#[test]
fn by_the_log_of_nginx_an_epoch_transfers_its_level_and_little_more() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    assert!(site.manifest().records().len() >= 16);
    for level in (1..=site.manifest().levels()).map(Level::from) {
        for (world_size, most) in [(1, 1.05), (4, 1.15)] {
            for rank in 0..world_size {
                first_epoch(
                    Location::http(server.port).loader().level(level).rank(rank, world_size),
                );
            }
            let share = server.take_log().0 as f64 / site.level_bytes(level) as f64;
            assert!((1.0..=most).contains(&share), "{share} at level {level} on {world_size}");
        }
    }
}

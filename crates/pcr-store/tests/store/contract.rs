//! What every store must do, checked on each of them.

use std::fs;
use std::io::ErrorKind;

use pcr_store::{Cancel, Request};
use pcr_testkit::proxy::serve;
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::site::{Location, Site};

use crate::support::open;

fn ranges_are_the_files(site: &Site, remote: &Location) {
    let (store, file) = (open(remote).unwrap(), fs::read(site.record(1)).unwrap());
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

fn check(site: &Site, remote: &Location) {
    ranges_are_the_files(site, remote);
    let absent = Location { url: format!("{}-not", remote.url), ..remote.clone() };
    let error = open(&absent).err().unwrap();
    assert!(error.to_string().contains(&absent.url), "{error}");
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[test]
fn mapped_and_positioned_files() {
    let site = Site::new();
    check(&site, &site.local());
    check(&site, &site.local().with("mmap", "true"));
}

#[test]
fn the_tests_own_server() {
    let site = Site::new();
    let server = serve(site.root());
    check(&site, &Location::http(server.port));
}

/// This server only imitates the two, so it shows that the URLs and options reach their clients.
#[test]
fn google_and_azure_urls() {
    let site = Site::new();
    let server = serve(site.root());
    ranges_are_the_files(&site, &Location::cloud("gs", server.port, None));
    ranges_are_the_files(
        &site,
        &Location::cloud("az", server.port, None).with("account_name", "a"),
    );
}

#[test]
fn nginx() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    check(&site, &Location::http(server.port));
}

#[test]
fn moto() {
    let site = Site::new();
    let Some(server) = Server::moto(&site) else { return };
    check(&site, &Location::cloud("s3", server.port, Some(KEYS)));
    ranges_are_the_files(&site, &Location::cloud("s3", server.port, None));
}

#[test]
fn rclone() {
    let site = Site::new();
    let Some(server) = Server::rclone(&site) else { return };
    check(&site, &Location::cloud("s3", server.port, Some(KEYS)));
    let error = open(&Location::cloud("s3", server.port, Some((KEYS.0, "wrong")))).err().unwrap();
    assert!(error.to_string().contains("access was refused (403)"), "{error}");
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
}

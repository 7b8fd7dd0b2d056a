//! Faults of a server: those that pass are retried, and the others have a kind.

use std::error::Error as _;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::{fs, io};

use pcr_store::Error;
use pcr_testkit::proxy::{Fault, proxy, serve};
use pcr_testkit::site::{Location, Site};

use crate::support::{open, read_head};

#[track_caller]
fn assert_kind(error: &Error, kind: ErrorKind) {
    let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    assert_eq!((error.kind(), source.map(io::Error::kind)), (kind, Some(kind)), "{error}");
}

#[test]
fn each_fault_has_its_kind_and_its_released_variant() {
    let site = Site::new();
    let server = serve(site.root());
    for (fault, kind) in [
        (Fault::Status(401), ErrorKind::PermissionDenied),
        (Fault::Status(403), ErrorKind::PermissionDenied),
        (Fault::Status(404), ErrorKind::NotFound),
        (Fault::Silence, ErrorKind::TimedOut),
        (Fault::Status(408), ErrorKind::TimedOut),
        (Fault::Status(504), ErrorKind::TimedOut),
        (Fault::Status(429), ErrorKind::ResourceBusy),
        (Fault::Status(503), ErrorKind::ResourceBusy),
        (Fault::HangUp, ErrorKind::ConnectionAborted),
        (Fault::IgnoreRange, ErrorKind::Unsupported),
        (Fault::Status(416), ErrorKind::InvalidData),
        (Fault::Status(400), ErrorKind::Other),
    ] {
        let faulty = proxy(server.port, move |n| (n > 0).then_some(fault));
        let timeout = if kind == ErrorKind::TimedOut { "2" } else { "300" };
        let location = Location::http(faulty.port).with("retries", "0").with("timeout", timeout);
        let error = read_head(&*open(&location).unwrap()).unwrap_err();
        assert_kind(&error, kind);
        match fault {
            Fault::Status(404 | 416) => assert!(matches!(error, Error::Lost { url: _, cause: _ })),
            _ => assert!(matches!(error, Error::Remote { url: _, cause: _ })),
        }
    }
}

#[test]
fn a_dataset_that_cannot_be_opened_has_a_kind_too() {
    let site = Site::new();
    let server = serve(site.root());
    let refusing = proxy(server.port, |_| Some(Fault::Status(403)));
    // A port that is bound as a client's end of a connection takes no connections itself.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = client.local_addr().unwrap().port();
    for (location, kind) in [
        (Location::http(refusing.port), ErrorKind::PermissionDenied),
        (Location::http(closed).with("retries", "0"), ErrorKind::NotConnected),
        (Location::cloud("ftp", server.port, None), ErrorKind::InvalidInput),
    ] {
        assert_kind(&open(&location).err().unwrap(), kind);
    }
}

#[test]
fn a_body_that_is_always_cut_still_arrives_once() {
    let site = Site::new();
    let server = serve(site.root());
    // A request gets further each time, so it never uses up its one retry.
    let faulty = proxy(server.port, |n| (1..8).contains(&n).then_some(Fault::Cut));
    let store = open(&Location::http(faulty.port).with("retries", "1")).unwrap();
    let head = read_head(&*store).unwrap();
    assert!(fs::read(site.record(0)).unwrap().starts_with(&head));
    let stats = store.stats();
    assert_eq!((stats.retries, stats.bytes_read), (7, store.manifest().records()[0].head_end()));
}

#[test]
fn bad_urls_and_options_are_refused_without_showing_secrets() {
    let site = Site::new();
    let server = serve(site.root());
    let good = Location::http(server.port);
    let at = |url: String| Location { url, options: vec![] };
    let with_secrets =
        |url: &str| at(format!("{}?token=secret", url.replace("://", "://me:secret@")));
    let head = read_head(&*open(&with_secrets(&good.url)).unwrap()).unwrap();
    assert!(fs::read(site.record(0)).unwrap().starts_with(&head));
    let broken = proxy(server.port, |_| Some(Fault::HangUp));
    let rude = proxy(server.port, |_| Some(Fault::Status(400)));
    for (remote, words) in [
        (with_secrets(&format!("{}-not", good.url)), "not a dataset"),
        (with_secrets(&Location::http(broken.port).url).with("retries", "0"), "after 0 retries"),
        (with_secrets(&Location::http(rude.port).url), "400"),
        (at(good.url.replace("http", "ftp")), "give a folder, or an http"),
        (at("http://".into()), "not a usable URL"),
        (good.clone().with("colour", "secret"), "no option \"colour\""),
        (good.clone().with("timeout", "-1"), "timeout is \"-1\""),
    ] {
        let error = open(&remote).err().unwrap();
        let shown = format!("{error} {error:?} {:?}", error.source());
        assert!(error.to_string().contains(words) && !shown.contains("secret"), "{shown}");
    }
}

//! How long a failing server is waited for.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use pcr_store::objects::Objects;
use pcr_store::{Cancel, Error, Options};
use pcr_testkit::http::{Listener, Reply};
use pcr_testkit::proxy::{Fault, proxy, serve};
use pcr_testkit::site::{Location, Site};
use pcr_testkit::wait_until;

use crate::support::{open, read_head};

type Change = fn(Reply) -> Reply;

/// Serves the site, but passes the reply to its request number `n` through `change`.
fn changing(site: &Site, n: u64, change: Change) -> Listener {
    let (root, count) = (site.root().to_owned(), AtomicU64::new(0));
    Listener::replying(move |request| {
        let reply = Reply::file(request, &root.join(&request.path()[1..]));
        if count.fetch_add(1, SeqCst) == n { change(reply) } else { reply }
    })
}

#[test]
fn every_server_error_is_retried() {
    let site = Site::new();
    let server = serve(site.root());
    for status in [500, 501, 507, 520, 522, 599] {
        let faulty = proxy(server.port, move |n| (n % 2 == 0).then_some(Fault::Status(status)));
        let store = open(&Location::http(faulty.port)).unwrap();
        assert!(fs::read(site.record(0)).unwrap().starts_with(&read_head(&*store).unwrap()));
        assert_eq!(store.stats().retries, 2);
    }
}

#[test]
fn an_outage_is_waited_for_until_max_outage() {
    let site = Site::new();
    let server = serve(site.root());
    let faulty = proxy(server.port, |n| (n > 0).then_some(Fault::Status(522)));
    let store = open(&Location::http(faulty.port).with("max_outage", "1")).unwrap();
    let (start, error) = (Instant::now(), read_head(&*store).unwrap_err());
    assert!(start.elapsed() >= Duration::from_secs(1) && error.kind() == ErrorKind::ResourceBusy);
    for words in ["answered 522, still after", "max_outage"] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_wait_that_the_server_asks_for_is_kept() {
    let site = Site::new();
    let asking: [(u64, Change); 3] = [
        (1, |_| Reply::new(503).header("Retry-After", "1")),
        (1, |_| Reply::new(429).header("RateLimit", "\"resolvers\";r=0;t=1")),
        // The last request of a quota succeeds, and the next one waits.
        (0, |reply| reply.header("RateLimit", "\"resolvers\";r=0;t=1")),
    ];
    thread::scope(|scope| {
        for (n, change) in asking {
            let server = changing(&site, n, change);
            scope.spawn(move || {
                let start = Instant::now();
                read_head(&*open(&Location::http(server.port)).unwrap()).unwrap();
                assert!(start.elapsed() >= Duration::from_secs(1));
                assert_eq!(server.take_requests().len() as u64, 2 + n);
            });
        }
    });
}

#[test]
fn a_wait_past_max_outage_is_an_error_at_once() {
    let server = Listener::replying(|_| Reply::new(429).header("Retry-After", "7200"));
    let error = open(&Location::http(server.port)).err().unwrap();
    assert!(error.to_string().contains("asks for a wait of 2h"), "{error}");
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn a_trickle_is_silence() {
    let site = Site::new();
    let server = serve(site.root());
    let through = |proxy: &Listener| {
        open(&Location::http(proxy.port).with("timeout", "1").with("retries", "1")).unwrap()
    };
    let once = proxy(server.port, |n| (n == 1).then_some(Fault::Trickle));
    assert!(fs::read(site.record(0)).unwrap().starts_with(&read_head(&*through(&once)).unwrap()));
    let always = proxy(server.port, |n| (n > 0).then_some(Fault::Trickle));
    let error = read_head(&*through(&always)).unwrap_err();
    assert!(
        error.kind() == ErrorKind::TimedOut && error.to_string().contains("trickle"),
        "{error}"
    );
}

#[test]
fn a_server_that_never_took_a_connection_is_not_waited_for() {
    // A port that is bound as a client's end of a connection takes no connections itself.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let error = open(&Location::http(client.local_addr().unwrap().port())).err().unwrap();
    assert!(error.to_string().contains("after 3 retries"), "{error}");
}

#[test]
fn a_server_that_restarts_is_waited_for() {
    let (cancel, first) = (Cancel::default(), Listener::replying(|_| Reply::new(200)));
    let site = Objects::open(&first.url(), &Options::default()).unwrap();
    site.get("file", &cancel).unwrap();
    drop(first);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| site.get("file", &cancel));
        wait_until("a fourth retry", || site.stats().retries > 3 || waiting.is_finished());
        cancel.set();
        assert!(matches!(waiting.join().unwrap(), Err(Error::Cancelled)));
    });
}

#[test]
fn opening_can_be_cancelled() {
    let server = Listener::replying(|_| Reply::new(503).header("Retry-After", "500"));
    let (url, cancel) = (Location::http(server.port).url, Cancel::default());
    thread::scope(|scope| {
        let waiting =
            scope.spawn(|| pcr_store::open_cancellable(url, &Options::default(), &cancel));
        wait_until("a request", || !server.take_requests().is_empty());
        cancel.set();
        assert!(matches!(waiting.join().unwrap(), Err(Error::Cancelled)));
    });
}

//! Listing, reading and writing objects, on real S3 servers and through faults.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::time::Duration;
use std::{fs, thread};

use pcr_store::objects::{Objects, Put};
use pcr_store::{Bytes, Cancel, Options};
use pcr_testkit::http::{Listener, Reply};
use pcr_testkit::proxy::{Fault, one_in_ten_writes, proxy, serve};
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::site::Location;

const NAMES: [&str; 6] =
    ["a b/100%.jpg", "a b/c+d#1?.jpg", "a b/deep/été.jpg", "a%20b/x%2Fy", "empty", "top"];

fn objects(location: &Location) -> Objects {
    Objects::open(&location.url, &Options::from_iter(location.options.clone())).unwrap()
}

fn s3(port: u16) -> Objects {
    objects(&Location::cloud("s3", port, Some(KEYS)))
}

fn content(name: &str) -> Bytes {
    if name == "empty" { Bytes::new() } else { name.repeat(9000).into() }
}

fn round_trip(port: u16) {
    let (faulty, cancel) = (proxy(port, one_in_ten_writes), &Cancel::default());
    let bucket = s3(faulty.port);
    assert_eq!(bucket.list("", cancel).unwrap(), []);
    for name in NAMES {
        bucket.put(name, content(name), cancel).unwrap();
    }
    let listed = bucket.list("", cancel).unwrap();
    assert!(listed.iter().map(|object| &object.name).eq(NAMES), "{listed:?}");
    for object in &listed {
        let (name, bytes) = (&object.name, content(&object.name));
        assert_eq!(object.size, bytes.len() as u64);
        assert!(bucket.get(name, cancel).unwrap().unwrap().0 == bytes);
        // An object's URL leads back to it.
        let remote = Location::cloud("s3", port, Some(KEYS));
        let alone = objects(&Location { url: bucket.url_of(name), ..remote });
        let head = alone.head("", cancel).unwrap().expect(name);
        assert!(head.size == object.size && head.etag == object.etag && head.etag.is_some());
    }
    let level = bucket.list_folder("a b", cancel).unwrap();
    assert!(level.objects.iter().map(|object| &object.name).eq(&NAMES[..2]), "{level:?}");
    assert_eq!(level.folders, ["a b/deep"]);
    assert_eq!(bucket.list("a", cancel).unwrap(), []);

    assert_eq!(bucket.get_range("top", 4..9, cancel).unwrap(), "optop");
    let past = bucket.get_range("top", 26_999..27_001, cancel).unwrap_err();
    assert_eq!(past.kind(), ErrorKind::InvalidData, "{past}");
    for _ in 0..2 {
        bucket.delete("top", cancel).unwrap();
    }
    assert!(bucket.head("top", cancel).unwrap().is_none());
    assert!(bucket.get("top", cancel).unwrap().is_none());
    assert_eq!(bucket.get_range("top", 0..1, cancel).unwrap_err().kind(), ErrorKind::NotFound);
    assert!(bucket.stats().retries >= 3);
}

fn conditional_writes(port: u16) {
    let (bucket, cancel) = (s3(port), &Cancel::default());
    let put = |bucket: &Objects, text: &'static str, expected| {
        bucket.put_if("manifest", text.into(), expected, cancel).unwrap()
    };
    let losing = |fault| proxy(port, move |n| (n == 0).then_some(fault));
    let Put::Written(first) = put(&s3(losing(Fault::HangUpAfter).port), "1", None) else {
        panic!()
    };
    assert_eq!(put(&bucket, "1", None), Put::Conflict);
    assert_eq!(put(&s3(losing(Fault::HangUpAfter).port), "other", None), Put::Conflict);
    let Put::Written(second) = put(&s3(losing(Fault::StatusAfter(503)).port), "2", Some(&first))
    else {
        panic!()
    };
    assert_eq!(put(&bucket, "3", Some(&first)), Put::Conflict);
    assert_eq!(put(&s3(losing(Fault::Status(501)).port), "3", Some(&second)), Put::Unsupported);
    assert_eq!(bucket.get("manifest", cancel).unwrap(), Some(("2".into(), second.clone())));
    bucket.delete("manifest", cancel).unwrap();
    assert_eq!(put(&bucket, "3", Some(&second)), Put::Conflict);
}

#[test]
fn moto() {
    let Some(server) = Server::moto_empty() else { return };
    round_trip(server.port);
    conditional_writes(server.port);
    let remote = Location::cloud("s3", server.port, Some(KEYS));
    let absent = objects(&Location { url: "s3://absent/set.pcr".into(), ..remote });
    let error = absent.list("", &Cancel::default()).unwrap_err();
    assert!(error.to_string().contains("NoSuchBucket") && error.kind() == ErrorKind::NotFound);
}

#[test]
fn rclone() {
    let root = tempfile::tempdir().unwrap();
    let Some(server) = Server::rclone_writable(root.path()) else { return };
    round_trip(server.port);
    assert!(
        fs::read(root.path().join("bucket/set.pcr").join(NAMES[1])).unwrap() == content(NAMES[1])
    );
}

#[test]
fn a_listing_has_every_page_and_no_folder_markers() {
    let server = Listener::replying(|request| {
        let entry = |key, size| {
            format!(
                "<Contents><Key>set.pcr/{key}</Key><Size>{size}</Size>\
                 <LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
            )
        };
        let next = "<NextContinuationToken>more</NextContinuationToken>";
        let entries = match request.mentions("continuation-token=more") {
            false => entry("", 0) + &entry("cats/", 0) + next,
            true => entry("cats/1.jpg", 5),
        };
        Reply::new(200).body(format!("<ListBucketResult>{entries}</ListBucketResult>"))
    });
    let listed = s3(server.port).list("", &Cancel::default()).unwrap();
    assert!(listed.iter().map(|object| (&*object.name, object.size)).eq([("cats/1.jpg", 5)]));
}

#[test]
fn a_web_server_can_be_read_but_not_listed_or_written() {
    let (root, cancel) = (tempfile::tempdir().unwrap(), &Cancel::default());
    fs::write(root.path().join("a #1%.tar"), "abcdef").unwrap();
    fs::write(root.path().join("empty"), "").unwrap();
    let server = serve(root.path());
    let site = objects(&Location { url: server.url(), options: vec![] });
    let size = |name| site.head(name, cancel).unwrap().map(|object| object.size);
    assert_eq!([size("a #1%.tar"), size("empty"), size("none")], [Some(6), Some(0), None]);
    assert_eq!(site.get_range("a #1%.tar", 2..4, cancel).unwrap(), "cd");
    let alone = objects(&Location { url: site.url_of("a #1%.tar"), options: vec![] });
    assert_eq!(alone.get("", cancel).unwrap().unwrap().0, "abcdef");
    assert_eq!(site.list("", cancel).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(site.check_writable().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(site.put("x", Bytes::new(), cancel).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_refusal_to_write_names_its_cause() {
    let body = "<Error><Code>AccessDenied</Code><Message>no s3:PutObject for you</Message></Error>";
    let server = Listener::replying(move |_| Reply::new(403).body(body));
    let error = s3(server.port).put("x", "y".into(), &Cancel::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
    for words in ["s3://bucket/set.pcr/x", "AccessDenied: no s3:PutObject", "allowed to write"] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn an_upload_may_take_longer_than_the_timeout_unless_it_stands_still() {
    const LEN: usize = 20 << 20;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = Location::cloud("s3", listener.local_addr().unwrap().port(), None);
    let bucket = objects(&remote.with("timeout", "0.3").with("retries", "0"));
    let server = thread::spawn(move || {
        let mut client = listener.accept().unwrap().0;
        // What this leaves unread is as long as the request's head.
        for _ in 0..20 {
            thread::sleep(Duration::from_millis(60));
            client.read_exact(&mut vec![0; LEN / 20]).unwrap();
        }
        let answer =
            "HTTP/1.1 200 OK\r\nETag: \"1\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
        client.write_all(answer.as_bytes()).unwrap();
        (client, listener.accept().unwrap())
    });
    bucket.put("slow", vec![0; LEN].into(), &Cancel::default()).unwrap();
    let error = bucket.put("unheard", vec![0; 1000].into(), &Cancel::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut, "{error}");
    server.join().unwrap();
}

#[test]
fn a_repository_on_the_hub_is_listed_page_by_page() {
    let hub = Listener::replying(|request| match request.target() {
        "/api/datasets/me/set/tree/v1/data?recursive=true" => {
            Reply::new(200).header("Link", "</more?cursor=a,b>; rel=\"next\"").body(
                r#"[{"type": "directory", "path": "data/b"},
                    {"type": "file", "path": "data/b/2.tar", "size": 2, "oid": "f2"}]"#,
            )
        }
        "/more?cursor=a,b" => {
            Reply::new(200).body(r#"[{"type": "file", "path": "data/a", "size": 1, "oid": "f1"}]"#)
        }
        _ => Reply::new(404).header("X-Error-Code", "EntryNotFound"),
    });
    let remote = Location { url: "hf://datasets/me/set@v1/data".into(), options: vec![] };
    let folder = objects(&remote.with("endpoint", &hub.url()).with("token", "dummy"));
    let listed = folder.list("", &Cancel::default()).unwrap();
    let facts = listed.iter().map(|object| (&*object.name, object.size, object.etag.as_deref()));
    assert!(facts.eq([("a", 1, Some("f1")), ("b/2.tar", 2, Some("f2"))]), "{listed:?}");
    assert_eq!(folder.list("none", &Cancel::default()).unwrap(), []);
    assert!(hub.take_requests().iter().all(|r| r.header("authorization") == "Bearer dummy"));
}

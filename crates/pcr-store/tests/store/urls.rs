//! What a URL and its options turn into on the wire, and who gets to see its secrets.

use std::fs;
use std::io::ErrorKind;

use pcr_testkit::http::{Listener, Reply, Request};
use pcr_testkit::proxy::serve;
use pcr_testkit::servers::KEYS;
use pcr_testkit::site::{Location, Site};

use crate::support::{open, read_head};

/// Serves the site's dataset at every path.
fn anywhere(site: &Site, change: fn(&Request, Reply) -> Reply) -> Listener {
    let folder = site.dataset();
    Listener::replying(move |request| {
        let file = folder.join(request.path().rsplit('/').next().unwrap());
        change(request, Reply::file(request, &file))
    })
}

fn check_head(site: &Site, remote: &Location) {
    let head = read_head(&*open(remote).unwrap()).unwrap();
    assert!(fs::read(site.record(0)).unwrap().starts_with(&head));
}

#[test]
fn paths_arrive_as_they_were_meant() {
    let site = Site::new();
    let server = anywhere(&site, |_, reply| reply);
    let web = format!("{}/refs%2Fpr%2F1/a%23b%20c/", server.url());
    for (url, folder) in [
        (&*web, "/refs%2Fpr%2F1/a%23b%20c"),
        ("s3://b/run#2/set.pcr", "/b/run%232/set.pcr"),
        ("S3://b/why? a+b/100%/", "/b/why%3F%20a%2Bb/100%25"),
        ("s3://b/day=1%2F2/a%20b", "/b/day%3D1%252F2/a%20b"),
        ("s3://b/set.pcr?token=secret", "/b/set.pcr"),
        ("hf://datasets/me/set", "/datasets/me/set/resolve/main"),
        ("hf://datasets/me/set/a@b/#1", "/datasets/me/set/resolve/main/a@b/%231"),
        ("hf://datasets/me/set@v1.0/train", "/datasets/me/set/resolve/v1.0/train"),
        ("hf://datasets/me/set@refs/pr/7/train", "/datasets/me/set/resolve/refs%2Fpr%2F7/train"),
        ("hf://datasets/me/set@dev%2Fx", "/datasets/me/set/resolve/dev%2Fx"),
    ] {
        let mut remote = Location { url: url.into(), options: vec![] }.with("anonymous", "true");
        if url != web {
            remote = remote.with("endpoint", &server.url());
        }
        assert!(!open(&remote).unwrap().location().contains("secret"));
        assert_eq!(server.take_requests()[0].target(), format!("{folder}/manifest.pcr"));
    }
    for url in ["hf://me/set", "hf://models/me/set", "hf://datasets/me", "hf://datasets/me/set@"] {
        let remote = Location { url: url.into(), ..Location::cloud("hf", server.port, None) };
        let error = open(&remote).err().unwrap();
        assert!(error.to_string().contains("give hf://datasets/OWNER/NAME"), "{error}");
    }
}

#[test]
fn answers_may_be_chunked() {
    let site = Site::new();
    let server = anywhere(&site, |_, reply| reply.chunked());
    check_head(&site, &Location::http(server.port));
    check_head(&site, &Location::cloud("s3", server.port, Some(KEYS)));
}

#[test]
fn no_secret_follows_a_redirect_to_another_host() {
    let site = Site::new();
    let other = serve(site.root());
    let target = format!("{}/bucket/set.pcr", other.url());
    let first = Listener::replying(move |request| {
        let name = request.path().rsplit('/').next().unwrap().to_owned();
        match request.path().starts_with("/moved") {
            false => Reply::new(307).header("Location", &format!("/moved/{name}")),
            true => Reply::new(302).header("Location", &format!("{target}/{name}")),
        }
    });
    let web = Location::http(first.port);
    let s3 = Location::cloud("s3", first.port, Some(KEYS));
    let azure = Location { url: "az://bucket/set.pcr".into(), options: vec![] };
    let azure = azure.with("endpoint", &first.url()).with("account_name", "a");
    let login = web.url.replace("://", "://me:p%40ss@") + "?key=secret";
    for (remote, header, value) in [
        (web.clone().with("token", "secret\n"), "authorization", "Bearer secret"),
        (Location { url: login, options: vec![] }, "authorization", "Basic bWU6cEBzcw=="),
        (s3.with("session_token", "secret"), "x-amz-security-token", "secret"),
        (azure.with("sas_token", "sv=1&sig=secret"), "referer", ""),
    ] {
        check_head(&site, &remote);
        let (at_first, at_other) = (first.take_requests(), other.take_requests());
        assert!(at_first[0].mentions("secret") && at_first.len() == 4 && at_other.len() == 2);
        assert!(at_first.iter().all(|request| request.header(header) == value), "{at_first:?}");
        for words in ["secret", "authorization", "referer"] {
            assert!(!at_other.iter().any(|request| request.mentions(words)), "{at_other:?}");
        }
    }
}

#[test]
fn a_refusal_says_why_without_echoing_a_secret() {
    let server = Listener::replying(|request| {
        let echo = format!("{} {}", request.target(), request.header("authorization"));
        Reply::new(403).body(match request.path().split('/').nth(1).unwrap() {
            "xml" => {
                format!("<Error><Code>Denied</Code><Message>too late {echo}</Message></Error>")
            }
            "json" => format!(r#"{{"error": "too late {echo}"}}"#),
            _ => format!("<html><head><title>No</title></head>\n<p>too\n late\x1b</p> {echo}"),
        })
    });
    for form in ["xml", "json", "page"] {
        let url = format!("{}/{form}?key=secret-1", server.url());
        let remote = Location { url, options: vec![] }.with("token", "secret-2");
        let error = open(&remote).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        let shown = error.to_string();
        assert!(shown.contains("too late /") && !shown.contains("secret"), "{shown}");
    }
}

#[test]
fn a_bucket_in_another_region_is_found_once() {
    let site = Site::new();
    let by_header = anywhere(&site, |request, reply| match request.mentions("/eu-west-3/s3/") {
        true => reply,
        false => Reply::new(301).header("x-amz-bucket-region", "eu-west-3"),
    });
    let by_body = anywhere(&site, |request, reply| match request.mentions("/eu-west-3/s3/") {
        true => reply,
        false => Reply::new(400).body(
            "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-3</Region></Error>",
        ),
    });
    for server in [by_header, by_body] {
        let remote = Location::cloud("s3", server.port, Some(KEYS));
        check_head(&site, &remote.with("retries", "0"));
        assert_eq!(server.take_requests().len(), 3);
    }
}

#[test]
fn an_unknown_option_is_an_error_on_every_store() {
    let site = Site::new();
    let server = serve(site.root());
    let clouds = ["s3", "gs", "az", "hf"].map(|scheme| Location::cloud(scheme, server.port, None));
    for location in clouds.into_iter().chain([site.local(), Location::http(server.port)]) {
        let error = open(&location.with("time_out", "5")).err().unwrap();
        assert!(error.to_string().contains("no option \"time_out\""), "{error}");
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    open(&site.local().with("endpoint", "unused").with("AWS_REGION", "x")).unwrap();
    let no_scheme = Location::cloud("s3", server.port, None).with("endpoint", &server.url()[7..]);
    assert_eq!(open(&no_scheme).err().unwrap().kind(), ErrorKind::InvalidInput);
}

//! Each command gives for a URL what it gives for a local folder.

use std::fs;

use pcr_testkit::proxy::serve;
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::site::{Location, SAMPLES, Site};
use pcr_testkit::{file_paths, output};

use crate::support::{Run, json};

fn commands_work(site: &Site, remote: &Location) {
    assert_eq!(json(&mut remote.command("info")), json(&mut site.local().command("info")));
    assert_eq!(output(&mut remote.command("verify")), output(&mut site.local().command("verify")));
    let extract = |at: &Location| {
        let folder = tempfile::tempdir().unwrap();
        output(at.command("extract").args(["--level", "standard", "-o"]).arg(folder.path()));
        file_paths(folder.path()).iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>()
    };
    let extracted = extract(remote);
    // The one more file lists the labels, which are not class folders here.
    assert_eq!(extracted.len() as u64, SAMPLES + 1);
    assert!(extracted == extract(&site.local()));

    let absent = Location { url: format!("{}-not", remote.url), ..remote.clone() };
    let ran = absent.command("info").output().unwrap();
    assert!(
        !ran.status.success() && String::from_utf8_lossy(&ran.stderr).contains(&absent.url),
        "{ran:?}"
    );
}

#[test]
fn mapped_and_positioned_files() {
    let site = Site::new();
    commands_work(&site, &site.local());
    commands_work(&site, &site.local().with("mmap", "true"));
}

#[test]
fn the_tests_own_server() {
    let site = Site::new();
    let server = serve(site.root());
    commands_work(&site, &Location::http(server.port));
}

#[test]
fn nginx() {
    let site = Site::new();
    let Some(server) = Server::nginx(&site) else { return };
    commands_work(&site, &Location::http(server.port));
}

#[test]
fn moto() {
    let site = Site::new();
    let Some(server) = Server::moto(&site) else { return };
    commands_work(&site, &Location::cloud("s3", server.port, Some(KEYS)));

    let mut from_environment =
        Location { url: Location::cloud("s3", 0, None).url, options: vec![] }.command("info");
    from_environment
        .env_clear()
        .env("HOME", site.root())
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", server.port));
    from_environment.env("AWS_ACCESS_KEY_ID", KEYS.0).env("AWS_SECRET_ACCESS_KEY", KEYS.1);
    assert_eq!(json(&mut from_environment)["samples"], SAMPLES);
}

#[test]
fn rclone() {
    let site = Site::new();
    let Some(server) = Server::rclone(&site) else { return };
    commands_work(&site, &Location::cloud("s3", server.port, Some(KEYS)));
}

#[test]
fn verify_finds_a_changed_object() {
    let site = Site::new();
    let server = serve(site.root());
    for bytes in site.damaged_copies(3) {
        site.replace_record(3, &bytes);
        let verify = Location::http(server.port).command("verify").output().unwrap();
        assert!(String::from_utf8_lossy(&verify.stderr).contains("1 of "), "{verify:?}");
    }
}

#[test]
fn bench_names_the_limit_and_warns_of_small_reads() {
    let site = Site::new();
    let server = serve(site.root());
    let bench = |remote: Location, args: &str| {
        let mut command = remote.command("bench");
        command.args(["--epochs=1", "--size=16", "--level=1"]).args(args.split(' '));
        command
    };
    let slow = json(&mut bench(
        Location::http(server.port),
        &format!("--bandwidth={}", site.level_bytes(1.into())),
    ));
    assert_eq!((&slow["limit"], &slow["order"]), (&"storage".into(), &"streaming".into()));
    assert_eq!(json(&mut bench(site.local(), "--threads=1"))["limit"], "decoding");
    for (args, warnings) in [("--order=global", 1), ("--order=global --cache-size=1GB", 0)] {
        let ran = bench(Location::http(server.port), args).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stderr).matches("small reads").count(), warnings);
    }
}

//! Sources in a bucket pack to the bytes that their copies on the disk do.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use pcr_testkit::http::{Listener, Reply};
use pcr_testkit::proxy::{self, Fault};
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::site::Location;
use pcr_testkit::{Scratch, files, jpeg, output, wait_until};

use crate::support::json;

const SHARDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../pcr-pack/tests/data/shards");

/// The folder `bucket` is served, so `@` in a line stands for `s3://bucket`, or else for that folder.
fn pcr(scratch: &Scratch, port: Option<u16>, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
    let line = line.replace('@', if port.is_some() { "s3://bucket" } else { "served/bucket" });
    command.args(line.split(' ')).current_dir(scratch.path("")).env("HOME", scratch.path(""));
    let options = port.into_iter().flat_map(|port| Location::cloud("s3", port, Some(KEYS)).options);
    command.args(options.map(|(key, value)| format!("--storage-option={key}={value}")));
    command
}

fn packed(scratch: &Scratch, port: Option<u16>, source: &str) -> BTreeMap<String, Vec<u8>> {
    let _ = fs::remove_dir_all(scratch.path("out"));
    output(&mut pcr(scratch, port, &format!("pack {source} -o out --threads 1")));
    files(&scratch.path("out"))
}

/// A bucket with 40 images in `flat`, and a table of them.
fn served() -> Scratch {
    let scratch = Scratch::new();
    (0..40).for_each(|n| scratch.put(&format!("served/bucket/flat/{n}.jpg"), jpeg(n, 24)));
    let rows: String = (0..40).map(|n| format!("{n}.jpg,{}\n", ["cat", "dog"][n % 2])).collect();
    scratch.put("served/bucket/lists/a.csv", format!("image,label\n{rows}"));
    scratch
}

#[test]
fn every_kind_of_source() {
    let scratch = served();
    let put = |name: &str, bytes: &[u8]| scratch.put(&format!("served/bucket/{name}"), bytes);
    files(SHARDS.as_ref()).iter().for_each(|(name, bytes)| put(&format!("shards/{name}"), bytes));
    for (n, name) in (0..).zip(["train/cat/a b#%20+é.jpg", "train/dog/in/a.jpg", "val/cat/a.jpg"])
    {
        put(&format!("pets/{name}"), &jpeg(n, 16));
    }
    put("yolo/images/a.jpg", &jpeg(0, 16));
    put("yolo/labels/a.txt", b"0 .5 .5 .5 .5");
    put("yolo/data.yaml", b"train: images\nnames: [ash]");
    put("lists/coco.json", br#"{"images": [{"id": 1, "file_name": "3.jpg"}], "annotations": []}"#);
    let mut tar = Command::new("tar");
    output(tar.args(["cf", "pets.tar", "pets"]).current_dir(scratch.path("served/bucket")));
    let Some(server) = Server::rclone_writable(&scratch.path("served")) else { return };
    for source in [
        "@/pets/",
        "@/pets.tar",
        "@/lists/a.csv --root @/flat",
        "served/bucket/lists/a.csv --root @/flat",
        "@/lists/coco.json --root @/flat",
        "@/yolo",
        "@/yolo/data.yaml",
        "@/shards/hub",
        "@/shards/pets.{zip,tfrecord} --prefix-keys --no-labels",
        "@/shards/web.tar.gz",
    ] {
        let local = packed(&scratch, None, source);
        assert!(packed(&scratch, Some(server.port), source) == local, "{source}");
    }
    output(&mut pcr(&scratch, Some(server.port), "verify out --against @/shards/web.tar.gz"));
    let flaky = proxy::proxy(server.port, proxy::one_in_ten_writes);
    assert!(packed(&scratch, Some(flaky.port), "@/flat") == packed(&scratch, None, "@/flat"));

    for (source, words) in [
        ("@/absent", "s3://bucket/absent: there is no such object"),
        ("@/lists/a.csv", "s3://bucket/flat"),
    ] {
        let ran = pcr(&scratch, Some(server.port), &format!("pack {source} -o none")).output();
        let message = String::from_utf8(ran.unwrap().stderr).unwrap();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn reads_overlap_and_failures_are_never_missing_files() {
    const PACK: &str = "pack @/lists/a.csv --root @/flat --record-size 4KiB --threads 1 -o";
    let scratch = served();
    let Some(server) = Server::rclone_writable(&scratch.path("served")) else { return };
    output(&mut pcr(&scratch, None, &format!("{PACK} local")));
    let local = files(&scratch.path("local"));

    // Requests from the 40th on are held, and several arrive although there is one worker.
    let held = Arc::new(AtomicU64::new(0));
    let count = held.clone();
    let stalling = proxy::proxy(server.port, move |request| {
        (request >= 40).then_some(Fault::Silence).inspect(|_| _ = count.fetch_add(1, SeqCst))
    });
    let mut run = pcr(&scratch, Some(stalling.port), &format!("{PACK} out"));
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let journal = || fs::metadata(scratch.path("out/.pcr-journal")).is_ok_and(|m| m.len() > 0);
    wait_until("requests to be held", || held.load(SeqCst) > 3 && journal());
    run.kill().unwrap();
    run.wait().unwrap();
    let resumed = json(&mut pcr(&scratch, Some(server.port), &format!("{PACK} out")));
    assert!(resumed["kept"].as_u64().unwrap() > 0 && files(&scratch.path("out")) == local);

    for failing in 0..8 {
        let once = proxy::proxy(server.port, move |n| (n == failing).then_some(Fault::Status(500)));
        let line = format!("{PACK} {failing} --on-error skip --storage-option retries=0");
        let ran = pcr(&scratch, Some(once.port), &line).output().unwrap();
        let message = String::from_utf8(ran.stderr).unwrap();
        assert!(!ran.status.success() && message.contains("500"), "{failing}: {message}");
    }
}

#[test]
fn shards_on_a_web_server_and_one_that_is_replaced() {
    let scratch = served();
    for n in 0..2 {
        let mut tar = Command::new("tar");
        tar.args(["cf", &format!("../{n}.tar"), &format!("{n}.jpg")]);
        output(tar.current_dir(scratch.path("served/bucket/flat")));
    }
    let (root, version) = (scratch.path("served/bucket"), Arc::new(AtomicU64::new(0)));
    let seen = version.clone();
    let server = Listener::replying(move |request| {
        let path = root.join(&request.path()[1..]);
        if request.header("range") != "bytes=0-0" || seen.load(SeqCst) == 0 || !path.exists() {
            return Reply::file(request, &path);
        }
        // The first byte is asked for to learn the size and the ETag.
        let tag = format!("\"{}\"", seen.fetch_add(1, SeqCst));
        let range = format!("bytes 0-0/{}", fs::metadata(path).unwrap().len());
        Reply::new(206).header("ETag", &tag).header("Content-Range", &range).body([0])
    });
    let source = format!("http://127.0.0.1:{}/{{0..1}}.tar", server.port);
    assert!(packed(&scratch, None, &source) == packed(&scratch, None, "@/{0..1}.tar"));
    version.store(1, SeqCst);
    let ran = pcr(&scratch, None, &format!("pack {source} -o changed")).output().unwrap();
    assert!(String::from_utf8(ran.stderr).unwrap().contains("it changed during the run"));
    assert!(!scratch.path("changed/manifest.pcr").exists());
}

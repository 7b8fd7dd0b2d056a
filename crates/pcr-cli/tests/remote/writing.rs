//! Packing and copying to buckets, compared with the same on a local disk.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use pcr_pack::source::{Data, Input, Label};
use pcr_pack::{Error, Packer};
use pcr_store::objects::Objects;
use pcr_store::{Cancel, Options};
use pcr_testkit::proxy::{self, Fault};
use pcr_testkit::servers::{KEYS, Server};
use pcr_testkit::{Scratch, files, jpeg, output, wait_until};

use crate::support::json;

const PACK: &str = "pack src --record-size 4KiB -o";

fn options(port: u16) -> [(&'static str, String); 4] {
    [
        ("endpoint", format!("http://127.0.0.1:{port}")),
        ("access_key_id", KEYS.0.into()),
        ("secret_access_key", KEYS.1.into()),
        ("region", "us-east-1".into()),
    ]
}

pub fn pcr(scratch: &Scratch, port: u16, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
    command.args(line.split(' ')).current_dir(scratch.path("")).env("HOME", scratch.path(""));
    command.args(options(port).map(|(key, value)| format!("--storage-option={key}={value}")));
    command
}

#[track_caller]
fn failure(command: &mut Command) -> String {
    let result = command.output().unwrap();
    assert_eq!(result.status.code(), Some(1));
    String::from_utf8(result.stderr).unwrap()
}

/// Every object under a prefix of the bucket.
pub fn objects(port: u16, prefix: &str) -> BTreeMap<String, Vec<u8>> {
    let objects =
        Objects::open(&format!("s3://bucket/{prefix}"), &Options::from_iter(options(port)));
    let (objects, cancel) = (objects.unwrap(), Cancel::default());
    let names = objects.list("", &cancel).unwrap().into_iter().map(|object| object.name);
    names
        .map(|name| (name.clone(), objects.get(&name, &cancel).unwrap().unwrap().0.into()))
        .collect()
}

pub fn rclone(scratch: &Scratch) -> Option<Server> {
    fs::create_dir_all(scratch.path("served/bucket")).unwrap();
    Server::rclone_writable(&scratch.path("served"))
}

/// Runs `line` until it has sent `requests` requests, and kills it. False if it needed no more.
pub fn kill_after(scratch: &Scratch, port: u16, line: &str, requests: u64) -> bool {
    let is_stuck = Arc::new(AtomicBool::new(false));
    let stuck = is_stuck.clone();
    let proxy = proxy::proxy(port, move |request| {
        (request >= requests).then_some(Fault::Silence).inspect(|_| stuck.store(true, SeqCst))
    });
    let mut run =
        pcr(scratch, proxy.port, line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the run to stop", || is_stuck.load(SeqCst) || run.try_wait().unwrap().is_some());
    run.kill().unwrap();
    run.wait().unwrap();
    is_stuck.load(SeqCst)
}

fn writes_what_a_disk_gets(scratch: &Scratch, port: u16) {
    output(&mut pcr(scratch, port, &format!("{PACK} local")));
    let local = files(&scratch.path("local"));
    assert!(local.len() > 4);

    let flaky = proxy::proxy(port, proxy::one_in_ten_writes);
    output(&mut pcr(scratch, flaky.port, &format!("{PACK} s3://bucket/flaky")));
    assert!(objects(port, "flaky") == local);
    assert!(
        failure(&mut pcr(scratch, port, &format!("{PACK} s3://bucket/flaky")))
            .contains("--overwrite")
    );

    let mut kept = 0;
    for requests in (2..).step_by(7) {
        let name = format!("killed-{requests}");
        let line = format!("{PACK} s3://bucket/{name}");
        if !kill_after(scratch, port, &line, requests) {
            break;
        }
        let mut left = objects(port, &name);
        if left.contains_key("manifest.pcr") {
            left.retain(|name, _| !name.starts_with('.'));
        } else {
            kept = json(&mut pcr(scratch, port, &line))["kept"].as_u64().unwrap().max(kept);
            left = objects(port, &name);
        }
        assert!(left == local, "after {requests} requests");
    }
    assert!(kept > 0);

    the_later_of_two_writers_wins(port);
    assert!(!scratch.path("s3:").exists());
}

fn the_later_of_two_writers_wins(port: u16) {
    let start = |key: &str, seed| {
        let packer =
            Packer::new("s3://bucket/contested").storage_options(Options::from_iter(options(port)));
        let mut writer = packer.writer().unwrap();
        writer.push(Input::new(key, Label::None, Data::Bytes(jpeg(seed, 32)))).unwrap();
        writer
    };
    let (first, second) = (start("a", 0), start("b", 1));
    assert!(matches!(first.finish(&mut ()), Err(Error::Occupied { .. })));
    let manifest = second.finish(&mut ()).unwrap().manifest;
    let left = objects(port, "contested");
    assert_eq!((left.len(), &left["manifest.pcr"]), (2, &manifest.to_bytes()));
}

#[test]
fn moto_gets_what_a_disk_gets() {
    let Some(server) = Server::moto_empty() else { return };
    let scratch = Scratch::with_pets(16);
    writes_what_a_disk_gets(&scratch, server.port);
    a_commit_that_lands_first_is_not_replaced(&scratch, server.port);
}

#[test]
fn rclone_gets_what_a_disk_gets() {
    let scratch = Scratch::with_pets(16);
    let Some(server) = rclone(&scratch) else { return };
    writes_what_a_disk_gets(&scratch, server.port);
    assert!(files(&scratch.path("served/bucket/flaky")) == files(&scratch.path("local")));
}

/// Another manifest arrives just before each request of a run in turn, its own conditional write among them.
fn a_commit_that_lands_first_is_not_replaced(scratch: &Scratch, port: u16) {
    scratch.put("one/a.jpg", jpeg(0, 32));
    let theirs = pcr_store::Bytes::from(fs::read(scratch.path("local/manifest.pcr")).unwrap());
    for moment in 0.. {
        let url = format!("s3://bucket/raced-{moment}");
        let other = Objects::open(&url, &Options::from_iter(options(port))).unwrap();
        let (theirs_too, (won, has_won)) = (theirs.clone(), mpsc::channel());
        let proxy = proxy::proxy(port, move |request| {
            if request == moment {
                let put =
                    other.put_if("manifest.pcr", theirs_too.clone(), None, &Cancel::default());
                won.send(matches!(put.unwrap(), pcr_store::objects::Put::Written(_))).unwrap();
            }
            None
        });
        let status =
            pcr(scratch, proxy.port, &format!("pack one -o {url}")).output().unwrap().status;
        if !has_won.try_recv().unwrap() {
            return assert!(status.success() && moment > 4);
        }
        assert_eq!(status.code(), Some(1), "before request {moment}");
        assert_eq!(objects(port, &format!("raced-{moment}"))["manifest.pcr"], theirs);
    }
}

/// rclone ignores the condition, so only the run's own checks keep its retry from landing.
#[test]
fn a_manifest_that_failed_is_not_sent_again_after_another_run_has_committed() {
    let scratch = Scratch::with_pets(2);
    let Some(server) = rclone(&scratch) else { return };
    scratch.put("one/a.jpg", jpeg(0, 32));
    for moment in 0.. {
        let name = format!("raced-{moment}");
        let other =
            Mutex::new(pcr(&scratch, server.port, &format!("pack one -o s3://bucket/{name}")));
        let (won, has_won) = mpsc::channel();
        let proxy = proxy::proxy(server.port, move |request| {
            (request == moment).then(|| {
                won.send(other.lock().unwrap().output().unwrap().status.success()).unwrap();
                Fault::Status(503)
            })
        });
        let ours =
            pcr(&scratch, proxy.port, &format!("pack src -o s3://bucket/{name}")).output().unwrap();
        let has_won = has_won.try_recv().unwrap();
        assert_eq!(ours.status.success(), !has_won, "at request {moment}");
        output(&mut pcr(&scratch, server.port, &format!("verify s3://bucket/{name}")));
        if !has_won {
            return assert!(moment > 4);
        }
    }
}

#[test]
fn splits_appends_and_rejections_lie_in_a_bucket_as_on_a_disk() {
    let scratch = Scratch::new();
    let Some(server) = rclone(&scratch) else { return };
    for (seed, name) in
        (0..).zip(["src/train/a/1", "src/train/b/2", "src/val/a/3", "more/c/4", "more/a/5"])
    {
        scratch.put(&format!("{name}.jpg"), jpeg(seed, 32));
    }
    scratch.put("src/val/a/broken.jpg", "not an image");
    for out in ["local/x", "s3://bucket/all/x"] {
        output(&mut pcr(&scratch, server.port, &format!("pack src --on-error skip -o {out}")));
        output(&mut pcr(&scratch, server.port, &format!("pack more --append -o {out}/train")));
        output(&mut pcr(
            &scratch,
            server.port,
            &format!("pack src/val --on-error skip -o {out}-val"),
        ));
        output(&mut pcr(&scratch, server.port, &format!("pack more -o {out}-new")));
        output(&mut pcr(
            &scratch,
            server.port,
            &format!("pack src/train --overwrite -o {out}-new"),
        ));
    }
    let (local, bucket) = (files(&scratch.path("local")), objects(server.port, "all"));
    assert_eq!(Vec::from_iter(bucket.keys()), Vec::from_iter(local.keys()));
    assert!(bucket == local && local.contains_key("x-val.rejected.jsonl"));
}

#[test]
fn a_place_that_cannot_be_written_is_refused_and_left_alone() {
    let scratch = Scratch::with_pets(2);
    let Some(server) = rclone(&scratch) else { return };
    scratch.put("served/bucket/taken/notes.txt", "mine");
    let pack = |port, out: &str| {
        failure(&mut pcr(&scratch, port, &format!("pack src --overwrite -o {out}")))
    };
    assert!(pack(server.port, "s3://bucket/taken").contains("holds other files"));
    assert!(pack(server.port, "s3://no-such-bucket/x").contains("no-such-bucket"));
    let forbidding =
        proxy::proxy(server.port, |request| (request > 0).then_some(Fault::Status(403)));
    assert!(pack(forbidding.port, "s3://bucket/x").contains("403"));
    assert_eq!(
        Vec::from_iter(files(&scratch.path("served")).into_keys()),
        ["bucket/taken/notes.txt"]
    );

    let web = format!("http://127.0.0.1:{}/x", server.port);
    let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
    assert!(
        failure(command.current_dir(scratch.path("")).args(["pack", "src", "-o", &web]))
            .contains("cannot be written")
    );
    assert!(!scratch.path("http:").exists());
}

#[test]
fn a_copy_checks_digests_and_skips_what_is_there() {
    let scratch = Scratch::with_pets(16);
    let Some(server) = rclone(&scratch) else { return };
    let run = |line: &str| pcr(&scratch, server.port, line);
    let counts = |line: &str| {
        let copied = json(&mut run(line));
        ["copied_records", "skipped_records"].map(|name| copied[name].as_u64().unwrap())
    };
    output(&mut run(&format!("{PACK} local")));
    let local = files(&scratch.path("local"));
    let (records, record) = (local.len() as u64 - 1, local.keys().next().unwrap());

    assert!(kill_after(&scratch, server.port, "copy local s3://bucket/a", 12));
    assert!(!objects(server.port, "a").contains_key("manifest.pcr"));
    assert!(counts("copy local s3://bucket/a")[1] > 0);
    assert_eq!(counts("copy s3://bucket/a s3://bucket/b"), [records, 0]);
    assert_eq!(counts("copy s3://bucket/b back"), [records, 0]);
    assert!(files(&scratch.path("back")) == local && objects(server.port, "a") == local);

    let mut damaged = local[record].clone();
    *damaged.last_mut().unwrap() ^= 1;
    scratch.put(&format!("back/{record}"), &damaged);
    assert!(failure(&mut run("copy back s3://bucket/c")).contains(&format!("{record} is damaged")));
    assert!(!objects(server.port, "c").contains_key("manifest.pcr"));
    assert_eq!(counts("copy local back"), [1, records - 1]);
    scratch.put(&format!("served/bucket/a/{record}"), &damaged);
    assert_eq!(counts("copy back s3://bucket/a"), [1, records - 1]);

    scratch.put("more/dog/new.jpg", jpeg(99, 32));
    output(&mut run("pack more --append -o local"));
    assert_eq!(counts("copy local s3://bucket/a"), [1, records]);
    assert!(failure(&mut run("copy back s3://bucket/a")).contains("--overwrite"));
    assert_eq!(counts("copy back s3://bucket/a --overwrite"), [0, records]);
    assert!(objects(server.port, "a") == local);
}

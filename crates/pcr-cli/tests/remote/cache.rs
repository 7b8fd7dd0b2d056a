//! A cache folder that several runs of the command use.

use std::path::Path;
use std::process::{Command, Stdio};

use pcr_loader::{Builder, Level, Loader, Order};
use pcr_testkit::proxy::serve;
use pcr_testkit::site::{Location, Site};
use pcr_testkit::{disk_size, file_paths, refuse_locks, wait_until};

use crate::support::{Run, json};

fn bench(remote: &Location, folder: &Path, args: &str) -> Command {
    let mut command = remote.command("bench");
    command.args(["--size=16", "--threads=1", "--cache-dir"]).arg(folder).args(args.split(' '));
    command
}

/// `prepare` gets each command before it starts.
fn processes_share_it(prepare: impl Fn(&mut Command)) {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (server, all) = (serve(site.root()), site.level_bytes(Level::Full));
    let remote = Location::http(server.port);
    let bench = |args: &str| {
        let mut command = bench(&remote, folder.path(), args);
        prepare(&mut command);
        command
    };
    let start = |args: String| bench(&args).stdout(Stdio::null()).spawn().unwrap();

    let limit = format!("--cache-size={} --window=100kB", all / 2);
    let mut doomed = start(format!("{limit} --bandwidth=100kB/s --epochs=1000"));
    wait_until("the cache to grow", || file_paths(folder.path()).len() > 8);
    let others = ["streaming", "global", "sequential"]
        .map(|order| start(format!("{limit} --epochs=1 --order={order}")));
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert!(others.into_iter().all(|mut other| other.wait().unwrap().success()));
    assert!((all / 3..=all / 2).contains(&disk_size(folder.path())));

    assert_eq!(json(&mut bench("--epochs=1"))["bytes_read"], 0);
    let pixels = |builder: Builder| -> Vec<_> {
        let mut loader = builder.order(Order::Streaming).batch_size(8).size(16).build().unwrap();
        let batches = loader.epoch(0).map(Result::unwrap);
        batches.map(|b| (b.ids().to_vec(), b.level(), b.images().as_bytes().to_vec())).collect()
    };
    let cached = Loader::builder(remote.url.as_str()).cache_dir(folder.path());
    assert!(pixels(cached) == pixels(Loader::builder(site.dataset())));
}

#[test]
fn processes_share_it_within_its_limit_and_may_be_killed() {
    processes_share_it(|_| {});
}

#[test]
fn they_do_so_on_a_file_system_without_locks_too() {
    let without_locks = |command: &mut Command| refuse_locks(command, 524);
    if without_locks(&mut Command::new("pcr")) {
        processes_share_it(|command| assert!(without_locks(command)));
    }
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[test]
#[cfg(unix)]
fn when_writing_fails_loading_goes_on_with_one_warning() {
    let site = Site::new();
    for blocks in [0, 8] {
        let folder = tempfile::tempdir().unwrap();
        let bench = bench(&site.local(), folder.path(), "--epochs=1 --json");
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"")).arg("sh");
        let ran = shell.arg(bench.get_program()).args(bench.get_args()).output().unwrap();
        let warnings =
            String::from_utf8_lossy(&ran.stderr).matches("warning: cannot write").count();
        assert!(ran.status.success() && warnings == 1, "{ran:?}");
    }
}

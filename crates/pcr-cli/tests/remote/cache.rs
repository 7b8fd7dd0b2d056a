//! The prefix cache, on disk and in memory.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use pcr_loader::{Builder, Cancel, Level, Order};

use crate::fixture::{Remote, Site, epoch_bytes, files, first_epoch, json, seen};
use crate::proxy::serve;
use crate::servers::wait_until;

/// A file counts by its length or by its blocks, whichever is more.
fn size(folder: &Path) -> u64 {
    let len = |path: &std::path::PathBuf| path.metadata().unwrap().len().next_multiple_of(4096);
    files(folder).iter().map(len).sum()
}

fn bench(remote: &Remote, folder: &Path, args: &str) -> Command {
    let mut command = remote.command("bench");
    command.args(["--size=16", "--threads=1", "--cache-dir"]).arg(folder).args(args.split(' '));
    command
}

#[test]
fn a_second_epoch_fetches_nothing_and_a_higher_level_only_what_is_missing() {
    let site = Site::new();
    let server = serve(site.root());
    for order in [Order::Streaming, Order::Global] {
        let folder = tempfile::tempdir().unwrap();
        let builder = || Remote::http(server.port).loader().order(order).level(1.into());
        for builder in [builder().cache_dir(folder.path()), builder().cache_size(1 << 30)] {
            let mut loader = builder.build().unwrap();
            let (low, high) = (site.level_bytes(1.into()), site.level_bytes(Level::Standard));
            assert_eq!([(); 2].map(|()| epoch_bytes(&mut loader)), [low, 0]);
            loader.set_level(Level::Standard).unwrap();
            assert_eq!([(); 2].map(|()| epoch_bytes(&mut loader)), [high - low, 0]);
            let local = site.local().loader().order(order).level(Level::Standard);
            assert_eq!(seen(loader.epoch(0)), first_epoch(local));
            assert!(loader.stats().bytes_from_cache > 2 * high);
        }
    }
}

#[test]
fn a_cache_of_half_the_size_keeps_what_it_has() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (server, all) = (serve(site.root()), site.level_bytes(Level::Full));
    let builder = || Remote::http(server.port).loader().cache_size(all / 2);
    // Whole blocks waste much in these tiny files. `benches/remote` measures files of real size.
    for (builder, most) in [(builder(), 0.55), (builder().cache_dir(folder.path()), 0.67)] {
        let mut loader = builder.build().unwrap();
        let [_, second, third] = [(); 3].map(|()| epoch_bytes(&mut loader) as f64 / all as f64);
        assert!((0.5..=most).contains(&second) && third <= second, "{second}, then {third}");
    }
    assert!(size(folder.path()) <= all / 2);
    builder().cache_dir(folder.path()).cache_size(all / 4).build().unwrap();
    assert!((all / 8..=all / 4).contains(&size(folder.path())));
}

#[test]
fn it_is_keyed_by_content_and_can_be_filled_ahead() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let data = site.local().open().unwrap().with_cache(Some(folder.path().into()), None).unwrap();
    assert!(data.fill_cache(25..125, Level::Standard, &Cancel::default()).unwrap());

    let server = serve(site.root());
    let builder =
        Remote::http(server.port).loader().cache_dir(folder.path()).level(Level::Standard);
    assert_eq!(epoch_bytes(&mut builder.clone().subset(25..125).build().unwrap()), 0);
    assert!(epoch_bytes(&mut builder.subset(24..120).build().unwrap()) > 0);

    let small = site.local().open().unwrap().with_cache(None, Some(100_000)).unwrap();
    assert!(!small.fill_cache(0..small.len(), Level::Full, &Cancel::default()).unwrap());
    assert!(small.store().stats().bytes_read < 300_000);
}

#[test]
fn only_datasets_that_are_no_longer_in_use_make_way() {
    let (old, new, folder) = (Site::new(), Site::with_seed(1000), tempfile::tempdir().unwrap());
    let all = old.level_bytes(Level::Full);
    let open = |site: &Site| {
        site.local().loader().cache_dir(folder.path()).cache_size(all * 3 / 2).build().unwrap()
    };
    let twice = |mut loader| [(); 2].map(|()| epoch_bytes(&mut loader))[1];
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let mut in_use = open(&old);
    epoch_bytes(&mut in_use);
    assert!(twice(open(&new)) > all / 2);
    assert_eq!(epoch_bytes(&mut in_use), 0);
    drop(in_use);
    // Another test may be starting a program, which holds this process's files for a moment.
    wait_until("the old dataset to make way", || twice(open(&new)) == 0);
    assert!(size(folder.path()) <= all * 3 / 2 && folder.path().join("notes.txt").exists());
}

#[test]
fn damaged_entries_are_fetched_again() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let builder = || site.local().loader().cache_dir(folder.path());
    let expected = first_epoch(builder());
    for (index, path) in files(folder.path()).iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        match index % 4 {
            0 => bytes[middle] ^= 1,
            1 => bytes.truncate(middle),
            2 => bytes.fill(0),
            _ => bytes.insert(0, 7),
        }
        fs::write(path, bytes).unwrap();
    }
    let mut loader = builder().build().unwrap();
    assert_eq!(seen(loader.epoch(0)), expected);
    assert!(loader.stats().bytes_read > 0 && loader.stats().bytes_from_cache > 0);
    assert_eq!(epoch_bytes(&mut loader), 0);
}

#[test]
fn damage_in_the_source_is_not_kept() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (path, expected) = (site.record(2), first_epoch(site.local().loader()));
    let mut bytes = fs::read(&path).unwrap();
    let cached = |data: pcr_loader::Dataset| Builder::new(data).batch_size(8).size(16);
    let source = site.local().with("mmap", "false").open().unwrap();
    let caches =
        [Some(folder.path().into()), None].map(|at| source.with_cache(at, Some(1 << 30)).unwrap());
    for is_whole in [false, true] {
        bytes[50_000] ^= 1;
        fs::remove_file(&path).unwrap();
        fs::write(&path, &bytes).unwrap();
        for data in &caches {
            let mut loader = cached(data.clone()).build().unwrap();
            assert_eq!(loader.epoch(0).flatten().count() == expected.len(), is_whole);
        }
    }
}

#[test]
fn processes_share_it_within_its_limit_and_may_be_killed() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (server, all) = (serve(site.root()), site.level_bytes(Level::Full));
    let remote = Remote::http(server.port);
    let start =
        |args: String| bench(&remote, folder.path(), &args).stdout(Stdio::null()).spawn().unwrap();

    let limit = format!("--cache-size={} --window=100kB", all / 2);
    let mut doomed = start(format!("{limit} --bandwidth=100kB/s --epochs=1000"));
    wait_until("the cache to grow", || files(folder.path()).len() > 8);
    let others = ["streaming", "global", "sequential"]
        .map(|order| start(format!("{limit} --epochs=1 --order={order}")));
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert!(others.into_iter().all(|mut other| other.wait().unwrap().success()));
    assert!((all / 3..=all / 2).contains(&size(folder.path())));

    assert_eq!(json(&mut bench(&remote, folder.path(), "--epochs=1"))["bytes_read"], 0);
    assert_eq!(
        first_epoch(remote.loader().cache_dir(folder.path())),
        first_epoch(site.local().loader())
    );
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
    let error = site.local().loader().cache_dir(site.record(0)).build().unwrap_err();
    assert!(error.to_string().contains("choose another folder"), "{error}");
}

//! Small helpers for files, commands and waiting.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Every file under `folder`.
pub fn file_paths(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        paths.flat_map(|p| if p.is_dir() { file_paths(&p) } else { vec![p] }).collect();
    all.sort();
    all
}

/// The size of the files under `folder`, each rounded up to whole blocks.
pub fn disk_size(folder: &Path) -> u64 {
    let len = |path: &PathBuf| path.metadata().unwrap().len().next_multiple_of(4096);
    file_paths(folder).iter().map(len).sum()
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Polls `condition`, and panics if it stays false for minutes.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

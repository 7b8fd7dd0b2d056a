//! Real images and outside programs, and skipping a test that lacks them.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Says that the running test is skipped, and why.
///
/// # Panics
///
/// If `PCR_TEST_SKIPS` is `fail`.
pub fn skip(why: &str) {
    let must_run = env::var_os("PCR_TEST_SKIPS").is_some_and(|value| value == "fail");
    assert!(!must_run, "{why}, and PCR_TEST_SKIPS=fail lets no test be skipped");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Not `eprintln!`, since the test harness hides that when a test passes.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {why}");
}

/// Whether the program `name` can be started. If not, the test is [skipped](skip).
pub fn has_tool(name: &str) -> bool {
    let found = Command::new(name).arg("--version").stdin(Stdio::null()).output().is_ok();
    if !found {
        skip(&format!("{name} is not installed"));
    }
    found
}

/// The file or folder `name` in `PCR_TEST_DATA`. Without it, the test is [skipped](skip).
pub fn real_images(name: &str) -> Option<PathBuf> {
    let root = env::var_os("PCR_TEST_DATA");
    let path = root.and_then(|root| Path::new(&root).join(name).canonicalize().ok());
    if path.is_none() {
        skip(&format!("PCR_TEST_DATA does not hold {name}"));
    }
    path
}

/// A command for the Python in `PCR_TEST_PYTHON`, or else `python3`, if it has all of `packages`.
/// Otherwise the test is [skipped](skip).
pub fn python(packages: &[&str]) -> Option<Command> {
    // Finding a package is much quicker than importing it.
    const FIND: &str =
        "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))";
    let command = || Command::new(env::var_os("PCR_TEST_PYTHON").unwrap_or("python3".into()));
    let probe = command().args(["-c", FIND]).args(packages).output();
    let found = probe.is_ok_and(|output| output.status.success());
    if !found {
        skip(&format!("PCR_TEST_PYTHON names no Python with the packages {packages:?}"));
    }
    found.then(command)
}

//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub fn root() -> &'static Path {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).expect("this crate is in crates/ of the workspace")
}

/// Cargo's build folder, wherever it has been put. This program is two levels inside it.
pub fn target() -> PathBuf {
    let program = std::env::current_exe().ok();
    program.and_then(|path| Some(path.parent()?.parent()?.into())).unwrap_or(root().join("target"))
}

pub fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(args).current_dir(root());
    command
}

/// Fails, saying how to install it, unless `cargo NAME` is a command.
pub fn require_cargo_tool(name: &str) -> Result {
    match cargo(&[name, "--version"]).output()?.status.success() {
        true => Ok(()),
        false => Err(format!("run `cargo install cargo-{name} --locked` first").into()),
    }
}

/// Tests run in their crates' folders, where a relative path would mean something else.
pub fn pass_test_data(command: &mut Command) -> Result {
    if let Some(data) = std::env::var_os("PCR_TEST_DATA") {
        command.env("PCR_TEST_DATA", std::path::absolute(data)?);
    }
    Ok(())
}

/// Runs both to their ends, and fails if either does.
pub fn side_by_side(
    first: impl FnOnce() -> Result,
    second: impl FnOnce() -> Result + Send,
) -> Result {
    let (first, second) = std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    match (first, second) {
        (Err(first), Err(second)) => Err(format!("{first}, and {second}").into()),
        (first, second) => first.and(second),
    }
}

/// Shows the command, runs it, and fails unless it succeeds. It tells how long a slow one took.
pub fn run(command: &mut Command) -> Result {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = std::iter::once(program).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    // Packages are installed uncompiled. Without a bytecode cache, each import of torch takes seconds more.
    command.env_remove("PYTHONDONTWRITEBYTECODE");
    let start = Instant::now();
    let status = command.status();
    if let seconds @ 30.. = start.elapsed().as_secs() {
        eprintln!("`{line}` took {seconds} s");
    }
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{line}` failed ({status})").into()),
        Err(cause) => Err(format!("cannot run `{line}`: {cause}").into()),
    }
}

//! Running a program as if on a file system without locks.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use crate::needs::{has_tool, skip};
use crate::support::output;

const SOURCE: &str = r#"
#include <errno.h>
#include <stdlib.h>
int flock(int file, int operation) {
    errno = atoi(getenv("PCR_TEST_LOCK_ERRNO"));
    return -1;
}
"#;

/// Makes every `flock` of `command` fail with `errno`, such as 37 (ENOLCK), 38 (ENOSYS) or 524.
///
/// It needs Linux and a C compiler. Without them it returns false, and the test is [skipped](skip).
#[must_use]
pub fn refuse_locks(command: &mut Command, errno: i32) -> bool {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    if !cfg!(target_os = "linux") {
        skip("locks can be taken away only on Linux");
        return false;
    }
    has_tool("cc") && {
        command.env("LD_PRELOAD", LIBRARY.get_or_init(compile));
        command.env("PCR_TEST_LOCK_ERRNO", errno.to_string());
        true
    }
}

/// The library goes beside the test program, and is replaced whole since others may be loading it.
fn compile() -> PathBuf {
    let library = env::current_exe().unwrap().with_file_name("refuse-locks.so");
    let draft = library.with_extension(std::process::id().to_string());
    let source = library.with_extension(format!("{}.c", std::process::id()));
    fs::write(&source, SOURCE).unwrap();
    output(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&draft, &source]));
    fs::remove_file(source).unwrap();
    fs::rename(draft, &library).unwrap();
    library
}

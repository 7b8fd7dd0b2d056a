//! Tests the NEON kernels on Linux with another processor, by cross-compiling them for QEMU.

use std::process::Command;

use crate::shell::{Result, cargo, run};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";
/// The crates that have kernels.
const PACKAGES: [&str; 6] = ["-p", "pcr-simd", "-p", "pcr-jpeg", "-p", "pcr-augment"];
/// Tests that take minutes under emulation, or compare with Python libraries.
const SKIPPED: [&str; 2] = ["real_", "libraries::"];
/// Cases for each property test, unless `PROPTEST_CASES` is set.
const CASES: &str = "100";

pub fn test() -> Result {
    for tool in [LINKER, EMULATOR] {
        if Command::new(tool).arg("--version").output().is_err() {
            let packages = "gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user";
            return Err(format!("cannot run {tool}; on Debian, install {packages}").into());
        }
    }
    run(for_arm("clippy").args(["--", "-D", "warnings"]))?;
    let mut tests = for_arm("test");
    tests.args(["--tests", "--no-fail-fast", "--"]);
    tests.args(SKIPPED.iter().flat_map(|name| ["--skip", name]));
    if std::env::var_os("PROPTEST_CASES").is_none() {
        tests.env("PROPTEST_CASES", CASES);
    }
    run(&mut tests)
}

fn for_arm(subcommand: &str) -> Command {
    let mut command = cargo(&[subcommand, "--target", TARGET]);
    let setting = |name| format!("CARGO_TARGET_{}_{name}", TARGET.to_uppercase().replace('-', "_"));
    command.args(PACKAGES).env(setting("LINKER"), LINKER).env_remove("PCR_ISA");
    command.env(setting("RUNNER"), format!("{EMULATOR} -cpu cortex-a72 -L /usr/aarch64-linux-gnu"));
    command
}

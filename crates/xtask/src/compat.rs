//! Checks that programs written against the last release still work.

use crate::shell::{self, Result, cargo, run};
use crate::venv::Venv;

/// The commit of the last release.
const RELEASE: &str = "5f4d8ad";
/// The libraries of that release.
const LIBRARIES: [&str; 10] = [
    "pcr-augment",
    "pcr-cli",
    "pcr-format",
    "pcr-image",
    "pcr-jpeg",
    "pcr-loader",
    "pcr-pack",
    "pcr-report",
    "pcr-simd",
    "pcr-store",
];

/// Compares the public Rust API with the release's.
pub fn rust() -> Result {
    shell::require_cargo_tool("semver-checks")?;
    // Without a release type, a new 0.x version number would excuse any break.
    let mut check = cargo(&["semver-checks", "--baseline-rev", RELEASE, "--release-type", "minor"]);
    // Each crate is documented twice. In one build folder they share their dependencies.
    check.env("CARGO_BUILD_BUILD_DIR", shell::target().join("semver-build"));
    run(check.arg("--all-features").args(LIBRARIES.iter().flat_map(|name| ["--package", name])))
}

/// Compares the Python names and arguments, the command's flags and its JSON fields with the
/// release's list. The package must be installed in `venv`.
pub fn python_and_command(venv: &Venv) -> Result {
    let folder = shell::root().join("crates/xtask/compat");
    run(venv.python().arg(folder.join("surface.py")).arg(folder.join("released.txt")))
}

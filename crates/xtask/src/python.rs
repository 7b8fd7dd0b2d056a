//! Building, installing and checking the `pcrecords` wheel.

use std::fs;
use std::process::Command;

use crate::shell::{self, Result, run};
use crate::venv::Venv;

/// Builds the wheel, and installs it in `venv` with all that its tests need.
pub fn install(venv: &Venv) -> Result {
    venv.require("pcr-python")?;
    let wheels = shell::target().join("test-wheel");
    if wheels.exists() {
        fs::remove_dir_all(&wheels)?;
    }
    // The dev profile shares its build with the Rust tests.
    let mut build = module(venv, &["maturin", "build", "--quiet", "--profile", "dev", "--out"]);
    run(build.arg(&wheels).arg("--interpreter").arg(venv.python().get_program()))?;
    let wheel = fs::read_dir(&wheels)?.next().ok_or("maturin wrote no wheel")??.path();
    run(venv.pip_install().args(["--no-deps", "--force-reinstall"]).arg(wheel))
}

/// Checks the types and stubs, and runs pytest with `args` on the installed wheel.
pub fn test(venv: &Venv, args: &[&str]) -> Result {
    run(&mut module(venv, &["mypy", "python", "../../examples", "../xtask/compat"]))?;
    run(&mut module(venv, &["mypy.stubtest", "pcrecords._native"]))?;
    let mut pytest = module(venv, &["pytest", "--quiet"]);
    shell::pass_test_data(&mut pytest)?;
    run(pytest.args(args))
}

/// `python -m ARGS` in the package's folder.
fn module(venv: &Venv, args: &[&str]) -> Command {
    let mut command = venv.python();
    command.arg("-m").args(args).current_dir(shell::root().join("crates/pcr-python"));
    command
}

//! Building, installing and checking the `pcrecords` wheel.

use std::fs;

use crate::shell::{self, Result, run};
use crate::venv::Venv;

/// Checks the types and stubs, and runs pytest with `args` on a freshly installed wheel.
pub fn test(venv: &Venv, args: &[&str]) -> Result {
    venv.require("pcr-python")?;
    let module = |args: &[&str]| {
        let mut command = venv.python();
        command.arg("-m").args(args).current_dir(shell::root().join("crates/pcr-python"));
        command
    };

    let wheels = shell::target().join("test-wheel");
    if wheels.exists() {
        fs::remove_dir_all(&wheels)?;
    }
    // The dev profile shares its build with the Rust tests.
    let mut build = module(&["maturin", "build", "--quiet", "--profile", "dev", "--out"]);
    run(build.arg(&wheels).arg("--interpreter").arg(venv.python().get_program()))?;
    let wheel = fs::read_dir(&wheels)?.next().ok_or("maturin wrote no wheel")??.path();
    run(venv.pip_install().args(["--no-deps", "--force-reinstall"]).arg(wheel))?;

    run(&mut module(&["mypy", "python", "../../examples"]))?;
    run(&mut module(&["mypy.stubtest", "pcrecords._native"]))?;
    let mut pytest = module(&["pytest", "--quiet"]);
    shell::pass_test_data(&mut pytest)?;
    run(pytest.args(args))
}

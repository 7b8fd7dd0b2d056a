//! The project's chores. Run `cargo xtask` for the list.

mod compat;
mod layers;
mod neon;
mod python;
mod shell;
mod venv;

use std::path::Path;
use std::process::{Command, ExitCode};

use shell::{Result, cargo, run, side_by_side};
use venv::Venv;

const USAGE: &str = "\
cargo xtask test            lint, then run every test, example and benchmark once
cargo xtask lint            module layers, rustfmt, clippy, rustdoc and ruff
cargo xtask python [ARGS]   only the Python package: mypy, then pytest with these arguments
cargo xtask compat          check that programs written for the last release still work;
                            needs cargo-semver-checks
cargo xtask neon            clippy and the kernels' tests for ARM, under QEMU on Linux; needs
                            `rustup target add aarch64-unknown-linux-gnu` and a cross gcc
cargo xtask fuzz [SECONDS]  run each fuzz target for that long (default 10); needs cargo-fuzz
cargo xtask fuzz --quick    build the targets with little optimisation, and run each on its seeds
                            and for two seconds more

Tests on real images need PCR_TEST_DATA, and say when they are skipped.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test"] => test(),
        ["lint"] => Venv::prepare().and_then(|venv| lint(&venv)),
        ["python", ref args @ ..] => Venv::prepare()
            .and_then(|venv| python::install(&venv).and_then(|()| python::test(&venv, args))),
        ["compat"] => Venv::prepare().and_then(|venv| compat(&venv)),
        ["neon"] => neon::test(),
        ["fuzz"] => fuzz("10", "--release"),
        ["fuzz", "--quick"] => fuzz("2", "--dev"),
        ["fuzz", seconds] if seconds.parse::<u32>().is_ok_and(|s| s > 0) => {
            fuzz(seconds, "--release")
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Installing Python packages and running pytest each use one core, so cargo works beside them.
fn test() -> Result {
    let venv = Venv::prepare()?;
    side_by_side(|| lint(&venv).and_then(|()| programs()), || venv.require("pcr-python"))?;
    python::install(&venv)?;
    let python_tests = || python::test(&venv, &[]).and_then(|()| compat::python_and_command(&venv));
    side_by_side(|| rust_tests(&venv), python_tests)
}

/// They compare augmentations with torchvision and timm, which must be in `venv`.
fn rust_tests(venv: &Venv) -> Result {
    for targets in ["--all-targets", "--doc"] {
        let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", targets]);
        shell::pass_test_data(&mut tests)?;
        run(tests.env("PCR_TEST_PYTHON", venv.python().get_program()))?;
    }
    Ok(())
}

fn compat(venv: &Venv) -> Result {
    compat::rust()?;
    python::install(venv)?;
    compat::python_and_command(venv)
}

fn lint(venv: &Venv) -> Result {
    layers::check()?;
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(&mut cargo(&["fmt", "--manifest-path", "fuzz/Cargo.toml", "--check"]))?;
    run(venv.python().args(["-m", "ruff", "format", "--check"]))?;
    run(venv.python().args(["-m", "ruff", "check"]))?;
    let mut clippy = cargo(&["clippy", "--workspace", "--all-targets"]);
    clippy.args(["--features", "pcr-python/python", "--", "-D", "warnings"]);
    run(clippy.env("PYO3_PYTHON", venv.python().get_program()))?;
    run(cargo(&["doc", "--workspace", "--lib", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings"))
}

/// Runs the demo, and then the examples and benchmark programs on what it wrote.
fn programs() -> Result {
    // The same selection as the tests', so that both share one build of each dependency.
    run(&mut cargo(&["build", "--workspace", "--all-targets"]))?;
    let program = |name: &str| Command::new(shell::target().join("debug").join(name));
    let demo = shell::target().join("demo");
    if demo.exists() {
        std::fs::remove_dir_all(&demo)?;
    }
    run(program("pcr").args(["demo", "--keep"]).arg(&demo))?;
    for example in ["read-sample", "load-batches"] {
        run(program(example).arg(demo.join("dataset.pcr")))?;
    }
    run(program("loader-costs").arg(demo.join("dataset.pcr")).args(["--rounds", "1"]))?;
    run(program("versus-zune").arg(demo.join("images")).args(["--rounds", "1"]))
}

fn fuzz(seconds: &str, profile: &str) -> Result {
    let fuzz = shell::root().join("fuzz");
    shell::require_cargo_tool("fuzz")?;
    run(cargo(&["clippy", "--no-default-features", "--", "-D", "warnings"]).current_dir(&fuzz))?;
    for file in std::fs::read_dir(fuzz.join("fuzz_targets"))? {
        let path = file?.path();
        let target = Path::new(path.file_stem().unwrap_or_default());
        let corpus = fuzz.join("corpus").join(target);
        std::fs::create_dir_all(&corpus)?;
        // Sanitizers need a nightly compiler.
        let mut command = cargo(&["fuzz", "run", "--sanitizer", "none", "--codegen-units", "16"]);
        command.arg(profile);
        command.arg(target).arg(corpus).arg(fuzz.join("seeds").join(target));
        command.args(["--", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]);
        run(command.arg(format!("-max_total_time={seconds}")))?;
    }
    Ok(())
}

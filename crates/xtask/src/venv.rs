//! A Python environment of the project's own, in the build folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::shell::{self, Result, run};

pub struct Venv(PathBuf);

impl Venv {
    /// Makes the environment, with the tools that linting and the Rust tests need.
    pub fn prepare() -> Result<Self> {
        let venv = Self(shell::target().join("venv"));
        let pip_works = venv.python().args(["-c", "import pip"]).output();
        if !pip_works.is_ok_and(|output| output.status.success()) {
            let system = if cfg!(windows) { "python" } else { "python3" };
            run(Command::new(system).args(["-m", "venv", "--clear"]).arg(&venv.0))
                .map_err(|error| format!("{error}; install Python 3 with its venv module"))?;
        }
        venv.require("xtask")?;
        Ok(venv)
    }

    /// Installs a crate's `requirements.txt`, unless that was done since it last changed.
    pub fn require(&self, crate_name: &str) -> Result {
        let requirements = shell::root().join("crates").join(crate_name).join("requirements.txt");
        let installed = self.0.join(format!("{crate_name}-requirements.txt"));
        let wanted = fs::read(&requirements)?;
        if fs::read(&installed).ok().as_ref() != Some(&wanted) {
            run(self.pip_install().arg("-r").arg(requirements))?;
            fs::write(installed, wanted)?;
        }
        Ok(())
    }

    pub fn pip_install(&self) -> Command {
        let mut pip = self.python();
        // Most of torch is never imported, so compiling it ahead would only take time.
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
        ]);
        pip
    }

    pub fn python(&self) -> Command {
        let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
        let mut command = Command::new(self.0.join(program));
        command.current_dir(shell::root());
        command
    }
}

//! A Python environment of the project's own, in the build folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::shell::{self, Result, run};

pub struct Venv(PathBuf);

impl Venv {
    /// Makes the environment, unless it already has today's requirements.
    pub fn prepare() -> Result<Self> {
        let venv = Self(shell::target().join("venv"));
        let requirements = shell::root().join("crates/xtask/requirements.txt");
        let installed = venv.0.join("installed.txt");
        let wanted = fs::read(&requirements)?;
        let works = venv.python().arg("--version").output().is_ok();
        if !works || fs::read(&installed).ok().as_ref() != Some(&wanted) {
            let system = if cfg!(windows) { "python" } else { "python3" };
            run(Command::new(system).args(["-m", "venv"]).arg(&venv.0))
                .map_err(|error| format!("{error}; install Python 3 with its venv module"))?;
            let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
            run(venv.python().args(install).arg(requirements))?;
            fs::write(installed, wanted)?;
        }
        Ok(venv)
    }

    pub fn python(&self) -> Command {
        let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
        let mut command = Command::new(self.0.join(program));
        command.current_dir(shell::root());
        command
    }
}

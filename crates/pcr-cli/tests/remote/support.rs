//! Running the command on a site's dataset.

use std::process::Command;

use pcr_testkit::output;
use pcr_testkit::site::Location;

pub trait Run {
    fn command(&self, verb: &str) -> Command;
}

impl Run for Location {
    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
        command.args([verb, &self.url]);
        for (key, value) in &self.options {
            command.arg(format!("--storage-option={key}={value}"));
        }
        command
    }
}

#[track_caller]
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&output(command.arg("--json"))).unwrap()
}

//! Running `pcr`, and reading what it printed.

use std::collections::BTreeMap;
use std::process::Command;

use pcr_pack::source::{Data, Input, Item, Label};
pub use pcr_testkit::*;
use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// Runs the executable in a scratch folder.
pub trait Commands {
    /// `pcr` with arguments split at spaces.
    fn command(&self, args: &str) -> Command;

    fn pcr(&self, args: &str) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs a line of `sh`, in which `$PCR` is the executable.
    fn shell(&self, line: &str) -> Ran;
}

impl Commands for Scratch {
    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcr"));
        command.args(args.split(' ')).current_dir(self.path(""));
        command
    }

    fn shell(&self, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).env("PCR", env!("CARGO_BIN_EXE_pcr")).current_dir(self.path(""));
        Ran::of(&mut shell)
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let ran = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: ran.status.code().unwrap(), out: text(ran.stdout), err: text(ran.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, words: &str) -> Self {
        assert!(self.status == 1 && self.err.contains(words), "wanted {words:?} in {self:?}");
        self
    }
}

pub fn sample(key: &str, label: Label, file: Vec<u8>) -> pcr_pack::Result<Item> {
    Ok(Item::Sample(Input::new(key, label, Data::Bytes(file))))
}

/// The keys and reasons in the JSON of `pcr pack`.
pub fn rejections(summary: &Value) -> BTreeMap<&str, &str> {
    let rows = summary["rejected"].as_array().unwrap().iter();
    rows.map(|row| (row["key"].as_str().unwrap(), row["reason"].as_str().unwrap())).collect()
}

//! The `pcr` command as a library, so that the Python package can carry it too.

mod bench;
mod copy;
mod demo;
mod description;
mod edit;
mod exactness;
mod extract;
mod flags;
mod info;
mod location;
mod merge;
mod midpoint;
mod output;
mod pack;
mod plan;
mod progress;
mod report;
mod source;
mod summary;
mod terminal;
mod units;
mod verify;
mod warnings;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

#[doc(hidden)]
pub use copy::copy_json;
#[doc(hidden)]
pub use edit::edit_json;
#[doc(hidden)]
pub use merge::merge_json;
#[doc(hidden)]
pub use summary::{described_summary_json, summary_json};
#[doc(hidden)]
pub use units::parse_bytes;
#[doc(hidden)]
pub use warnings::show_if_running;

const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Progressive Compressed Records: image datasets that load at the fidelity you choose
#[derive(Parser)]
#[command(name = "pcr", bin_name = "pcr", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Pack(pack::Args),
    Edit(edit::Args),
    Merge(merge::Args),
    Copy(copy::Args),
    Info(info::Args),
    Verify(verify::Args),
    Extract(extract::Args),
    Bench(bench::Args),
    Report(report::Args),
    Plan(plan::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Pack(args) => pack::run(args),
            Self::Edit(args) => edit::run(args),
            Self::Merge(args) => merge::run(args),
            Self::Copy(args) => copy::run(args),
            Self::Info(args) => info::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Extract(args) => extract::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Report(args) => report::run(args),
            Self::Plan(args) => plan::run(args),
        }
    }
}

/// Runs the command. `args` start with the program's name.
///
/// Returns the exit status: 0 done, 1 failed, 2 wrong usage.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    match Cli::try_parse_from(args).map(|cli| warnings::shown_during(|| cli.command.run())) {
        Ok(Ok(())) => DONE,
        Ok(Err(error)) => {
            let error = error.downcast().map_or_else(|other| other, flags::reword_error);
            terminal::note(format_args!("error: {}", with_causes(&error)));
            FAILED
        }
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { WRONG_USAGE } else { DONE }
        }
    }
}

/// The error and its causes on one line. A cause that the message already quotes is not repeated.
fn with_causes(error: &anyhow::Error) -> String {
    let add = |line: String, cause: String| match line.contains(&cause) {
        true => line,
        false => format!("{line}: {cause}"),
    };
    error.chain().map(ToString::to_string).reduce(add).unwrap_or_default()
}

//! Lines for the terminal. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;

/// Prints one line of the result.
pub fn say(line: impl Display) -> anyhow::Result<()> {
    write_out(&printable(line))
}

/// Prints the one object that `--json` promises.
pub fn say_json(object: &impl serde::Serialize) -> anyhow::Result<()> {
    write_out(&serde_json::to_string(object)?)
}

/// Prints a warning or an error.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

fn write_out(line: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        // A reader such as `head` has all that it wants.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Keys and class names come from outside, so they must not move the cursor, reorder the line or start another.
fn printable(line: impl Display) -> String {
    let mut text = String::new();
    for c in line.to_string().chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            text.extend(c.escape_default());
        } else {
            text.push(c);
        }
    }
    text
}

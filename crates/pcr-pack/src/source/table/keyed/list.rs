//! A list of keys, one on each line.

use std::ops::ControlFlow::Continue;
use std::path::Path;

use crate::error::Result;
use crate::source::columns::plain;
use crate::source::options::Options;
use crate::source::table::keyed::check_is_file;
use crate::source::table::keyed::sheet::{DELIMITERS, key_column};
use crate::source::table::text::{Syntax, Text};

/// Each key with its line. A line that is a key of the dataset is never taken for anything else.
pub(crate) fn read_keys(
    path: &Path,
    options: &Options,
    has_key: &dyn Fn(&str) -> bool,
) -> Result<Vec<(u64, String)>> {
    check_is_file(path)?;
    let mut keys = Vec::new();
    Text::open(path, options.encoding.as_deref())?.each_row(Syntax::Line, |line, mut cells| {
        let text = cells.remove(0);
        let key = if has_key(&text) { text } else { only_cell(&text) };
        let is_header =
            keys.is_empty() && (key_column([&key].into_iter()).is_some() || plain(&key) == "keys");
        if has_key(&key) || !(key.is_empty() || key.starts_with('#') || is_header) {
            keys.push((line, key));
        }
        Ok(Continue(()))
    })?;
    Ok(keys)
}

/// A spreadsheet quotes a cell that has a delimiter, and adds delimiters for the empty cells beside it.
fn only_cell(line: &str) -> String {
    let is_padding = |c: char| {
        c.is_whitespace()
            || c == '\u{FEFF}'
            || u8::try_from(c).is_ok_and(|c| DELIMITERS.contains(&c))
    };
    let cell = line.trim_matches(is_padding);
    let inside = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.map_or_else(|| cell.into(), |inside| inside.trim().replace("\"\"", "\""))
}

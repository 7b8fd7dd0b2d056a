//! Finds a table's syntax and header by its key column, and reads its rows.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use pcr_format::Value;

use crate::error::{Error, Result};
use crate::source::cells::spell;
use crate::source::columns::{is_image_name, plain};
use crate::source::names::strip_ending;
use crate::source::options::Options;
use crate::source::table::keyed::check_is_file;
use crate::source::table::records::{Record, Records};
use crate::source::table::text::{Syntax, Text};

/// The header is among this many rows.
const SAMPLED_ROWS: usize = 100;
pub(super) const DELIMITERS: [u8; 4] = *b"\t;,|";

const NO_HEADER: &str = "it has no header with a column \"key\" and another beside it; start it with a \
                         line such as key,label";

/// A whole table, in memory.
#[derive(Default)]
pub(super) struct Sheet {
    /// The columns beside the key.
    pub names: Vec<String>,
    pub rows: Vec<Row>,
    /// Whether all cells are text. Those of JSON Lines and Parquet have types.
    pub is_text: bool,
    pub may_have_decimal_commas: bool,
    pub has_semicolons: bool,
}

pub(super) struct Row {
    pub line: u64,
    pub key: String,
    /// The cells that are not empty, by column.
    pub cells: BTreeMap<usize, Value>,
}

struct Header {
    syntax: Syntax,
    line: u64,
    cells: Vec<String>,
    key: usize,
}

impl Sheet {
    pub fn read(path: &Path, options: &Options, has_key: &dyn Fn(&str) -> bool) -> Result<Self> {
        check_is_file(path)?;
        if strip_ending(&path.to_string_lossy(), &["parquet"]).is_some() {
            return Self::of_values(&Records::Parquet(path.into()));
        }
        let text = Text::open(path, options.encoding.as_deref())?;
        let records = Records::Text(text.clone(), Syntax::Line);
        let lines = records.first_lines(SAMPLED_ROWS)?.unwrap_or_default();
        match lines.iter().find(|line| !line.starts_with('#')) {
            Some(line) if matches!(&line[..], "{" | "[") || line.starts_with("[{") => {
                let cause = "it is JSON, but not one object on each line; save it as JSON Lines";
                Err(Error::in_source(path, cause))
            }
            Some(line) if line.starts_with('{') => Self::of_values(&records),
            _ => Self::of_text(&text, &Header::find(&text)?, has_key),
        }
    }

    pub fn column(&self, at: usize) -> impl Iterator<Item = &Value> {
        self.rows.iter().filter_map(move |row| row.cells.get(&at))
    }

    fn of_values(records: &Records) -> Result<Self> {
        let mut sheet = Self::default();
        records.each(|line, record| {
            let refuse =
                |cause: &str| Error::in_source(records.path(), format!("row {line}: {cause}"));
            let Record::Values(values) = record else { return Ok(Continue(())) };
            let mut values = values.map_err(|cause| refuse(&cause))?;
            let key = key_column(values.iter().map(|(name, _)| name));
            let key =
                match values.remove(key.ok_or_else(|| refuse("it has no \"key\"; add one"))?).1 {
                    Value::Text(key) => key,
                    other => spell(&other),
                };
            let column = |(name, value)| {
                let at = sheet.names.iter().position(|known| *known == name);
                let at = at.unwrap_or(sheet.names.len());
                sheet.names.extend((at == sheet.names.len()).then_some(name));
                (at, value)
            };
            let cells = values.into_iter().map(column).collect();
            if sheet.names.len() > 2 * pcr_format::MAX_FIELDS {
                return Err(refuse(
                    "the table has more columns than a dataset has fields; drop some",
                ));
            }
            sheet.rows.push(Row { line, key, cells });
            Ok(Continue(()))
        })?;
        Ok(sheet)
    }

    fn of_text(text: &Text, header: &Header, has_key: &dyn Fn(&str) -> bool) -> Result<Self> {
        let mut seen = HashSet::new();
        let is_repeated = |name: &&String| !name.is_empty() && !seen.insert(name.to_lowercase());
        if let Some(name) = header.cells.iter().find(is_repeated) {
            return Err(Error::in_source(
                &text.path,
                format!("two columns are called {name:?}; rename one"),
            ));
        }
        // A first column without a name only numbers the rows, as pandas and R write them.
        let is_row_number =
            |at: usize| at == 0 && matches!(&*plain(&header.cells[0]), "" | "unnamed0");
        let is_wanted = |&at: &usize| at != header.key && !is_row_number(at);
        let columns = Vec::from_iter((0..header.cells.len()).filter(is_wanted));
        let mut rows = Vec::new();
        text.each_row(header.syntax, |line, mut cells| {
            let refuse = |cause: &str| Error::in_source(&text.path, format!("row {line}: {cause}"));
            let is_sample = cells.get(header.key).is_some_and(|key| has_key(key));
            let is_comment = cells[0].starts_with('#') && !cells[0].starts_with("#N/A");
            // Titles stand above the header, and joined tables repeat it.
            if cells == header.cells || (!is_sample && (line < header.line || is_comment)) {
                return Ok(Continue(()));
            }
            if let Some(cause) = header.fault(&cells, &columns, has_key) {
                return Err(refuse(cause));
            }
            cells.resize(header.cells.len(), String::new());
            let mut take =
                |at: usize| Some(std::mem::take(&mut cells[at])).filter(|cell| !cell.is_empty());
            let key =
                take(header.key).ok_or_else(|| refuse("it has no key; fix or remove the row"))?;
            let cells =
                (0..).zip(&columns).filter_map(|(n, &at)| Some((n, Value::Text(take(at)?))));
            rows.push(Row { line, key, cells: cells.collect() });
            Ok(Continue(()))
        })?;
        Ok(Self {
            names: columns.iter().map(|&at| header.cells[at].clone()).collect(),
            rows,
            is_text: true,
            has_semicolons: header.syntax == Syntax::Delimited(b';'),
            may_have_decimal_commas: header.syntax != Syntax::Delimited(b','),
        })
    }
}

impl Header {
    /// The first row that has a key column and another, in any syntax. One that says `key` goes before the rest.
    fn find(text: &Text) -> Result<Self> {
        let mut found = Vec::new();
        for syntax in DELIMITERS.map(Syntax::Delimited).into_iter().chain([Syntax::Words]) {
            let mut rows = 0;
            // A wrong delimiter may fail where the right one does not.
            let _ = text.each_row(syntax, |line, cells| {
                rows += 1;
                let is_whole = syntax != Syntax::Words || rows == 1;
                if let Some(key) = key_column(cells.iter()).filter(|_| cells.len() > 1 && is_whole)
                {
                    found.push(Self { syntax, line, cells, key });
                }
                Ok(if rows < SAMPLED_ROWS { Continue(()) } else { Break(()) })
            });
        }
        let rank = |header: &Self| {
            let says_key = plain(&header.cells[header.key]) == "key";
            (
                header.syntax == Syntax::Words,
                !says_key,
                header.cells[0].starts_with('#'),
                header.line,
            )
        };
        found.into_iter().min_by_key(rank).ok_or_else(|| Error::in_source(&text.path, NO_HEADER))
    }

    fn fault(
        &self,
        cells: &[String],
        columns: &[usize],
        has_key: &dyn Fn(&str) -> bool,
    ) -> Option<&'static str> {
        let is_row = |line: &str| match self.syntax {
            Syntax::Delimited(delimiter) => {
                let key = line.split(char::from(delimiter)).nth(self.key);
                key.is_some_and(|key| has_key(key.trim().trim_matches('"')))
            }
            _ => false,
        };
        let lacks_name = |&at: &usize| {
            self.cells[at].is_empty() && cells.get(at).is_some_and(|cell| !cell.is_empty())
        };
        if cells.iter().flat_map(|cell| cell.lines().skip(1)).any(is_row) {
            Some("a quote is not closed, and swallows the next rows; close it")
        } else if cells.len() > self.cells.len() || columns.iter().any(lacks_name) {
            Some(
                "it has a cell for which the header has no name; name it, or quote cells that hold the delimiter",
            )
        } else {
            None
        }
    }
}

/// The column `key`, or else the only one that is named as a table of sources names its images.
pub(super) fn key_column<'a>(names: impl Iterator<Item = &'a String> + Clone) -> Option<usize> {
    let mut likely =
        names.clone().enumerate().filter(|(_, name)| is_image_name(name) && plain(name) != "id");
    let only = likely.next().filter(|_| likely.next().is_none()).map(|(at, _)| at);
    names.into_iter().position(|name| plain(name) == "key").or(only)
}

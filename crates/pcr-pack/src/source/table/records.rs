//! A table's records, whether it is delimited text, JSON Lines or Parquet.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use pcr_format::Value;
use serde_json::{Map, Value as Json};

use crate::error::Result;
use crate::sample::values;
use crate::source::parquet;
use crate::source::table::text::{Syntax, Text};

#[derive(Clone)]
pub(super) enum Records {
    /// `Syntax::Line` stands for JSON Lines.
    Text(Text, Syntax),
    Parquet(PathBuf),
}

pub(super) enum Record {
    Cells(Vec<String>),
    /// Values that have names and types of their own, or why the line is unreadable.
    Values(Result<Vec<(String, Value)>, String>),
}

impl Record {
    pub fn object(line: &str) -> Result<Vec<(String, Value)>, String> {
        let object: Map<String, Json> = serde_json::from_str(line)
            .map_err(|error| format!("it is no JSON object ({error}); fix it"))?;
        Ok(object
            .into_iter()
            .filter_map(|(name, json)| Some((name, values::from_json(json)?)))
            .collect())
    }
}

impl Records {
    pub fn path(&self) -> &Path {
        match self {
            Self::Text(text, _) => &text.path,
            Self::Parquet(path) => path,
        }
    }

    /// The same text, cut into cells in another way.
    pub fn cut(&self, syntax: Syntax) -> Self {
        if let Self::Text(text, _) = self { Self::Text(text.clone(), syntax) } else { self.clone() }
    }

    /// `None` unless the cells are all text.
    pub fn syntax(&self) -> Option<Syntax> {
        if let &Self::Text(_, syntax) = self {
            Some(syntax).filter(|&syntax| syntax != Syntax::Line)
        } else {
            None
        }
    }

    /// `None` unless the table is text.
    pub fn first_lines(&self, count: usize) -> Result<Option<Vec<String>>> {
        let Self::Text(text, _) = self else { return Ok(None) };
        let mut lines = Vec::new();
        text.each_row(Syntax::Line, |_, mut cells| {
            let is_long = cells[0].len() > 1 << 20;
            lines.append(&mut cells);
            Ok(if lines.len() == count || is_long {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        Ok(Some(lines))
    }

    /// Gives `visit` each record, with its line or number.
    pub fn each(
        &self,
        mut visit: impl FnMut(u64, Record) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        match self {
            Self::Parquet(path) => {
                parquet::each_row(path, |number, values| visit(number, Record::Values(Ok(values))))
            }
            Self::Text(text, syntax) => text.each_row(*syntax, |line, cells| match syntax {
                Syntax::Line if cells[0].starts_with('#') => Ok(ControlFlow::Continue(())),
                Syntax::Line => visit(line, Record::Values(Record::object(&cells[0]))),
                _ => visit(line, Record::Cells(cells)),
            }),
        }
    }
}

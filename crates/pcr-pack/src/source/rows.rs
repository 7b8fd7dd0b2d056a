//! Rows that a program hands over, such as those of a Hugging Face dataset in Python.

use std::collections::HashMap;
use std::path::Path;

use crate::error::Result;
use crate::source::cells::spell;
use crate::source::embedded::{Columns, Content, Row};
use crate::source::labels::typed::flag;
use crate::source::options::Options;
use crate::source::sink::Sink;

/// Starts on the rows, each time that it is called.
#[doc(hidden)]
pub type OpenRows = Box<dyn Fn() -> Box<dyn Iterator<Item = Result<Row>>> + Send + Sync>;

/// One split of a dataset in memory. Its rows get the same options and checks as a Parquet file's.
#[doc(hidden)]
pub struct Rows {
    /// What messages and keys call it.
    pub name: String,
    pub split: Option<String>,
    pub image_column: String,
    /// The other columns.
    pub columns: Vec<String>,
    /// The names that a column's integers stand for.
    pub classes: HashMap<String, Vec<String>>,
    pub open: OpenRows,
}

pub(super) fn read(rows: &Rows, options: &Options, sink: &mut Sink) -> Result<()> {
    let mut chosen = None;
    for row in (rows.open)() {
        let row = row?;
        let columns = match &mut chosen {
            Some(chosen) => chosen,
            None => {
                let content = |name: &String| {
                    let value = row.fields.iter().find(|(field, _)| field == name);
                    let is_flag = value.is_some_and(|(_, value)| {
                        Some(spell(value))
                            .filter(|cell| !cell.is_empty())
                            .and_then(|cell| flag(&cell))
                            .is_some()
                    });
                    (name.clone(), if is_flag { Content::Flag } else { Content::Other })
                };
                let mut first_row: Vec<_> = rows.columns.iter().map(content).collect();
                first_row.push((rows.image_column.clone(), Content::Image));
                let classes = |name: &str| Ok(rows.classes.get(name).cloned());
                chosen.insert(Columns::choose(
                    Path::new(&rows.name),
                    &first_row,
                    &classes,
                    options,
                    sink,
                )?)
            }
        };
        columns.put(row, options, sink)?;
    }
    Ok(())
}

//! Gathers all that a request and its files say, with each key replaced by its sample's id.

use std::path::Path;

use crate::edit::keys::{Keys, Spelling};
use crate::edit::request::{Action, Request};
use crate::edit::schema::Schema;
use crate::error::{Error, Result};
use crate::source::keyed::{Target, read_changes, read_keys};
use crate::source::names::some_of;

/// One thing that is to be done to one sample.
pub(super) struct Statement<'a> {
    pub id: u64,
    pub origin: Origin<'a>,
    pub action: Action,
}

/// Where something was said, for messages.
#[derive(Clone)]
pub(super) struct Origin<'a> {
    key: String,
    /// The file and the line, unless the caller gave it directly.
    row: Option<(&'a Path, u64)>,
}

impl Origin<'_> {
    pub fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        let key = &self.key;
        match self.row {
            Some((path, line)) => {
                Error::in_source(path, format!("row {line}, key {key:?}: {cause}"))
            }
            None => Error::Misuse(format!("key {key:?}: {cause}")),
        }
    }

    /// Words that follow "is also", for the other side of a conflict.
    pub fn place(&self) -> String {
        self.row
            .map_or("given".into(), |(path, line)| format!("in row {line} of {}", path.display()))
    }
}

struct Gatherer<'a, 'k> {
    keys: &'k Keys,
    statements: Vec<Statement<'a>>,
    unknown: Vec<Origin<'a>>,
}

impl<'a> Gatherer<'a, '_> {
    fn add(
        &mut self,
        origin: Origin<'a>,
        spelling: Spelling,
        actions: impl IntoIterator<Item = Action>,
    ) -> Result<()> {
        match self.keys.find(&origin.key, spelling)[..] {
            [] => self.unknown.push(origin),
            [id] => {
                let statement = |action| Statement { id, origin: origin.clone(), action };
                self.statements.extend(actions.into_iter().map(statement));
            }
            ref ids => {
                return Err(origin.refuse(format!(
                    "it is ambiguous, since it may mean any of the samples {ids:?}; spell it exactly as the \
                     dataset does, in JSON Lines or from a program if it starts or ends with a space"
                )));
            }
        }
        Ok(())
    }
}

/// The statements, and what the files gave reason to warn of. Any unknown key is an error.
pub(super) fn gather<'a>(
    request: &'a Request,
    keys: &Keys,
    schema: &Schema,
) -> Result<(Vec<Statement<'a>>, Vec<String>)> {
    let mut all = Gatherer { keys, statements: Vec::new(), unknown: Vec::new() };
    for (key, action) in &request.actions {
        all.add(Origin { key: key.clone(), row: None }, Spelling::Exact, [action.clone()])?;
    }
    let target = Target {
        has_key: &|key| !keys.find(key, Spelling::Trimmed).is_empty(),
        classes: &schema.classes,
        has_labels: keys.has_labels,
        is_multi_label: schema.is_multi_label,
        fields: &schema.fields,
    };
    let mut warnings = Vec::new();
    for path in &request.tables {
        let table = read_changes(path, &target, &request.reading, request.clear_empty)?;
        let spelling = if table.trims_keys { Spelling::Trimmed } else { Spelling::Saved };
        warnings.extend(table.warnings);
        for row in table.rows {
            let fields = row.fields.into_iter().map(|(name, value)| Action::Field(name, value));
            let actions = row.label.map(Action::Label).into_iter().chain(fields);
            all.add(Origin { key: row.key, row: Some((path, row.line)) }, spelling, actions)?;
        }
    }
    for path in &request.removal_lists {
        for (line, key) in read_keys(path, &request.reading, target.has_key)? {
            all.add(Origin { key, row: Some((path, line)) }, Spelling::Trimmed, [Action::Remove])?;
        }
    }
    let Some((first, others)) = all.unknown.split_first() else {
        return Ok((all.statements, warnings));
    };
    let mut others =
        Vec::from_iter(others.iter().map(|origin| &origin.key).filter(|key| **key != first.key));
    others.dedup();
    let others =
        if others.is_empty() { String::new() } else { format!(", nor {}", some_of(others)) };
    let is_number = first.row.is_some() && first.key.parse::<f64>().is_ok();
    let hint = if is_number {
        " (a spreadsheet may have taken it for a number, and dropped its zeros)"
    } else {
        ""
    };
    Err(first.refuse(format!(
        "the dataset has no such key{hint}{others}, so nothing was changed; give each key as the dataset \
         spells it, with its folders and extension"
    )))
}

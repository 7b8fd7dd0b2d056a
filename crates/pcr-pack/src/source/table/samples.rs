//! Turns a table's rows into samples.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::files::{Files, tidy};
use crate::source::gather::{self, Gatherer, Statement};
use crate::source::labels::choice::Origin;
use crate::source::labels::typed::{self, Reading};
use crate::source::names::some_of;
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::source::table::layout::{Layout, Row};
use crate::source::table::profile::{Profile, image_hash};

/// Where a metadata table lies among its images. The default suits a table that was given as the source.
#[derive(Default)]
pub(in crate::source) struct Scope {
    /// Only rows whose paths start so are read, and it is left out of their keys.
    pub within: String,
    /// The folder that holds the class folders, as the rows' paths spell it.
    pub classes_in: String,
    /// The class of the folder that the table itself is in.
    pub own_class: Option<String>,
}

impl Scope {
    fn class_of(&self, path: &str) -> Option<String> {
        let folder = || Some(path.strip_prefix(&self.classes_in)?.split_once('/')?.0.into());
        self.own_class.clone().or_else(folder)
    }
}

pub(super) struct Samples<'a> {
    pub layout: &'a Layout,
    pub profile: &'a Profile,
    pub split_column: Option<&'a str>,
    pub is_split: bool,
    pub scope: &'a Scope,
    pub options: &'a Options,
}

impl Samples<'_> {
    pub fn read(
        &self,
        limit: u64,
        mut files: Files,
        sink: &mut Sink,
        listed: &mut dyn FnMut(&Path),
    ) -> Result<()> {
        self.announce(sink)?;
        let mut gatherer = Gatherer::new(&self.profile.rows);
        let is_complete = self.layout.each_row(limit, &mut files, |mut row, files| {
            let split = if self.is_split { row.cell(self.split_column) } else { String::new() };
            // A row that is in no split is rejected in each.
            let lacks_split = self.options.splits_by_row() && split.is_empty();
            sink.enter_within((self.is_split && !lacks_split).then_some(&split[..]));
            let (whole_key, path) = files.find(&row.image).map_or((tidy(&row.image), None), |(key, path)| (key, Some(path)));
            let Some(key) = whole_key.strip_prefix(&self.scope.within).or(row.image.is_empty().then_some("")) else { return Ok(()) };
            path.iter().for_each(|path| listed(path));
            let reason = match (row.fault.take(), path) {
                (Some(fault), _) => fault,
                (None, None) if key.is_empty() => "it names no image; fix or remove the row".into(),
                (None, None) => "there is no such file; fix or remove the row, or give every folder of images as a `root`".into(),
                _ if lacks_split => "it has no split; give it one, or remove the row".into(),
                (None, Some(path)) => {
                    let statement = self.statement(&whole_key, row)?;
                    let rows = gatherer.add(image_hash(&split, &whole_key), statement);
                    return rows.map_or(Ok(()), |rows| self.put(key, path, rows, sink));
                }
            };
            sink.put(self.rejected(key, row.line, &reason))
        })?;
        sink.is_complete &= is_complete;
        Ok(())
    }

    /// Puts what is known before any row: the columns, the classes, and what may surprise the user.
    fn announce(&self, sink: &mut Sink) -> Result<()> {
        let Self { layout, profile, options, .. } = *self;
        let is_vector = options.one_hot && layout.labels.column().is_some();
        let is_judged = profile.is_complete && !profile.keeps_label_column && !is_vector;
        if let Some(cause) = profile.labels.objection(options).filter(|_| is_judged) {
            return Err(self.stop(cause));
        }
        sink.use_columns(layout.image_column(), &layout.labels, true)?;
        if let Origin::OneHot(columns) = &layout.labels.origin {
            sink.put(Item::Classes(columns.clone()))?;
        }
        // A class keeps its number even if all its files are gone.
        let classes =
            profile.labels.classes().iter().filter(|_| !profile.keeps_label_column && !is_vector);
        classes.cloned().try_for_each(|class| sink.put(Item::Class(class)))?;
        let mut notes: Vec<_> = profile.remarks(layout).filter(|_| !is_vector).collect();
        notes.extend(layout.paths.iter().map(|name| {
            format!(
                "{name:?} is kept as text; `file_column=\"{name}\"` packs the files that it names"
            )
        }));
        let combined =
            profile.labels.combinations.as_ref().filter(|found| !found.example.starts_with('['));
        if let (Some(found), Some(name), true) =
            (combined, layout.labels.column(), profile.keeps_label_column)
        {
            notes.push(format!(
                "if {:?} is a single class, pass `label_column=\"{name}\"`",
                found.example
            ));
        }
        if sink.has_lists {
            notes.push(
                "an image has several rows, so each field is a list with an item for each row"
                    .into(),
            );
        } else if let Some((line, key, count)) = &profile.rows.copies {
            notes.push(format!("left out {count} of the rows, which repeat an earlier row, such as row {line} for {key:?}"));
        }
        if let Some(name) = self
            .split_column
            .filter(|_| !self.is_split && profile.splits.len() > 1 && !options.no_splits)
        {
            let splits = some_of(&profile.splits);
            sink.put(Item::Warning(format!(
                "the rows of {splits} go into one dataset; `split_column=\"{name}\"` makes one of each, \
                 and `split` picks one"
            )))?;
        }
        notes.into_iter().try_for_each(|note| sink.put(Item::Note(note)))
    }

    fn statement(&self, key: &str, mut row: Row) -> Result<Statement> {
        let Self { profile, options, .. } = *self;
        let label = match &self.layout.labels.origin {
            Origin::Column(name) if options.one_hot => typed::take(name, &mut row.fields, options)
                .map(
                    |reading| if let Reading::Label(label) = reading { Some(label) } else { None },
                ),
            Origin::Column(name) if !profile.keeps_label_column => {
                let cell = row.cell(Some(name));
                row.fields.retain(|(field, _)| field != name);
                profile.labels.label(typed::first_word(&cell, options), options)
            }
            Origin::OneHot(columns) => typed::of_columns(columns, &mut row.fields, options)
                .map(|label| Some(label).filter(|label| *label != Label::None)),
            Origin::Folders if options.labels_from_folders => Ok(typed::of_folder(key)),
            Origin::Folders => Ok(self.scope.class_of(key).map(Label::Class)),
            _ => Ok(Some(Label::None)),
        };
        let label = label.map_err(|cause| self.stop(format!("row {}: {cause}", row.line)))?;
        let fields = row.fields.into_iter().filter_map(|field| profile.typed(field)).collect();
        Ok(Statement { line: row.line, label, fields })
    }

    fn put(
        &self,
        key: &str,
        path: PathBuf,
        mut rows: Vec<Statement>,
        sink: &mut Sink,
    ) -> Result<()> {
        let (line, files) = (rows[0].line, &self.layout.file_columns);
        let Some(label) =
            gather::label(key, &rows, sink.has_lists).map_err(|cause| self.stop(cause))?
        else {
            return sink.put(self.rejected(
                key,
                line,
                "it has no label; give it one, or remove the row",
            ));
        };
        let mut fields = match sink.has_lists {
            true => gather::fields(&rows, |name| {
                Some(name) == self.split_column || files.contains(name)
            }),
            false => rows.swap_remove(0).fields,
        };
        if let Some(reason) = files.load(&mut fields, Some(&path), sink.is_wanted())? {
            return sink.put(self.rejected(key, line, &reason));
        }
        if self.layout.records.syntax().is_some() {
            fields.iter_mut().for_each(|(name, _)| *name = name.to_lowercase());
        }
        if self.profile.keeps_label_column && !self.options.one_hot {
            sink.saw_list();
        }
        sink.put(Input { key: key.into(), label, data: Data::File(path), fields })
    }

    fn rejected(&self, key: &str, line: u64, reason: &str) -> Item {
        let table = self.layout.records.path().file_name().unwrap_or_default().display();
        let key = if key.is_empty() { format!("{table}:{line}") } else { key.into() };
        Item::rejected(key, format!("row {line} of {table}: {reason}"))
    }

    fn stop(&self, cause: String) -> Error {
        Error::in_source(self.layout.records.path(), cause)
    }
}

//! CSV, TSV, JSON Lines, Parquet and `path label` lists, as programs, spreadsheets and people write them.
//!
//! The first rows settle the syntax and the columns. One pass over all rows settles their types, and a
//! second gives the samples.

mod header;
pub(crate) mod keyed;
mod layout;
mod profile;
mod records;
mod samples;
mod split_list;
mod syntax;
mod text;

use std::path::Path;
use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::source::columns;
use crate::source::files::Files;
use crate::source::names::{some_of, strip_ending};
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::source::table::layout::Layout;
use crate::source::table::profile::{MAX_SPLITS, Profile};
use crate::source::table::records::Records;
use crate::source::table::samples::Samples;
pub(super) use crate::source::table::samples::Scope;
use crate::source::table::text::{Syntax, Text};

/// A preview judges the columns by this many lines.
const PREVIEW_LINES: u64 = 20_000;

pub(super) struct Table {
    layout: Layout,
    files: Files,
    split_column: Option<String>,
    /// Whether that column decides where rows go. Otherwise it is only a field.
    is_split: bool,
    /// Of the first lines, and of all.
    profiles: [OnceLock<Profile>; 2],
}

impl Table {
    /// `has_class_folders` tells that the folders have the labels, unless a column is named for them.
    pub fn open(
        path: &Path,
        is_parquet: bool,
        has_class_folders: bool,
        options: &Options,
    ) -> Result<Self> {
        let records = match is_parquet
            || strip_ending(&path.to_string_lossy(), &["parquet"]).is_some()
        {
            true => Records::Parquet(path.into()),
            false => Records::Text(Text::open(path, options.encoding.as_deref())?, Syntax::Line),
        };
        let (mut files, refuse) =
            (Files::new(path, options), |cause| Error::in_source(path, cause));
        let sample = syntax::find(records, &mut files)?;
        if options.roots.len() > 1 && options.roots.len() == options.names_of_sources().len() {
            files.keep_to_first_root(
                sample.rows.iter().flatten().filter(|cell| cell.parse::<u16>().is_err()),
            );
        }
        let mut layout = Layout::new(sample, has_class_folders, options).map_err(refuse)?;
        layout.split_list =
            options.split_list.as_ref().map(|list| split_list::read(list, options)).transpose()?;
        let split_column = match &options.split_column {
            _ if layout.split_list.is_some() => Some(split_list::COLUMN.into()),
            Some(wanted) => {
                Some(layout.names[columns::find(&layout.names, wanted).map_err(refuse)?].clone())
            }
            None => layout.split_column.clone(),
        };
        let is_chosen =
            options.splits_by_row() || (options.split.is_some() && options.split_names.is_empty());
        let is_split = is_chosen && split_column.is_some();
        Ok(Self { layout, files, split_column, is_split, profiles: Default::default() })
    }

    pub fn has_split_column(&self) -> bool {
        self.split_column.is_some()
    }

    /// Whether another column names files too.
    pub fn names_other_files(&self) -> bool {
        self.layout.paths.is_some()
    }

    /// The values of the column that the user named as the splits.
    pub fn splits(&self, options: &Options) -> Result<Vec<String>> {
        let Some(name) = self.split_column.as_ref().filter(|_| options.splits_by_row()) else {
            return Ok(Vec::new());
        };
        let splits = &self.profile(false, options)?.splits;
        if !(1..=MAX_SPLITS).contains(&splits.len()) {
            let found = if splits.is_empty() {
                "nothing".into()
            } else {
                some_of(splits.iter().take(4)) + " and so on"
            };
            let cause = format!(
                "a split column has 1 to {MAX_SPLITS} values, and {name:?} has {found}; check its name and its values"
            );
            return Err(Error::in_source(self.layout.records.path(), cause));
        }
        Ok(splits.iter().cloned().collect())
    }

    pub fn evidence(&self) -> String {
        let syntax = match self.layout.records.syntax() {
            Some(Syntax::Delimited(_)) if self.layout.names.len() == 1 => "a list".into(),
            Some(Syntax::Delimited(delimiter)) => {
                format!("delimited by {:?}", char::from(delimiter))
            }
            Some(_) => "delimited by spaces".into(),
            None => "a table of typed values".into(),
        };
        let (path, image) = (self.layout.records.path().display(), self.layout.image_column());
        format!(
            "{path} is {syntax}, and its column {image:?} names images in {:?}",
            self.files.roots
        )
    }

    /// Whether some image has several rows that differ.
    pub fn has_lists(&self, is_preview: bool, options: &Options) -> Result<bool> {
        Ok(self.profile(is_preview, options)?.rows.has_lists)
    }

    /// `listed` hears of each image that has a row.
    pub fn read(
        &self,
        scope: &Scope,
        options: &Options,
        sink: &mut Sink,
        listed: &mut dyn FnMut(&Path),
    ) -> Result<()> {
        let (layout, profile) = (&self.layout, self.profile(sink.is_preview(), options)?);
        let split_column = self.split_column.as_deref();
        let samples =
            Samples { layout, profile, split_column, is_split: self.is_split, scope, options };
        samples.read(limit(sink.is_preview()), self.files.clone(), sink, listed)
    }

    fn profile(&self, is_preview: bool, options: &Options) -> Result<&Profile> {
        let known = self
            .profiles
            .iter()
            .filter_map(OnceLock::get)
            .find(|known| known.is_complete || is_preview);
        if let Some(known) = known {
            return Ok(known);
        }
        let split = (self.split_column.as_deref(), self.is_split);
        let profile =
            Profile::take(&self.layout, limit(is_preview), self.files.clone(), split, options)?;
        Ok(self.profiles[usize::from(!is_preview)].get_or_init(|| profile))
    }
}

fn limit(is_preview: bool) -> u64 {
    if is_preview { PREVIEW_LINES } else { u64::MAX }
}

//! Finds a table's delimiter, header and columns, by which reading makes its cells name real files.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;

use serde_json::{Map, Value as Json};

use crate::error::{Error, Result};
use crate::image::load::looks_like_image;
use crate::source::columns;
use crate::source::names::has_image_extension;
use crate::source::options::Options;
use crate::source::table::files::Files;
use crate::source::table::text::{Syntax, Text};

const SAMPLED_ROWS: usize = 100;
const SAMPLED_BYTES: usize = 1 << 20;
/// The first of those that find the most files wins.
const SYNTAXES: [Syntax; 6] = [
    Syntax::Delimited(b'\t'),
    Syntax::Delimited(b';'),
    Syntax::Delimited(b','),
    Syntax::Delimited(b'|'),
    Syntax::PathFirst,
    Syntax::Words,
];

pub(super) struct Layout {
    /// `Line` stands for JSON Lines.
    pub syntax: Syntax,
    /// The lines before this one are titles and the header.
    pub first_line: u64,
    pub header: Option<Vec<String>>,
    /// A name for each column.
    pub names: Vec<String>,
    pub image: usize,
    pub label: Option<usize>,
}

type Rows = Vec<(u64, Vec<String>)>;

/// The first rows in one syntax.
struct Reading {
    syntax: Syntax,
    rows: Rows,
    /// The keys of JSON Lines.
    header: Option<Vec<String>>,
    /// For each column, how many different files it names.
    files: Vec<usize>,
    /// The first row that names a file.
    first_hit: usize,
}

impl Layout {
    pub fn find(text: &Text, options: &Options) -> Result<Self> {
        let refuse = |cause| Error::in_source(&text.path, cause);
        let (lines, mut files) = (sample(text, Syntax::Line)?, Files::new(&text.path, options));
        let mut readings = Vec::new();
        match lines.first().map(|(_, cells)| &cells[0][..]) {
            None => return Err(refuse("it is empty; check its path".into())),
            Some(first)
                if first != "[" && lines.iter().any(|(_, cells)| object(&cells[0]).is_ok()) =>
            {
                let (header, rows) = tabulate(&lines);
                readings.push(Reading::new(Syntax::Line, rows, Some(header), &mut files));
            }
            Some(line) if matches!(line, "{" | "[") || line.starts_with("[{") => {
                return Err(refuse(
                    "it is JSON, but not one object on each line; save it as JSON Lines".into(),
                ));
            }
            // A wrong delimiter may fail where the right one does not.
            Some(_) => readings.extend(SYNTAXES.into_iter().filter_map(|syntax| {
                Some(Reading::new(syntax, sample(text, syntax).ok()?, None, &mut files))
            })),
        }
        let best = readings.into_iter().rev().max_by_key(Reading::most_files);
        let Some(best) = best.filter(|best| best.most_files() > 0) else {
            let (line, cells) = &lines[lines.len() / 2];
            let (row, roots) = (cells[0].chars().take(200).collect::<String>(), &files.roots);
            return Err(refuse(format!(
                "no column names files that are in {roots:?}, and row {line} is {row:?}; give their \
                 folder with `root`"
            )));
        };
        best.into_layout(options).map_err(refuse)
    }
}

impl Reading {
    fn new(syntax: Syntax, rows: Rows, header: Option<Vec<String>>, files: &mut Files) -> Self {
        let (mut found, mut first_hit) = (Vec::<HashSet<String>>::new(), rows.len());
        for (at, (_, cells)) in rows.iter().enumerate() {
            found.resize(found.len().max(cells.len()), HashSet::new());
            for (keys, cell) in found.iter_mut().zip(cells) {
                let key = files.find(cell).filter(|(key, path)| {
                    has_image_extension(key) || looks_like_image(path).unwrap_or(false)
                });
                first_hit = if key.is_some() { first_hit.min(at) } else { first_hit };
                keys.extend(key.map(|(key, _)| key));
            }
        }
        Self { syntax, rows, header, files: found.iter().map(HashSet::len).collect(), first_hit }
    }

    fn most_files(&self) -> usize {
        self.files.iter().copied().max().unwrap_or(0)
    }

    fn into_layout(mut self, options: &Options) -> Result<Layout, String> {
        let header_row = if self.header.is_some() { None } else { self.header_row(options) };
        let first_row = header_row.map_or_else(|| self.first_row(), |at| at + 1);
        let first_line = if self.header.is_some() { 0 } else { self.rows[first_row].0 };
        let header = self.header.take().or(header_row.map(|at| self.rows[at].1.clone()));
        let data = &self.rows[first_row..];
        let width = header.as_ref().map_or_else(|| self.usual_width(), Vec::len);
        let mut names = header.clone().unwrap_or_default();
        names.resize(width, String::new());
        // Beside named columns, one without a name holds row numbers, as pandas and R write them.
        let is_filled = |at| {
            data.iter().any(|(_, cells)| cells.get(at).is_some_and(|c: &String| !c.is_empty()))
        };
        let mut others: Vec<_> = (0..width)
            .filter(|&at| is_filled(at) && !(header.is_some() && names[at].is_empty()))
            .collect();
        for (at, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = format!("column_{}", at + 1);
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
            return Err(format!("two columns are called {name:?}; rename one"));
        }

        let image = match &options.image_column {
            Some(wanted) => columns::find(&names, wanted)?,
            None => {
                let mut found: Vec<_> = (0..width.min(self.files.len()))
                    .filter(|&at| self.files[at] * 2 > self.most_files())
                    .collect();
                // Small integers name files by chance, when those are called 0.jpg and 1.jpg.
                let is_spelled = |&at: &usize| {
                    data.iter()
                        .any(|(_, cells)| cells.get(at).is_some_and(|c| has_image_extension(c)))
                };
                if found.iter().any(is_spelled) {
                    found.retain(is_spelled);
                }
                columns::choose_image(&names, &found)?
            }
        };
        others.retain(|&at| at != image);
        let label = match columns::choose_label(&names, options)? {
            None if !options.no_labels => columns::guess_label(&names, &others)?,
            label => label,
        };
        Ok(Layout { syntax: self.syntax, first_line, header, names, image, label })
    }

    fn usual_width(&self) -> usize {
        let widths = self.rows[self.first_hit..].iter().map(|(_, cells)| cells.len());
        let count = |width: &usize| (widths.clone().filter(|other| other == width).count(), *width);
        widths.clone().max_by_key(count).unwrap_or(0)
    }

    /// A row above the first file may be a title, the header, or a sample whose file is missing.
    fn header_row(&self, options: &Options) -> Option<usize> {
        let (above, below) = self.rows.split_at(self.first_hit);
        let is_asked = |cell: &str| {
            let asked = [&options.image_column, &options.label_column].into_iter().flatten();
            asked
                .filter(|name| name.parse::<u64>().is_err())
                .any(|name| columns::plain(name) == columns::plain(cell))
        };
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_data = |(at, cell): (usize, &String)| {
            let recurs =
                !cell.is_empty() && below.iter().any(|(_, cells)| cells.get(at) == Some(cell));
            let is_id = self.files[at] > 0 && cell.contains(|c: char| c.is_ascii_digit());
            recurs || is_id || has_image_extension(cell) || cell.parse::<i64>().is_ok()
        };
        let known = |cells: &[String]| {
            cells.iter().filter(|cell| columns::is_known(cell) || is_asked(cell)).count()
        };
        let score = |cells: &[String]| {
            let is_wide = cells.len() >= self.usual_width()
                && filled(cells) + 1 >= filled(&below[0].1).max(2);
            let is_header = match known(cells) {
                0 => {
                    is_wide
                        && filled(cells) >= filled(&below[0].1).min(2)
                        && !cells.iter().enumerate().any(is_data)
                }
                _ => !cells.iter().any(|cell| has_image_extension(cell)),
            };
            is_header.then(|| (is_wide, known(cells)))
        };
        let scored =
            above.iter().enumerate().filter_map(|(at, (_, cells))| Some((score(cells)?, at)));
        scored.max().map(|(_, at)| at)
    }

    /// In a table without a header, the first row that is no title.
    fn first_row(&self) -> usize {
        let is_title = |(_, cells): &&(u64, Vec<String>)| {
            cells.len() < self.usual_width() && !cells.iter().any(|cell| has_image_extension(cell))
        };
        self.rows[..self.first_hit].iter().take_while(is_title).count()
    }
}

fn sample(text: &Text, syntax: Syntax) -> Result<Rows> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    text.each_row(syntax, |line, cells| {
        bytes += cells.iter().map(|cell| cell.len() + 16).sum::<usize>();
        rows.push((line, cells));
        let is_enough = rows.len() == SAMPLED_ROWS || (bytes > SAMPLED_BYTES && rows.len() > 2);
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(rows)
}

pub(super) fn object(line: &str) -> serde_json::Result<Map<String, Json>> {
    serde_json::from_str(line)
}

/// A JSON value as a table's cell would spell it.
pub(super) fn spell(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

/// JSON Lines as a header and rows of text.
fn tabulate(lines: &Rows) -> (Vec<String>, Rows) {
    let objects = lines.iter().filter_map(|(line, cells)| Some((*line, object(&cells[0]).ok()?)));
    let objects: Vec<_> = objects.collect();
    let names: BTreeSet<_> = objects.iter().flat_map(|(_, object)| object.keys()).collect();
    let names: Vec<_> = names.into_iter().take(2 * pcr_format::MAX_FIELDS).cloned().collect();
    let cells = |object: &Map<_, _>| {
        names.iter().map(|name| object.get(name).map(spell).unwrap_or_default()).collect()
    };
    let rows = objects.iter().map(|(line, object)| (*line, cells(object))).collect();
    (names, rows)
}

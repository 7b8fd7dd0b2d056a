//! Finds a table's syntax: the one in which the cells of its first rows name the most images.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;

use crate::error::{Error, Result};
use crate::image::load::looks_like_image;
use crate::source::cells::spell;
use crate::source::files::Files;
use crate::source::names::has_image_extension;
use crate::source::splits::is_plain_split;
use crate::source::table::header::Cells;
use crate::source::table::records::{Record, Records};
use crate::source::table::text::Syntax;

const SAMPLED_ROWS: usize = 100;
const SAMPLED_BYTES: usize = 1 << 20;
/// The first of those that find the most files wins.
const SYNTAXES: [Syntax; 7] = [
    Syntax::Delimited(b'\t'),
    Syntax::Delimited(b';'),
    Syntax::Delimited(b','),
    Syntax::Delimited(b'|'),
    Syntax::PathFirst,
    Syntax::LastWord,
    Syntax::Words,
];

/// The first rows in one syntax.
pub(super) struct Sample {
    pub records: Records,
    pub lines: Vec<u64>,
    pub rows: Vec<Cells>,
    /// The names that the rows themselves give their cells, in JSON Lines and Parquet.
    pub names: Option<Cells>,
    /// For each column, how many different images it names.
    pub images: Vec<usize>,
    /// The first row that names one.
    pub first_hit: usize,
}

pub(super) fn find(records: Records, files: &mut Files) -> Result<Sample> {
    let refuse = |cause| Error::in_source(records.path(), cause);
    let mut samples = Vec::new();
    match records.first_lines(SAMPLED_ROWS)? {
        Some(lines) if lines.is_empty() => {
            return Err(refuse("it is empty; check its path".into()));
        }
        Some(lines)
            if lines[0] == "[" || !lines.iter().any(|line| Record::object(line).is_ok()) =>
        {
            if matches!(&lines[0][..], "{" | "[") || lines[0].starts_with("[{") {
                return Err(refuse(
                    "it is JSON, but not one object on each line; save it as JSON Lines".into(),
                ));
            }
            // A wrong delimiter may fail where the right one does not.
            samples.extend(
                SYNTAXES.iter().filter_map(|&syntax| Sample::take(records.cut(syntax), files).ok()),
            );
        }
        _ => samples.push(Sample::take(records.clone(), files)?),
    }
    if samples.iter().all(|sample| sample.most_images() == 0) {
        return Err(refuse(no_images(&samples, files)));
    }
    let best = samples.into_iter().rev().max_by_key(|sample| sample.rank());
    Ok(best.expect("one has images"))
}

fn no_images(samples: &[Sample], files: &Files) -> String {
    // Rows far apart, since the images may lie in several folders.
    let rows = samples
        .iter()
        .flat_map(|sample| sample.rows.iter().rev().step_by(sample.rows.len().div_ceil(6).max(1)));
    let cells = rows.flatten().map(String::as_str).filter(|cell| {
        (1..512).contains(&cell.len()) && (cell.len() > 3 || cell.parse::<f64>().is_err())
    });
    let mut cells = Vec::from_iter(cells.collect::<BTreeSet<_>>());
    cells.sort_by_key(|cell| (!has_image_extension(cell), cell.len()));
    cells.truncate(32);
    let roots = files.likely_roots(&cells);
    let remedy = if !roots.is_empty() {
        let each = roots.iter().map(|root| format!("`root=\"{}\"`", root.display()));
        format!("its images are elsewhere: pass {}", each.collect::<Vec<_>>().join(" and "))
    } else if cells.iter().any(|cell| cell.starts_with("http://") || cell.starts_with("https://")) {
        "it lists URLs, so download the images first, as img2dataset does".into()
    } else {
        "if this table does list images, unpack them if need be, and give their folder as `root`"
            .into()
    };
    let example = cells.first().map(|cell| format!(", such as {cell:?},")).unwrap_or_default();
    format!("none of its first cells{example} names an image in {:?}; {remedy}", files.roots)
}

impl Sample {
    fn take(records: Records, files: &mut Files) -> Result<Self> {
        let (mut lines, mut rows, mut names, mut bytes) =
            (Vec::new(), Vec::new(), None::<Cells>, 0);
        records.each(|line, record| {
            let cells = match record {
                Record::Cells(cells) => cells,
                Record::Values(values) => {
                    let (names, mut cells) = (names.get_or_insert_default(), Cells::new());
                    for (name, value) in
                        values.into_iter().flatten().take(2 * pcr_format::MAX_FIELDS)
                    {
                        let at =
                            names.iter().position(|known| *known == name).unwrap_or(names.len());
                        if at < 2 * pcr_format::MAX_FIELDS {
                            names.extend((at == names.len()).then_some(name));
                            cells.resize(names.len(), String::new());
                            cells[at] = spell(&value);
                        }
                    }
                    cells
                }
            };
            bytes += cells.iter().map(|cell| cell.len() + 16).sum::<usize>();
            lines.push(line);
            rows.push(cells);
            let is_enough = rows.len() == SAMPLED_ROWS || (bytes > SAMPLED_BYTES && rows.len() > 2);
            Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let (mut found, mut first_hit) = (Vec::<HashSet<String>>::new(), rows.len());
        for (at, cells) in rows.iter().enumerate() {
            found.resize(found.len().max(cells.len()), HashSet::new());
            for (keys, cell) in found.iter_mut().zip(cells) {
                if let Some((key, path)) = files.find(cell)
                    && (has_image_extension(&key) || looks_like_image(&path).unwrap_or(false))
                {
                    first_hit = first_hit.min(at);
                    keys.insert(key);
                }
            }
        }
        Ok(Self {
            records,
            lines,
            rows,
            names,
            images: found.iter().map(HashSet::len).collect(),
            first_hit,
        })
    }

    pub fn most_images(&self) -> usize {
        self.images.iter().copied().max().unwrap_or(0)
    }

    fn rank(&self) -> (usize, bool, bool) {
        let is_delimited = matches!(self.records.syntax(), Some(Syntax::Delimited(_)));
        (self.most_images(), is_delimited, self.has_a_column_for_each_word())
    }

    /// Whether the words after a path are columns, and not one label such as `golden retriever`.
    fn has_a_column_for_each_word(&self) -> bool {
        let (above, data) = self.rows.split_at(self.first_hit);
        let width = data.first().map_or(0, Vec::len);
        let all = |at: usize, test: &dyn Fn(&str) -> bool| data.iter().all(|row| test(&row[at]));
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        self.records.syntax() == Some(Syntax::Words)
            && width > 2
            && data.iter().all(|row| row.len() == width)
            && (above.last().is_some_and(|header| header.len() == width)
                || all(width - 1, &is_plain_split)
                || (all(width - 1, &is_number) && all(width - 2, &is_number)))
    }
}

//! Writes the description of a source file, and proves it by following it.

use std::ops::Range;

use memchr::memmem;

use super::Rebuilder;
use super::observe::{Observed, Observer};
use super::steps::{Description, Origin, Scan, Step, Writer};
use crate::huffman::{Class, Table};
use crate::syntax::marker::{APP0, APP15, COM, DHT, DQT, EOI, SOS};
use crate::syntax::{self, Segments, Stream};

/// The first level's tables and frame header lie within this many bytes.
const HEADER_BYTES: usize = 1024;

/// A description from which `stored` rebuilds `file`. At worst it holds the whole file.
///
/// `source` is `file`, parsed.
pub(crate) fn describe(file: &[u8], source: &Stream, stored: &mut Rebuilder<'_>) -> Vec<u8> {
    let digest = blake3::hash(file);
    if stored.decode().is_ok() && same_blocks(source, stored.stream) {
        // Most encoders make all the usual choices, and trying those is quicker than looking.
        for observes in [false, true] {
            let mut describer = Describer {
                file,
                source,
                stored,
                observes,
                writer: Writer::new(&digest, file.len()),
                described: 0,
                copy: None,
                metadata_used: 0,
                tables: Vec::new(),
            };
            if describer.walk().is_none() {
                break;
            }
            let description = describer.writer.0;
            let rebuilt = Description::parse(&description).and_then(|steps| stored.follow(steps));
            if rebuilt.is_ok_and(|rebuilt| rebuilt == file) {
                return description;
            }
        }
    }
    let mut whole = Writer::new(&digest, file.len());
    whole.step(&Step::Literal(file));
    whole.0
}

fn same_blocks(a: &Stream, b: &Stream) -> bool {
    let sampling =
        |stream: &Stream| Vec::from_iter(stream.frame.components.iter().map(|c| c.sampling));
    a.frame.size == b.frame.size && sampling(a) == sampling(b)
}

struct Describer<'a, 'b> {
    file: &'a [u8],
    source: &'a Stream,
    stored: &'a mut Rebuilder<'b>,
    /// Whether to look for each scan's choices, or take the usual ones.
    observes: bool,
    writer: Writer,
    /// How much of the file the steps so far make, `copy` included.
    described: usize,
    /// A step that is not written yet, since the next may lengthen it.
    copy: Option<(Origin, Range<usize>)>,
    metadata_used: usize,
    /// Where the Huffman tables so far lie in the file.
    tables: Vec<Range<usize>>,
}

impl Describer<'_, '_> {
    /// What no other step makes becomes literal bytes, such as stray ones and those after EOI.
    fn walk(&mut self) -> Option<()> {
        let (file, mut scans) = (self.file, self.source.scans.iter());
        let mut segments = Segments::after_soi(file).ok()?;
        self.copy(0..2, Origin::FirstLevel, 0);
        while let Some((code, body)) = segments.next().ok()?.filter(|&(code, _)| code != EOI) {
            let end = file.len() - segments.rest().len();
            let segment = end.checked_sub(body.len() + 4)?..end;
            let metadata = &self.stored.metadata[self.metadata_used..];
            match code {
                SOS => {
                    let scan = scans.next()?;
                    self.scan(scan, end..end + scan.stuffed_len)?;
                    segments = Segments::new(&file[self.described..]);
                }
                APP0..=APP15 | COM if metadata.starts_with(&file[segment.clone()]) => {
                    self.copy(segment.clone(), Origin::Metadata, self.metadata_used);
                    self.metadata_used += segment.len();
                }
                DHT | DQT => self.table_segment(code, segment)?,
                _ => drop(self.copy_if_found(segment)),
            }
        }
        self.catch_up(file.len());
        Some(())
    }

    fn table_segment(&mut self, code: u8, segment: Range<usize>) -> Option<()> {
        let is_copied = self.copy_if_found(segment.clone());
        // Each table follows a byte that names its slot.
        let mut start = segment.start + 5;
        while start < segment.end {
            let len = match code {
                DHT => Table::stored_len(&self.file[start..])?,
                _ => 64 << u8::from(self.file[start - 1] >> 4 != 0),
            };
            if code == DHT {
                self.tables.push(start..start + len);
            }
            if !is_copied {
                self.copy_if_found(start..start + len);
            }
            start += len + 1;
        }
        Some(())
    }

    fn scan(&mut self, scan: &syntax::Scan, data: Range<usize>) -> Option<()> {
        let (spec, mut distances) = (scan.spec, [[0; 2]; 4]);
        for place in 0..spec.components().len() {
            for class in Scan::classes(&spec).into_iter().flatten() {
                let table = &self.source.tables[scan.tables[class as usize][place]];
                distances[place][class as usize] = self.distance(class, table, data.start)?;
            }
        }
        let mut step = Scan {
            spec,
            interval: if scan.interval < scan.mcus { scan.interval } else { 0 },
            distances,
            has_runs: spec.ss == 0 || can_code_runs(&self.source.tables[scan.tables[1][0]]),
            padding: 0xFF,
            padding_blocks: &[],
            band_ends: &[],
            interval_ends: &[],
        };
        let mut observed = Observed::default();
        if self.observes {
            let tables = step.tables(&self.file[..data.start]).ok()?;
            let mut observer = Observer::new(self.source, scan, &self.file[data.clone()]);
            self.stored.encode(&step, &tables, &mut observer, &mut Vec::new());
            observed = observer.finish();
        }
        (step.padding, step.padding_blocks) = (observed.padding, &observed.padding_blocks);
        (step.band_ends, step.interval_ends) = (&observed.band_ends, &observed.interval_ends);
        self.catch_up(data.start);
        self.writer.step(&Step::Scan(step));
        self.described = data.end;
        Some(())
    }

    /// How far before `end` the file last defines `table`, or its number among the standard's.
    fn distance(&self, class: Class, table: &Table, end: usize) -> Option<usize> {
        let is_table = |at: &&Range<usize>| table.is_stored_as(&self.file[(*at).clone()]);
        (0..2)
            .find(|&slot| Table::standard(class, slot == 1) == *table)
            .or_else(|| self.tables.iter().rfind(is_table).map(|at| end - at.start))
    }

    fn copy_if_found(&mut self, range: Range<usize>) -> bool {
        let found = [Origin::FirstLevel, Origin::StandardTables].into_iter().find_map(|origin| {
            let bytes = self.stored.origin(origin);
            let header = &bytes[..bytes.len().min(HEADER_BYTES)];
            Some((origin, memmem::find(header, self.file.get(range.clone())?)?))
        });
        found.map(|(origin, start)| self.copy(range, origin, start)).is_some()
    }

    /// Makes `range` of the file from the bytes of `origin` at `start`.
    fn copy(&mut self, range: Range<usize>, origin: Origin, start: usize) {
        match &mut self.copy {
            Some((last, copied))
                if (*last, copied.end, self.described) == (origin, start, range.start) =>
            {
                copied.end += range.len();
            }
            _ => {
                self.catch_up(range.start);
                self.copy = Some((origin, start..start + range.len()));
            }
        }
        self.described = range.end;
    }

    /// Writes the steps that make the file up to `end`.
    fn catch_up(&mut self, end: usize) {
        if let Some((origin, range)) = self.copy.take() {
            self.writer.step(&Step::Copy(origin, range));
        }
        if self.described < end {
            self.writer.step(&Step::Literal(&self.file[self.described..end]));
            self.described = end;
        }
    }
}

/// Whether a table has a code that ends more than one block.
fn can_code_runs(table: &Table) -> bool {
    let mut found = false;
    table.for_each_code(|code| found |= matches!((code.symbol >> 4, code.symbol & 15), (1..15, 0)));
    found
}

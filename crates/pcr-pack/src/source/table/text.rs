//! A text file's rows, whatever its encoding and line ends.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Context, Error, Result};
use crate::image::identify::starts_as_image;
use crate::source::metered::Metered;
use crate::source::names::has_image_extension;
use crate::storage::File;

const MAX_ROW_BYTES: u64 = 16 << 20;
const MAX_COLUMNS: usize = 16_384;

/// How a line is cut into cells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Delimited(u8),
    /// `path label`, where either may have spaces if the path has an extension.
    PathFirst,
    /// Two cells, of which only the first may have spaces.
    LastWord,
    Words,
    /// One cell.
    Line,
}

#[derive(Clone)]
pub(super) struct Text {
    pub path: PathBuf,
    encoding: Option<&'static Encoding>,
}

impl Text {
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Self> {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(1024).read_to_end(&mut start))
            .cannot("read", path)?;
        let zeros =
            |parity| start.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
        let encoding = match (encoding, zeros(0), zeros(1)) {
            (Some(name), ..) => Some(Encoding::for_label(name.as_bytes()).ok_or_else(|| {
                Error::Misuse(format!("{name:?} is no encoding; give one such as windows-1252"))
            })?),
            (None, 0, 0) if !(starts_as_image(&start) && str::from_utf8(&start).is_err()) => None,
            _ if Encoding::for_bom(&start).is_some() => None,
            (None, 0, odd) if odd * 4 > start.len() => Some(UTF_16LE),
            (None, even, 0) if even * 4 > start.len() => Some(UTF_16BE),
            _ => {
                let cause = "not a folder, a text table, an archive, a TFRecord or Parquet; give a \
                             folder of images, or save a spreadsheet as CSV";
                return Err(Error::in_source(path, cause));
            }
        };
        Ok(Self { path: path.into(), encoding })
    }

    /// Gives `visit` each row that is not blank, trimmed, with the line that it starts on.
    pub fn each_row(
        &self,
        syntax: Syntax,
        mut visit: impl FnMut(u64, Vec<String>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let file = File::open(&self.path).cannot("open", &self.path)?;
        let mut decoding = DecodeReaderBytesBuilder::new();
        decoding.encoding(self.encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        let inner =
            LineFeeds { inner: decoding.build(file), after_return: false }.chain(&b"\n"[..]);
        let (allowance, complaint) =
            (Cell::new(0), "it is past the limit of 16 MiB, or a quote is never closed");
        let mut rows = Rows::new(Metered { inner, allowance: &allowance, complaint }, syntax);
        let mut line = 0;
        loop {
            allowance.set(MAX_ROW_BYTES);
            let cells = rows.next(&mut line).map_err(|cause| match cause.raw_os_error() {
                Some(_) => Error::Io { action: "read", path: self.path.clone(), cause },
                None => Error::in_source(&self.path, format!("row {line}: {cause}")),
            })?;
            let Some(mut cells) = cells else { return Ok(()) };
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if !cells.is_empty() && visit(line, cells)?.is_break() {
                return Ok(());
            }
        }
    }
}

enum Rows<R> {
    Delimited(Box<csv::Reader<R>>, csv::ByteRecord),
    Lines(BufReader<R>, Syntax),
}

impl<R: Read> Rows<R> {
    fn new(text: R, syntax: Syntax) -> Self {
        let Syntax::Delimited(delimiter) = syntax else {
            return Self::Lines(BufReader::new(text), syntax);
        };
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true);
        Self::Delimited(reader.from_reader(text).into(), csv::ByteRecord::new())
    }

    fn next(&mut self, line: &mut u64) -> io::Result<Option<Vec<String>>> {
        *line += 1;
        let too_wide =
            || io::Error::other(format!("it is past the limit of {MAX_COLUMNS} columns"));
        match self {
            Self::Delimited(reader, record) => {
                let unwrap = |error: csv::Error| match error.into_kind() {
                    csv::ErrorKind::Io(cause) => cause,
                    other => io::Error::other(format!("{other:?}")),
                };
                if !reader.read_byte_record(record).map_err(unwrap)? {
                    return Ok(None);
                }
                // The reader's own start of a row comes before the blank lines above it.
                let breaks = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
                *line = reader.position().line().saturating_sub(1 + breaks).max(*line);
                if record.len() > MAX_COLUMNS {
                    return Err(too_wide());
                }
                record.iter().map(|cell| utf8(cell).map(clean)).collect::<io::Result<_>>().map(Some)
            }
            Self::Lines(reader, syntax) => {
                let mut bytes = Vec::new();
                if reader.read_until(b'\n', &mut bytes)? == 0 {
                    return Ok(None);
                }
                let text = utf8(&bytes)?.trim();
                Ok(Some(match syntax {
                    Syntax::Line => vec![text.into()],
                    _ if text.split_whitespace().nth(MAX_COLUMNS).is_some() => {
                        return Err(too_wide());
                    }
                    Syntax::PathFirst => path_first(text),
                    Syntax::LastWord => match text.rsplit_once(char::is_whitespace) {
                        Some((start, last)) => vec![clean(&format!(" {start}")), last.into()],
                        None => vec![text.into()],
                    },
                    _ => text.split_whitespace().map(clean).collect(),
                }))
            }
        }
    }
}

fn utf8(bytes: &[u8]) -> io::Result<&str> {
    let cause = "it is not UTF-8; save it as CSV UTF-8, or pass `encoding`, such as windows-1252";
    str::from_utf8(bytes).map_err(|_| io::Error::other(cause))
}

/// Trims a cell. A space before a quote hides it from the CSV reader, so such quotes go here.
fn clean(cell: &str) -> String {
    let text =
        cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}'));
    let inside = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside
        .filter(|_| cell.starts_with(' '))
        .map_or_else(|| text.into(), |text| text.replace("\"\"", "\""))
}

/// The path ends with the first word that has an image's extension, or else with the first word.
fn path_first(line: &str) -> Vec<String> {
    let ends = || line.match_indices(char::is_whitespace).map(|(at, _)| at);
    let is_path = |&end: &usize| has_image_extension(line[..end].trim_end_matches('"'));
    let end = ends().chain([line.len()]).find(is_path).or(ends().next()).unwrap_or(line.len());
    let (path, rest) = line.split_at(end);
    let are_numbers = rest.split_whitespace().all(|word| word.parse::<f64>().is_ok());
    let rest = if are_numbers { rest.split_whitespace().collect() } else { vec![rest] };
    [path].into_iter().chain(rest).map(|cell| clean(&format!(" {cell}"))).collect()
}

/// Turns CRLF and CR into LF.
struct LineFeeds<R> {
    inner: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (len, mut kept) = (self.inner.read(buffer)?, 0);
            for at in 0..len {
                let byte = buffer[at];
                if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || len == 0 {
                return Ok(kept);
            }
        }
    }
}

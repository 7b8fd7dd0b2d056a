//! Tells what kind of source a file is.

use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::{Context, Error, Result};
use crate::source::archive::walk::{self, TAR_ENDINGS};
use crate::source::names::strip_ending;
use crate::source::options::{Format, Options};
use crate::source::reader::{Kind, Reader};
use crate::source::table::Table;
use crate::source::tfrecord;
use crate::storage::File;

const GZIP_MAGIC: &[u8] = b"\x1F\x8B";

/// A file that may hold images.
#[derive(Clone, Copy)]
pub(super) enum Container {
    Archive(walk::Format),
    TfRecord { is_gzip: bool },
    Parquet,
}

impl Container {
    /// Whether a source of this format may be, or be made of, such files.
    pub fn fits(self, format: Format) -> bool {
        match self {
            Self::Archive(_) => {
                matches!(format, Format::Folder | Format::ClassFolders | Format::WebDataset)
                    || format.is_annotated()
            }
            Self::TfRecord { .. } => format == Format::TfRecord,
            Self::Parquet => matches!(format, Format::Parquet | Format::Table),
        }
    }
}

/// What a file that was given as a source is, unless it is a text table.
pub(super) fn container(path: &Path, options: &Options) -> Result<Option<Container>> {
    let (found, is_gzip) = sniff(path)?;
    Ok(match options.format {
        None => found,
        Some(format) if found.is_some_and(|found| found.fits(format)) => found,
        Some(format) if format == Format::Table || format.is_annotated() => None,
        Some(Format::TfRecord) => Some(Container::TfRecord { is_gzip }),
        Some(Format::Parquet) => Some(Container::Parquet),
        Some(Format::Extracted) => {
            return Err(Error::in_source(path, "give the folder that was extracted"));
        }
        // Old tars have no signature.
        Some(_) => Some(Container::Archive(walk::Format::Tar { is_gzip })),
    })
}

/// By content, and then by name, so that a damaged shard is an error and never passed over. Also tells
/// whether the file is gzipped.
pub(super) fn sniff(path: &Path) -> Result<(Option<Container>, bool)> {
    let open = || File::open(path).cannot("open", path);
    let mut start = Vec::new();
    open()?.take(512).read_to_end(&mut start).cannot("read", path)?;
    let is_gzip = start.starts_with(GZIP_MAGIC) && !tfrecord::starts_one(&start);
    if is_gzip {
        start.clear();
        // Whoever reads the file reports its damage.
        let _ = MultiGzDecoder::new(open()?).take(512).read_to_end(&mut start);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |endings| strip_ending(&name, endings).is_some();
    let tar = Container::Archive(walk::Format::Tar { is_gzip });
    let zip = Container::Archive(walk::Format::Zip);
    let container = match &start[..] {
        _ if start.get(257..262) == Some(b"ustar") => tar,
        _ if tfrecord::starts_one(&start) => Container::TfRecord { is_gzip },
        [b'P', b'A', b'R', b'1', ..] => Container::Parquet,
        [b'P', b'K', 3, 4, ..] if !is_named(&["xlsx", "ods", "docx", "npz", "pt", "pth"]) => zip,
        _ if is_named(&["tar.xz", "tar.bz2", "tar.zst", "7z", "rar"]) => {
            let cause = "only tar, tar.gz and zip archives are read; decompress it first";
            return Err(Error::in_source(path, cause));
        }
        _ if start.starts_with(b"version https://git-lfs") => {
            let cause = "it is a Git LFS pointer, and not the file; run \"git lfs pull\"";
            return Err(Error::in_source(path, cause));
        }
        _ if is_named(&["arrow"]) => {
            let cause = "Arrow files are not read; open them with Python's datasets, and give that to pcrecords.pack";
            return Err(Error::in_source(path, cause));
        }
        _ if is_named(&TAR_ENDINGS) => tar,
        _ if is_named(&["zip"]) => zip,
        _ if is_named(&["parquet"]) => Container::Parquet,
        _ if name.contains(".tfrec") && !is_named(&["idx", "index"]) => {
            Container::TfRecord { is_gzip }
        }
        _ => return Ok((None, is_gzip)),
    };
    Ok((Some(container), is_gzip))
}

pub(super) fn table(path: &Path, is_parquet: bool, options: &Options) -> Result<Reader> {
    Ok(Reader::new(path, Kind::Table(Table::open(path, is_parquet, false, options)?.into())))
}

/// For an archive whose metadata table or annotations cannot be read where they are.
pub(super) fn refuse_packed_table(archive: &Path) -> Error {
    let cause = "a metadata table or annotations in it describe its images; unpack it first, or pass \
                 `format=\"folder\"` for the images alone";
    Error::in_source(archive, cause)
}

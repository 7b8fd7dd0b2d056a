//! The members of a tar or zip file, and of the tars in it.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::{Context, Error, Result};
use crate::sample::item::Data;
use crate::source::metered::{Expansion, Metered, malformed, unreadable};
use crate::source::names::{escape, is_clutter, strip_ending};
use crate::storage::File;

pub(crate) const TAR_ENDINGS: [&str; 3] = ["tar", "tar.gz", "tgz"];
pub(super) const NOT_A_FILE: &str =
    "it is a link or special file; make the archive with tar --dereference --hard-dereference";
const BLOCK: u64 = 512;
/// For a member's name and other headers, and for the padding before them.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_NAME_BYTES: usize = 2 * pcr_format::MAX_KEY_BYTES;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Tar { is_gzip: bool },
    Zip,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// A link, a device or the like.
    Other,
}

pub(crate) struct Member<'a> {
    /// A member of `cat.tar` in the archive is under `cat/`.
    pub name: String,
    pub kind: Kind,
    pub size: u64,
    archive: &'a Path,
    /// Where it starts in the archive's file, unless it is compressed.
    offset: Option<u64>,
    content: &'a mut dyn Read,
}

impl Member<'_> {
    /// Its first bytes, or all of them.
    pub fn read(&mut self, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // Asking for more than there is makes a zip check its CRC.
        let read =
            self.content.take(limit.min(self.size.saturating_add(1))).read_to_end(&mut bytes);
        let whole = |len| len as u64 == limit.min(self.size);
        let read = read.and_then(|len| {
            whole(len).then_some(()).ok_or(malformed("a member has another size than it declares"))
        });
        read.map(|()| bytes).map_err(|cause| unreadable(self.archive, cause))
    }

    /// An image that lies plainly in the archive is read from there later.
    pub fn data(&mut self) -> Result<Data> {
        Ok(match self.offset {
            Some(start) => {
                Data::Range { path: self.archive.into(), range: start..start + self.size }
            }
            None => Data::Bytes(self.read(u64::MAX)?),
        })
    }
}

/// Gives `visit` every member that is no clutter, in the archive's order.
pub(crate) fn walk(
    path: &Path,
    format: Format,
    visit: &mut dyn FnMut(Member<'_>) -> Result<()>,
) -> Result<()> {
    let file = File::open(path).cannot("open", path)?;
    let len = file.len().cannot("open", path)?;
    let mut walker = Walker { path, expansion: Expansion::of(len), visit };
    match format {
        Format::Tar { is_gzip: false } => walker.plain_tar(0..len, None),
        Format::Tar { is_gzip: true } => {
            walker.tar(Tape::Stream(&mut MultiGzDecoder::new(file)), None, None)
        }
        Format::Zip => walker.zip(file),
    }
}

struct Walker<'a> {
    path: &'a Path,
    expansion: Expansion,
    visit: &'a mut dyn FnMut(Member<'_>) -> Result<()>,
}

impl Walker<'_> {
    #[cfg(feature = "zip")]
    fn zip(&mut self, file: File) -> Result<()> {
        let path = self.path;
        let refuse = |cause| {
            let remedy = "copy it again, or unpack it first";
            Error::in_source(path, format!("it cannot be read as a zip ({cause}); {remedy}"))
        };
        let mut zip = zip::ZipArchive::new(BufReader::new(file)).map_err(refuse)?;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(refuse)?;
            // Many programs write UTF-8 without saying so, and some write Windows paths.
            let name = match str::from_utf8(entry.name_raw()) {
                Ok(name) => name.replace('\\', "/"),
                Err(_) => entry.name().map_err(refuse)?.replace('\\', "/"),
            };
            let kind = match (entry.is_dir(), entry.is_symlink()) {
                (true, _) => Kind::Folder,
                (_, true) => Kind::Other,
                _ => Kind::File,
            };
            let size = entry.size();
            self.member(
                Member { name, kind, size, archive: path, offset: None, content: &mut entry },
                None,
            )?;
        }
        Ok(())
    }

    #[cfg(not(feature = "zip"))]
    fn zip(&mut self, _: File) -> Result<()> {
        Err(Error::in_source(self.path, "build with the feature \"zip\" to read it"))
    }

    fn plain_tar(&mut self, range: Range<u64>, folder: Option<&str>) -> Result<()> {
        let mut file = File::open(self.path).cannot("open", self.path)?;
        file.seek(SeekFrom::Start(range.start)).cannot("read", self.path)?;
        let tape = Tape::File(BufReader::new(file).take(range.end - range.start));
        self.tar(tape, Some(range), folder)
    }

    /// `place` is where an uncompressed tar lies in the file, and `folder` the name of a nested one.
    fn tar(
        &mut self,
        tape: Tape<'_>,
        place: Option<Range<u64>>,
        folder: Option<&str>,
    ) -> Result<()> {
        let (path, allowance) = (self.path, Cell::new(MAX_HEADER_BYTES));
        let damaged = |cause| unreadable(path, cause);
        let complaint = "a header is past the limit of 16 MiB";
        let tape = Metered { inner: tape, allowance: &allowance, complaint };
        let mut archive = tar::Archive::new(Counted { tape, position: 0 });
        // Otherwise all but the first of some joined tars would be lost.
        archive.set_ignore_zeros(true);
        let mut end = 0;
        for entry in archive.entries_with_seek().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let (start, size) = (entry.raw_file_position(), entry.size());
            self.expansion.charge(MAX_HEADER_BYTES - allowance.replace(u64::MAX), path)?;
            end = start.saturating_add(entry.header().entry_size().unwrap_or(size).min(size));
            if place.as_ref().is_some_and(|place| end > place.end - place.start) {
                return Err(damaged(malformed("it ends in the middle of a member")));
            }
            let kind = match entry.header().entry_type() {
                tar::EntryType::Regular | tar::EntryType::Continuous => Kind::File,
                tar::EntryType::Directory => Kind::Folder,
                _ => Kind::Other,
            };
            let name = escape(&entry.path_bytes());
            let offset = place.as_ref().map(|place| place.start + start);
            if !entry.header().entry_type().is_pax_global_extensions() {
                self.member(
                    Member { name, kind, size, archive: path, offset, content: &mut entry },
                    folder,
                )?;
            }
            allowance.set(MAX_HEADER_BYTES);
        }
        // A tar that was cut between two members has no other sign of it.
        if archive.into_inner().position < end.saturating_add(BLOCK) {
            return Err(damaged(malformed("it lacks its end marker")));
        }
        Ok(())
    }

    fn member(&mut self, mut member: Member<'_>, folder: Option<&str>) -> Result<()> {
        self.expansion.charge(member.size, self.path)?;
        if member.name.len() > MAX_NAME_BYTES {
            return Err(Error::in_source(self.path, "a member's name is past the limit of 8 KiB"));
        }
        let steps = folder.into_iter().chain([&member.name[..]]).flat_map(|name| name.split('/'));
        let steps: Vec<_> = steps.filter(|step| !matches!(*step, "" | ".")).collect();
        if steps.is_empty() || steps.iter().any(|step| *step != ".." && is_clutter(step)) {
            return Ok(());
        }
        member.name = steps.join("/");
        let name = member.name.clone();
        let is_file = member.kind == Kind::File;
        match strip_ending(&name, &TAR_ENDINGS).filter(|_| is_file) {
            Some(_) if folder.is_some() => {
                let cause =
                    format!("{name} is nested past the limit of a tar in an archive; unpack it");
                Err(Error::in_source(self.path, cause))
            }
            Some(stem) if strip_ending(&name, &["tar"]).is_none() => {
                self.tar(Tape::Stream(&mut MultiGzDecoder::new(member.content)), None, Some(stem))
            }
            Some(stem) => match member.offset {
                Some(start) => self.plain_tar(start..start + member.size, Some(stem)),
                None => self.tar(Tape::Stream(member.content), None, Some(stem)),
            },
            None if is_file && strip_ending(&name, &["zip"]).is_some() => {
                let cause =
                    format!("{name} is a zip inside an archive; unpack the outer one first");
                Err(Error::in_source(self.path, cause))
            }
            None => (self.visit)(member),
        }
    }
}

/// A tar's bytes. Skipping a member costs a seek in a file, and a read anywhere else.
enum Tape<'a> {
    File(io::Take<BufReader<File>>),
    Stream(&'a mut dyn Read),
}

impl Read for Tape<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read(buffer),
            Self::Stream(stream) => stream.read(buffer),
        }
    }
}

struct Counted<'a, 'b> {
    tape: Metered<'a, Tape<'b>>,
    position: u64,
}

impl Read for Counted<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.tape.read(buffer).inspect(|&len| self.position += len as u64)
    }
}

impl Seek for Counted<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(ahead @ 0..) = to else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let skipped = match &mut self.tape.inner {
            Tape::File(file) => {
                let skipped = file.limit().min(ahead as u64);
                file.get_mut().seek_relative(skipped as i64)?;
                file.set_limit(file.limit() - skipped);
                skipped
            }
            Tape::Stream(stream) => io::copy(&mut stream.take(ahead as u64), &mut io::sink())?,
        };
        self.position += skipped;
        if skipped < ahead as u64 {
            Err(malformed("it ends in the middle of a member"))
        } else {
            Ok(self.position)
        }
    }
}

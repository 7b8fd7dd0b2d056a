//! Holds a one-pass source on disk, and gives it back shuffled.
//!
//! A sample that lies in a file costs only its path here. Memory holds 32 bytes for each sample.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use byteorder::{LE, ReadBytesExt};
use pcr_format::Value;

use crate::error::{Context, Result};
use crate::sample::item::{Data, Input, Label};

/// Sorting these is the shuffle. Equal keys end up side by side, the first in the source first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    hash: u128,
    offset: u64,
    len: u64,
}

pub(crate) struct Spool {
    folder: Arc<Path>,
    /// It has no name, so it goes away however the process ends. A failed write leaves `None`,
    /// since part of a sample may be in it.
    file: Option<BufWriter<File>>,
    places: Vec<Place>,
}

pub(crate) struct Shuffled {
    folder: Arc<Path>,
    file: File,
    places: Vec<Place>,
}

/// A sample back from the spool.
pub(crate) struct Spooled {
    folder: Arc<Path>,
    encoded: Vec<u8>,
    /// Whether an earlier sample in the source has the same key.
    pub is_repeat: bool,
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile_in(folder).cannot("write in", folder)?);
        Ok(Self { folder: folder.into(), file: Some(file), places: Vec::new() })
    }

    /// `hash` is the key's.
    pub fn push(&mut self, input: &Input, hash: u128, source_position: u64) -> Result<()> {
        let mut file = self.take_file()?;
        let len = encode(&mut file, input, source_position).cannot("write in", &self.folder)?;
        let offset = self.places.last().map_or(0, |last| last.offset + last.len);
        self.places.push(Place { hash, offset, len });
        self.file = Some(file);
        Ok(())
    }

    pub fn into_shuffled(mut self) -> Result<Shuffled> {
        let file = self.take_file()?.into_inner().map_err(io::Error::from);
        let Self { folder, mut places, .. } = self;
        places.sort_unstable();
        Ok(Shuffled { file: file.cannot("write in", &folder)?, folder, places })
    }

    fn take_file(&mut self) -> Result<BufWriter<File>> {
        let failed = || io::Error::other("an earlier write failed");
        self.file.take().ok_or_else(failed).cannot("write in", &self.folder)
    }
}

impl Shuffled {
    pub fn len(&self) -> u64 {
        self.places.len() as u64
    }

    pub fn get(&mut self, place: u64) -> Result<Spooled> {
        let Place { hash, offset, len } = self.places[place as usize];
        let is_repeat = place > 0 && self.places[place as usize - 1].hash == hash;
        let mut encoded = vec![0; len as usize];
        (self.file.seek(SeekFrom::Start(offset)))
            .and_then(|_| self.file.read_exact(&mut encoded))
            .cannot("read a temporary file in", &self.folder)?;
        Ok(Spooled { folder: self.folder.clone(), encoded, is_repeat })
    }
}

impl Spooled {
    /// The sample, and its place in the source.
    pub fn decode(&self) -> Result<(Input, u64)> {
        decode(&self.encoded).cannot("read a temporary file in", &self.folder)
    }

    /// Changes with the sample. A file stands for its size and the time of its last change.
    pub fn fingerprint(&self, input: &Input) -> Result<blake3::Hash> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.encoded);
        if let Data::File(path) | Data::Range { path, .. } = &input.data {
            let facts = fs::metadata(path).cannot("open", path)?;
            let changed = facts.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            hasher.update(&facts.len().to_le_bytes());
            hasher.update(&changed.unwrap_or_default().as_nanos().to_le_bytes());
        }
        Ok(hasher.finalize())
    }
}

/// Returns the number of bytes written.
fn encode(out: &mut impl Write, input: &Input, source_position: u64) -> io::Result<u64> {
    let mut len = 0;
    let mut put = |tag: u8, bytes: &[u8]| {
        len += 9 + bytes.len() as u64;
        out.write_all(&[tag])?;
        out.write_all(&(bytes.len() as u64).to_le_bytes())?;
        out.write_all(bytes)
    };
    put(b'p', &source_position.to_le_bytes())?;
    put(b'k', input.key.as_bytes())?;
    match &input.label {
        Label::None => put(b'n', &[])?,
        Label::Class(name) => put(b'c', name.as_bytes())?,
        Label::Integer(value) => put(b'i', &value.to_le_bytes())?,
    }
    for (name, value) in &input.fields {
        put(b'v', name.as_bytes())?;
        put(b'v', &value.to_piece())?;
    }
    match &input.data {
        Data::File(path) => put(b'f', path.as_os_str().as_encoded_bytes())?,
        Data::Range { path, range } => {
            put(b'r', [range.start, range.end].map(u64::to_le_bytes).as_flattened())?;
            put(b'f', path.as_os_str().as_encoded_bytes())?;
        }
        Data::Bytes(bytes) => put(b'b', bytes)?,
    }
    Ok(len)
}

fn decode(mut rest: &[u8]) -> io::Result<(Input, u64)> {
    let mut take = || {
        let (tag, len) = (rest.read_u8()?, rest.read_u64::<LE>()?);
        let bytes = rest.split_off(..len as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        io::Result::Ok((tag, bytes))
    };
    let source_position = take()?.1.read_u64::<LE>()?;
    let key = text(take()?.1)?;
    let label = match take()? {
        (b'c', name) => Label::Class(text(name)?),
        (b'i', mut value) => Label::Integer(value.read_i64::<LE>()?),
        _ => Label::None,
    };
    let mut fields = Vec::new();
    let data = loop {
        match take()? {
            (b'v', name) => {
                let value = Value::from_piece(take()?.1).ok_or(io::ErrorKind::InvalidData)?;
                fields.push((text(name)?, value));
            }
            (b'f', bytes) => break Data::File(path(bytes)?),
            (b'r', mut ends) => {
                let range = ends.read_u64::<LE>()?..ends.read_u64::<LE>()?;
                break Data::Range { path: path(take()?.1)?, range };
            }
            (_, bytes) => break Data::Bytes(bytes.into()),
        }
    };
    Ok((Input { key, label, data, fields }, source_position))
}

fn text(bytes: &[u8]) -> io::Result<String> {
    String::from_utf8(bytes.into()).map_err(io::Error::other)
}

fn path(bytes: &[u8]) -> io::Result<PathBuf> {
    #[cfg(unix)]
    return Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into());
    #[cfg(not(unix))]
    return text(bytes).map(PathBuf::from);
}

//! Holds a one-pass source on disk, and gives it back shuffled.
//!
//! A sample that is a file costs only its path here. Memory holds 32 bytes for each sample.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use byteorder::{LE, ReadBytesExt, WriteBytesExt};

use crate::Result;
use crate::error::Context;
use crate::source::{Data, Input, Label};

/// Sorting these is the shuffle. Equal keys end up side by side, the first in the source first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    hash: u128,
    offset: u64,
    len: u64,
}

pub(crate) struct Spool {
    folder: PathBuf,
    /// It has no name, so it goes away however the process ends.
    file: BufWriter<File>,
    seed: u64,
    places: Vec<Place>,
    encoded: Vec<u8>,
}

/// A sample back from the spool.
pub(crate) struct Spooled {
    pub input: Input,
    pub source_position: u64,
    /// Whether an earlier sample in the source has the same key.
    pub is_repeat: bool,
}

/// The first half of BLAKE3 over the seed and the key. Changing it would change every dataset's ids.
pub(crate) fn key_hash(seed: u64, key: &str) -> u128 {
    let mut half = [0; 16];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(key.as_bytes()).finalize_xof().fill(&mut half);
    u128::from_be_bytes(half)
}

impl Spool {
    pub fn new(folder: &Path, seed: u64) -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile_in(folder).cannot("write in", folder)?);
        Ok(Self { folder: folder.into(), file, seed, places: Vec::new(), encoded: Vec::new() })
    }

    pub fn len(&self) -> u64 {
        self.places.len() as u64
    }

    pub fn push(&mut self, input: &Input, source_position: u64) -> Result<()> {
        self.encoded.clear();
        encode(&mut self.encoded, input, source_position)
            .and_then(|()| self.file.write_all(&self.encoded))
            .cannot("write in", &self.folder)?;
        self.places.push(Place {
            hash: key_hash(self.seed, &input.key),
            offset: self.places.last().map_or(0, |last| last.offset + last.len),
            len: self.encoded.len() as u64,
        });
        Ok(())
    }

    pub fn into_shuffled(self) -> Result<impl Iterator<Item = Result<Spooled>>> {
        let Self { folder, file, mut places, mut encoded, .. } = self;
        let mut file = file.into_inner().map_err(io::Error::from).cannot("write in", &folder)?;
        places.sort_unstable();
        let mut previous = None;
        Ok(places.into_iter().map(move |place| {
            let is_repeat = previous.replace(place.hash) == Some(place.hash);
            encoded.resize(place.len as usize, 0);
            file.seek(SeekFrom::Start(place.offset))
                .and_then(|_| file.read_exact(&mut encoded))
                .and_then(|()| decode(&encoded, is_repeat))
                .cannot("read a temporary file in", &folder)
        }))
    }
}

fn encode(out: &mut Vec<u8>, input: &Input, source_position: u64) -> io::Result<()> {
    let mut put = |tag: u8, bytes: &[u8]| {
        out.write_u8(tag)?;
        out.write_u64::<LE>(bytes.len() as u64)?;
        out.write_all(bytes)
    };
    put(b'k', input.key.as_bytes())?;
    match &input.label {
        Label::None => put(b'n', &[])?,
        Label::Class(name) => put(b'c', name.as_bytes())?,
        Label::Integer(value) => put(b'i', &value.to_le_bytes())?,
    }
    match &input.data {
        Data::File(path) => put(b'f', path.as_os_str().as_encoded_bytes())?,
        Data::Bytes(bytes) => put(b'b', bytes)?,
    }
    out.write_u64::<LE>(source_position)
}

fn decode(mut rest: &[u8], is_repeat: bool) -> io::Result<Spooled> {
    let mut take = || {
        let (tag, len) = (rest.read_u8()?, rest.read_u64::<LE>()?);
        let bytes = rest.split_off(..len as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        io::Result::Ok((tag, bytes))
    };
    let key = text(take()?.1)?;
    let label = match take()? {
        (b'c', name) => Label::Class(text(name)?),
        (b'i', mut value) => Label::Integer(value.read_i64::<LE>()?),
        _ => Label::None,
    };
    let data = match take()? {
        (b'f', bytes) => Data::File(path(bytes)?),
        (_, bytes) => Data::Bytes(bytes.into()),
    };
    let source_position = rest.read_u64::<LE>()?;
    Ok(Spooled { input: Input::new(key, label, data), source_position, is_repeat })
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

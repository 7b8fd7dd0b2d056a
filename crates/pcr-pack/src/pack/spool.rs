//! Holds a one-pass source on disk, and gives it back shuffled.
//!
//! A sample that lies in a file usually costs only its path here. Memory holds 32 bytes for each sample.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use byteorder::{LE, ReadBytesExt};
use pcr_format::Value;

use crate::error::{Context, Result};
use crate::pack::overflow::Overflow;
use crate::pack::pin::Pin;
use crate::pack::prefetch::{Prefetch, is_object};
use crate::sample::item::{Data, Input, Label};
use crate::sample::stamp::Stamp;
use crate::sample::stored::Stored;

/// Sorting these is the shuffle. Equal keys end up side by side, the first in the source first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    hash: u128,
    offset: u64,
    len: u64,
}

pub(crate) struct Spool {
    folder: Arc<Path>,
    /// It has no name, so it goes away however the process ends. A failed write leaves `None`,
    /// since part of a sample may be in it.
    file: Option<BufWriter<File>>,
    slots: Vec<Slot>,
    /// It has the first samples, and the file the rest.
    overflow: Option<Overflow>,
    /// Whether any sample is in a bucket.
    has_objects: bool,
}

pub(crate) struct Shuffled {
    folder: Arc<Path>,
    file: File,
    slots: Vec<Slot>,
    /// It has the first samples, and the file the rest.
    overflow: Option<Overflow>,
    has_objects: bool,
}

/// A sample back from the spool, which a worker thread decodes.
pub(crate) struct Spooled {
    folder: Arc<Path>,
    encoded: Vec<u8>,
    prefetch: Option<Prefetch>,
    /// Whether an earlier sample in the source has the same key.
    pub is_repeat: bool,
}

pub(crate) struct Sample {
    pub input: Input,
    pub source_position: u64,
    /// Changes with the sample. A file stands for its size and its modification time.
    pub fingerprint: blake3::Hash,
    /// The file that is yet to be read, and the stamp that it must still have afterwards.
    pub file: Option<(PathBuf, Stamp)>,
}

impl Spool {
    pub(super) fn new(folder: &Path, overflow: Option<Overflow>) -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile_in(folder).cannot("write in", folder)?);
        Ok(Self {
            folder: folder.into(),
            file: Some(file),
            slots: Vec::new(),
            overflow,
            has_objects: false,
        })
    }

    /// `hash` is the key's.
    pub(super) fn push(
        &mut self,
        input: &Input,
        pin: &Pin,
        hash: u128,
        source_position: u64,
    ) -> Result<()> {
        let mut file = self.take_file()?;
        let len = encode(&mut file, input, source_position)
            .and_then(|len| Ok(len + encode_pin(&mut file, pin)?))
            .cannot("write in", &self.folder)?;
        let offset = self.slots.last().map_or(0, |last| last.offset + last.len);
        self.slots.push(Slot { hash, offset, len });
        self.overflow_if_full(&mut file, offset + len)?;
        self.has_objects |= is_object(&input.data);
        self.file = Some(file);
        Ok(())
    }

    /// Moves the file's samples, which end at `end`, to the overflow in the order of the shuffle.
    fn overflow_if_full(&mut self, file: &mut BufWriter<File>, end: u64) -> Result<()> {
        let Some(overflow) = &mut self.overflow else { return Ok(()) };
        let start = overflow.len();
        if end - start < overflow.max_local_bytes {
            return Ok(());
        }
        file.flush().cannot("write in", &self.folder)?;
        let (file, first) =
            (file.get_mut(), self.slots.partition_point(|slot| slot.offset < start));
        self.slots[first..].sort_unstable();
        let mut next = start;
        overflow.add_segment(self.slots[first..].iter_mut().map(|slot| {
            let bytes = read_back(file, &self.folder, slot.offset - start, slot.len);
            (slot.offset, next) = (next, next + slot.len);
            bytes
        }))?;
        file.set_len(0).and_then(|()| file.rewind()).cannot("write in", &self.folder)
    }

    pub fn into_shuffled(mut self) -> Result<Shuffled> {
        let file = self.take_file()?.into_inner().map_err(io::Error::from);
        let Self { folder, mut slots, overflow, has_objects, .. } = self;
        slots.sort_unstable();
        Ok(Shuffled {
            file: file.cannot("write in", &folder)?,
            folder,
            slots,
            overflow,
            has_objects,
        })
    }

    fn take_file(&mut self) -> Result<BufWriter<File>> {
        let failed = || io::Error::other("an earlier write failed");
        self.file.take().ok_or_else(failed).cannot("write in", &self.folder)
    }
}

impl Shuffled {
    pub fn len(&self) -> u64 {
        self.slots.len() as u64
    }

    pub fn get(&mut self, position: u64) -> Result<Spooled> {
        let Slot { hash, offset, len } = self.slots[position as usize];
        let is_repeat = position > 0 && self.slots[position as usize - 1].hash == hash;
        let moved = self.overflow.as_ref().map_or(0, Overflow::len);
        let encoded = match &mut self.overflow {
            Some(overflow) if offset < moved => overflow.read(offset, len)?,
            _ => read_back(&mut self.file, &self.folder, offset - moved, len)?,
        };
        Ok(Spooled { folder: self.folder.clone(), encoded, prefetch: None, is_repeat })
    }

    /// As [`get`](Self::get), and starts to fetch an image that is in a bucket.
    pub fn prefetch(&mut self, position: u64) -> Result<Spooled> {
        let spooled = self.get(position)?;
        let sample = self.has_objects.then(|| decode(&mut &spooled.encoded[..]).ok()).flatten();
        Ok(Spooled {
            prefetch: sample.and_then(|(input, _)| Prefetch::start(input.data)),
            ..spooled
        })
    }
}

fn read_back(file: &mut File, folder: &Path, offset: u64, len: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; len as usize];
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes));
    read.map(|()| bytes).cannot("read a temporary file in", folder)
}

impl Spooled {
    pub fn decode(&self) -> Result<Sample> {
        let mut rest = &self.encoded[..];
        let damaged = "read a temporary file in";
        let (mut input, source_position) = decode(&mut rest).cannot(damaged, &self.folder)?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.encoded[..self.encoded.len() - rest.len()]);
        let mut file = None;
        if let Data::File(path) | Data::Range { path, .. } = &input.data {
            let (stamp, copy) = match decode_pin(rest).cannot(damaged, &self.folder)? {
                Pin::Nothing => (Stamp::of(path)?, None),
                Pin::Stamp(stamp) => (stamp, None),
                Pin::Copy(stamp, bytes) => (stamp, Some(bytes)),
            };
            hasher.update(&stamp.len.to_le_bytes()).update(&stamp.modified.to_le_bytes());
            match copy {
                Some(bytes) => input.data = Data::Bytes(bytes),
                None => file = Some((path.clone(), stamp)),
            }
        }
        if let Some(bytes) = self.prefetch.as_ref().and_then(Prefetch::wait) {
            input.data = Data::Bytes(bytes);
        }
        Ok(Sample { input, source_position, fingerprint: hasher.finalize(), file })
    }
}

/// Follows its sample, and takes up the rest of the slot. Returns the number of bytes written.
fn encode_pin(out: &mut impl Write, pin: &Pin) -> io::Result<u64> {
    let (stamp, copy) = match pin {
        Pin::Nothing => return Ok(0),
        Pin::Stamp(stamp) => (stamp, &[][..]),
        Pin::Copy(stamp, bytes) => (stamp, &bytes[..]),
    };
    let numbers = [stamp.len.into(), stamp.modified, stamp.changed].map(u128::to_le_bytes);
    out.write_all(numbers.as_flattened())?;
    out.write_all(copy)?;
    Ok((size_of_val(&numbers) + copy.len()) as u64)
}

fn decode_pin(mut rest: &[u8]) -> io::Result<Pin> {
    if rest.is_empty() {
        return Ok(Pin::Nothing);
    }
    let mut number = || rest.read_u128::<LE>();
    let stamp = Stamp { len: number()? as u64, modified: number()?, changed: number()? };
    // An empty file is no image, and so is never copied.
    Ok(if rest.is_empty() { Pin::Stamp(stamp) } else { Pin::Copy(stamp, rest.into()) })
}

/// Returns the number of bytes written.
pub(super) fn encode(out: &mut impl Write, input: &Input, source_position: u64) -> io::Result<u64> {
    let mut len = 0;
    let mut put = |tag: u8, bytes: &[u8]| {
        len += 9 + bytes.len() as u64;
        out.write_all(&[tag])?;
        out.write_all(&(bytes.len() as u64).to_le_bytes())?;
        out.write_all(bytes)
    };
    put(b'p', &source_position.to_le_bytes())?;
    put(b'k', input.key.as_bytes())?;
    let several = if let Label::Several(_) = input.label { input.label.each() } else { Vec::new() };
    for label in [&input.label].into_iter().chain(several.iter().copied()) {
        match label {
            Label::None => put(b'n', &[])?,
            Label::Class(name) => put(b'c', name.as_bytes())?,
            Label::Integer(value) => put(b'i', &value.to_le_bytes())?,
            Label::Several(_) => put(b's', &(several.len() as u64).to_le_bytes())?,
        }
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
        Data::Stored(stored) => put(b'd', &stored.to_bytes())?,
    }
    Ok(len)
}

fn decode(rest: &mut &[u8]) -> io::Result<(Input, u64)> {
    let mut take = || {
        let (tag, len) = (rest.read_u8()?, rest.read_u64::<LE>()?);
        let bytes = rest.split_off(..len as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        io::Result::Ok((tag, bytes))
    };
    let source_position = take()?.1.read_u64::<LE>()?;
    let key = text(take()?.1)?;
    let single = |part: (u8, &[u8])| match part {
        (b'c', name) => text(name).map(Label::Class),
        (b'i', mut value) => value.read_i64::<LE>().map(Label::Integer),
        _ => Ok(Label::None),
    };
    let label = match take()? {
        (b's', mut count) => Label::Several(
            (0..count.read_u64::<LE>()?).map(|_| single(take()?)).collect::<io::Result<_>>()?,
        ),
        part => single(part)?,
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
            (b'd', bytes) => {
                break Data::Stored(
                    Stored::from_bytes(bytes).ok_or(io::ErrorKind::InvalidData)?.into(),
                );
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

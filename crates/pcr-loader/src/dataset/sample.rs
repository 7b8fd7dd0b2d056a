//! One sample's entry in its record's index.

use std::fmt;
use std::ops::Deref;

use pcr_format::{Entry, Record, Section};
use pcr_store::{Piece, Reader};

use crate::error::{Error, Result};

/// One sample of a [`Dataset`](crate::Dataset). Its label, size and orientation come from its [`Entry`].
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub(super) reader: &'a Reader,
    id: u64,
    /// Its record's place in the manifest.
    pub(super) position: usize,
    slot: u32,
    pub(super) head: &'a [u8],
    entry: Entry<'a>,
}

impl<'a> Deref for Sample<'a> {
    type Target = Entry<'a>;

    fn deref(&self) -> &Entry<'a> {
        &self.entry
    }
}

impl<'a> Sample<'a> {
    /// Finds and checks the entry of the sample `id` in the head of its record.
    pub(super) fn new(reader: &'a Reader, id: u64, head: &'a [u8]) -> Result<Self> {
        let (manifest, location) = (reader.store().manifest(), reader.store().location());
        let (position, slot) = manifest.locate(id)?;
        let record = &manifest.records()[position];
        let entry = record.entry(slot, head, 0).map_err(|error| error.within(location))?;
        if entry.size().0 == 0 || entry.size().1 == 0 {
            let (file, cause) = (record.name().into(), format!("its sample {slot} has no pixels"));
            return Err(pcr_format::Error::Damaged { file, cause }.within(location).into());
        }
        Ok(Self { reader, id, position, slot, head, entry })
    }

    /// The sample's index in the dataset.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The sample's name in its source.
    pub fn key(&self) -> Result<&'a str> {
        self.entry.key(self.head, 0).map_err(|error| self.locate(error))
    }

    pub(crate) fn piece_of(&self, section: Section) -> Piece<'a> {
        Piece { record: self.position, head: self.head, slot: self.slot, section }
    }

    /// Whether its piece of `section` has bytes outside the head.
    pub(crate) fn needs_a_read(&self, section: Section) -> bool {
        let range = self.range(section);
        !range.is_empty() && range.end > self.head.len() as u64
    }

    pub(crate) fn record(&self) -> &'a Record {
        &self.reader.store().manifest().records()[self.position]
    }

    /// The path or URL of its record, for messages.
    pub(crate) fn file(&self) -> String {
        format!("{}/{}", self.reader.store().location(), self.record().name())
    }

    /// Says which dataset an error is about.
    #[cold]
    pub(super) fn locate(&self, error: pcr_format::Error) -> Error {
        error.within(self.reader.store().location()).into()
    }

    /// Says which sample an error is about.
    #[cold]
    pub(crate) fn blame(&self, cause: impl Into<Error>) -> Error {
        let key = self.key().ok().map(str::to_owned);
        Error::Sample { id: self.id, key, cause: Box::new(cause.into()) }
    }
}

impl fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sample").field("id", &self.id).field("key", &self.key().ok()).finish()
    }
}

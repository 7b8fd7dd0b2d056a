//! One sample's entry in its record's index.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use pcr_format::{Entry, Manifest, Record, Section};
use pcr_store::{Bytes, Cancel, Piece, PieceReader, Request};

use crate::error::{Error, Result};

/// One sample of a [`Dataset`](crate::Dataset). Its label, size and orientation come from its [`Entry`].
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub(super) reader: &'a PieceReader,
    id: u64,
    /// Its record's place in the manifest.
    position: usize,
    slot: u32,
    /// The head of its record, which is empty if only the sample's entry was read.
    pub(super) head: &'a [u8],
    /// Where the key goes once it has been read, if there is no head.
    key: Option<&'a OnceLock<Bytes>>,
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
    pub(super) fn in_head(reader: &'a PieceReader, id: u64, head: &'a [u8]) -> Result<Self> {
        Ok(Self { head, ..Self::new(reader, id, head, 0)? })
    }

    /// Checks its entry in `rows` of the index, which start at `offset` in the record.
    pub(super) fn in_rows(
        reader: &'a PieceReader,
        id: u64,
        (rows, offset): (&'a [u8], u64),
        key: &'a OnceLock<Bytes>,
    ) -> Result<Self> {
        Ok(Self { key: Some(key), ..Self::new(reader, id, rows, offset)? })
    }

    pub(super) fn new(
        reader: &'a PieceReader,
        id: u64,
        bytes: &'a [u8],
        offset: u64,
    ) -> Result<Self> {
        let (manifest, location) = (reader.store().manifest(), reader.store().location());
        let (position, slot) = manifest.locate(id)?;
        let record = &manifest.records()[position];
        let entry = record.entry(slot, bytes, offset).map_err(|error| error.within(location))?;
        if entry.size().0 == 0 || entry.size().1 == 0 {
            let (file, cause) = (record.name().into(), format!("its sample {slot} has no pixels"));
            return Err(pcr_format::Error::Damaged { file, cause }.within(location).into());
        }
        Ok(Self { reader, id, position, slot, head: &[], key: None, entry })
    }

    /// The sample's index in the dataset.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The sample's name in its source.
    pub fn key(&self) -> Result<&'a str> {
        let Some(key) = self.key else {
            return self.entry.key(self.head, 0).map_err(|error| self.locate(error));
        };
        let (request, mut read) = (self.request(Section::Key), Vec::new());
        if key.get().is_none() {
            self.reader.store().read(
                std::slice::from_ref(&request),
                &mut read,
                &Cancel::default(),
            )?;
        }
        let bytes = key.get_or_init(|| read.remove(0));
        self.entry.key(bytes, request.range.start).map_err(|error| self.locate(error))
    }

    pub(crate) fn piece_of(&self, section: Section) -> Piece<'a> {
        Piece { record: self.position, head: self.head, slot: self.slot, section }
    }

    /// Whether its piece of `section` has bytes outside the head.
    pub(crate) fn needs_a_read(&self, section: Section) -> bool {
        self.piece_of(section).needs_a_read(&self.range(section))
    }

    pub(crate) fn request(&self, section: Section) -> Request {
        Request { record: self.position, range: self.range(section) }
    }

    pub(super) fn manifest(&self) -> &'a Manifest {
        self.reader.store().manifest()
    }

    pub(crate) fn record(&self) -> &'a Record {
        &self.manifest().records()[self.position]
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

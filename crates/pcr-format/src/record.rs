//! What the manifest says about one record, and the byte ranges that follow from it.

use std::ops::Range;

use crate::checksum::matches;
use crate::header::Header;
use crate::originals::Originals;
use crate::wire::Reader;
use crate::{Digest, Entry, Error, Result, Section};

/// The description of one immutable record file. It plans reads and checks their bytes, and does no I/O.
///
/// A *slot* is a sample's place in its record, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub(crate) name: String,
    pub(crate) digest: Digest,
    pub(crate) run: u32,
    pub(crate) reencoded: u32,
    pub(crate) source_bytes: u64,
    pub(crate) originals: Originals,
    pub(crate) is_fitted_for_midpoint: bool,
    pub(crate) header: Header,
}

impl Record {
    pub(crate) fn new(header: Header, digest: Digest, reencoded: u32, source_bytes: u64) -> Self {
        Self {
            name: Self::name_for(digest),
            digest,
            run: 0,
            reencoded,
            source_bytes,
            originals: Originals::implied(&header, reencoded),
            is_fitted_for_midpoint: false,
            header,
        }
    }

    /// The name that a new record with this digest gets.
    ///
    /// Naming by content lets parts merge, and a new dataset grow beside an old one, without a clash.
    #[doc(hidden)]
    pub fn name_for(digest: Digest) -> String {
        format!("{digest:.32}.rec")
    }

    /// Describes and checks a whole record file without its manifest.
    ///
    /// Only the manifest knows [`source_bytes`](Self::source_bytes) and [`run`](Self::run), so they are 0 here.
    #[doc(hidden)]
    pub fn from_file(name: &str, bytes: &[u8]) -> Result<Self> {
        let header = Header::parse(&mut Reader { file: name, rest: bytes })?;
        let mut record = Self { name: name.into(), ..Self::new(header, Digest::of(bytes), 0, 0) };
        (record.reencoded, record.originals) = record.check_contents(bytes)?;
        Ok(record)
    }

    /// The file's path relative to the dataset, which it cannot leave. `/` separates folders.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hash of the whole file, by which caches know it.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The number of samples, which is at least 1.
    #[inline]
    pub fn samples(&self) -> u32 {
        self.header.samples
    }

    /// How many of the samples were re-encoded.
    pub fn reencoded(&self) -> u32 {
        self.reencoded
    }

    /// The total size of the samples' source files.
    pub fn source_bytes(&self) -> u64 {
        self.source_bytes
    }

    /// Which run of the packer added the record: 0 for the first, and one more for each append.
    pub fn run(&self) -> u32 {
        self.run
    }

    /// The same record, as added by another run of the packer.
    #[must_use]
    #[doc(hidden)]
    pub fn with_run(self, run: u32) -> Self {
        Self { run, ..self }
    }

    /// The same record, with the manifest's note of whether its levels were fitted for `midpoint`.
    #[must_use]
    #[doc(hidden)]
    pub fn with_fitted_for_midpoint(self, is_fitted_for_midpoint: bool) -> Self {
        Self { is_fitted_for_midpoint, ..self }
    }

    /// The length of the file.
    pub fn file_len(&self) -> u64 {
        self.header.file_len()
    }

    /// Where the head (header, index, keys, small fields and source sizes) ends and level 1 starts.
    pub fn head_end(&self) -> u64 {
        self.level_end(0)
    }

    /// Where `level` ends. The bytes before that hold every sample at that level.
    pub fn level_end(&self, level: u8) -> u64 {
        self.header.end_of(Section::Level(level).into())
    }

    /// Where the pieces of `section` lie, for all samples together. It may be empty.
    pub fn section_range(&self, section: Section) -> Range<u64> {
        match self.header.column(section) {
            Some(column) => self.header.sections[column].range.clone(),
            None => self.header.end_of(section.into())..self.header.end_of(section.into()),
        }
    }

    /// The bytes that are spent on giving the source files back. It is 0 if the record holds no originals.
    pub fn original_bytes(&self) -> u64 {
        let ranges = [Section::Original, Section::Rebuild].map(|kept| self.section_range(kept));
        ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// The bytes to read for every sample at `full`, the head included. A sample that has a piece of
    /// [`Section::Original`] needs that instead of its levels.
    pub fn full_bytes(&self) -> u64 {
        let whole = self.section_range(Section::Original);
        self.level_end(u8::MAX) - self.originals.replaced_bytes + (whole.end - whole.start)
    }

    /// The bytes that [`entry`](Self::entry) needs for all of `slots`.
    #[inline]
    pub fn index_range(&self, slots: Range<u32>) -> Range<u64> {
        let end = slots.end.min(self.samples());
        let start = slots.start.saturating_sub(1).min(end);
        self.header.entry_offset(start)..self.header.entry_offset(end)
    }

    /// Checks and reads the entry of `slot` in `bytes`, which start at `offset` in the record.
    ///
    /// They cover at least the slot's [`index_range`](Self::index_range); the whole head at offset 0 does.
    #[inline]
    pub fn entry<'a>(&'a self, slot: u32, bytes: &'a [u8], offset: u64) -> Result<Entry<'a>> {
        if slot >= self.samples() {
            let (name, samples) = (&self.name, self.samples());
            return Err(Error::Misuse(format!("{name} has {samples} samples, so no slot {slot}")));
        }
        Entry::parse(self, slot, self.cut(self.index_range(slot..slot + 1), bytes, offset)?)
    }

    /// Checks the file's length, as the storage reports it.
    pub fn check_len(&self, len: u64) -> Result<()> {
        let expected = self.file_len();
        if len == expected {
            return Ok(());
        }
        Err(Error::damaged(&self.name, format!("it has {len} bytes, not {expected}")))
    }

    /// Checks that `start`, the first bytes of a file, hold this record's header.
    pub fn check_header(&self, start: &[u8]) -> Result<()> {
        if start.starts_with(&self.header.to_bytes()) {
            return Ok(());
        }
        let cause = "its header differs from the manifest's copy, so it was changed or swapped";
        Err(Error::damaged(&self.name, cause))
    }

    /// Checks every byte of the head: the header, the index, and every piece before level 1.
    pub fn verify_head(&self, head: &[u8]) -> Result<()> {
        self.check_header(head)?;
        let in_head = self.header.sections.partition_point(|s| s.range.end <= self.head_end());
        for slot in 0..self.samples() {
            let entry = self.entry(slot, head, 0)?;
            (0..in_head).try_for_each(|column| entry.column_piece(column, head, 0).map(drop))?;
        }
        Ok(())
    }

    /// Checks every byte of the whole file: each entry, each piece, and the digest.
    pub fn verify(&self, bytes: &[u8]) -> Result<()> {
        self.check_contents(bytes)?;
        if matches(Digest::of(bytes), self.digest) {
            return Ok(());
        }
        Err(Error::damaged(&self.name, "its digest differs from the manifest's"))
    }

    /// Returns the number of re-encoded samples, and what is kept of their sources.
    fn check_contents(&self, bytes: &[u8]) -> Result<(u32, Originals)> {
        self.check_len(bytes.len() as u64)?;
        self.check_header(bytes)?;
        let (mut reencoded, mut originals) = (0, Originals::default());
        for slot in 0..self.samples() {
            let entry = self.entry(slot, bytes, 0)?;
            entry.key(bytes, 0)?;
            entry.source_size(bytes, 0)?;
            for column in 0..self.header.sections.len() {
                entry.column_piece(column, bytes, 0)?;
            }
            reencoded += u32::from(entry.is_reencoded());
            let sections = self.header.sections.iter().filter_map(|extent| extent.tag.section());
            originals.add(sections.map(|s| (s, entry.range(s).end - entry.range(s).start)));
        }
        Ok((reencoded, originals))
    }

    /// The part of `bytes`, which start at `offset`, that is `range` of the record.
    #[inline]
    pub(crate) fn cut<'b>(
        &self,
        range: Range<u64>,
        bytes: &'b [u8],
        offset: u64,
    ) -> Result<&'b [u8]> {
        if range.is_empty() {
            return Ok(&[]);
        }
        let local = |at: u64| usize::try_from(at.checked_sub(offset)?).ok();
        let found = local(range.start).zip(local(range.end));
        found.and_then(|(start, end)| bytes.get(start..end)).ok_or_else(|| {
            let read = offset..offset.saturating_add(bytes.len() as u64);
            Error::damaged(
                &self.name,
                format!("bytes {range:?} are needed, but {read:?} were read"),
            )
        })
    }
}

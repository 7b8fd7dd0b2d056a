//! Images' sizes, which the index has, so that nothing is decoded.

use pcr_format::{Entry, Section};
use pcr_jpeg::Orientation;
use pcr_store::{Bytes, Cancel, Request};

use super::Dataset;
use super::read::PieceBuffer;
use super::sample::Sample;
use crate::error::{Error, Result};

/// The indexes of as many records as fit in this are read at once.
const MAX_BYTES_AT_ONCE: u64 = 32 << 20;

impl Sample<'_> {
    /// The width and height as a viewer shows the image, after its EXIF orientation.
    pub fn upright_size(&self) -> (u32, u32) {
        Orientation::from_exif(self.orientation()).upright_size(self.size())
    }

    /// The width and height in the source, before any shrinking and any EXIF orientation.
    ///
    /// It fails for an image that version 0.1 may have shrunk, since that did not record the size.
    pub fn source_size(&self) -> Result<(u32, u32)> {
        let (section, mut buffer) = (Section::SourceSize, PieceBuffer::default());
        let recorded = match self.needs_a_read(section) {
            false => Entry::source_size(self, self.head, 0),
            true => {
                let read =
                    buffer.read_sections(*self, [section].into_iter(), &Cancel::default())?;
                Entry::source_size(self, &read[0], self.range(section).start)
            }
        };
        if let Some(size) = recorded.map_err(|error| self.blame(self.locate(error)))? {
            return Ok(size);
        }
        let longer = self.size().0.max(self.size().1);
        if self.is_reencoded() && self.manifest().packing().max_side == Some(longer) {
            return Err(self.blame(pcr_format::Error::Misuse(format!(
                "version 0.1 may have shrunk it to {longer} pixels, and did not record its size in \
                 the source; pack the dataset again"
            ))));
        }
        Ok(self.size())
    }
}

impl Dataset {
    /// Every sample's [upright size](Sample::upright_size), by id.
    ///
    /// It reads only each record's index, and keeps none of it.
    pub fn sizes(&self) -> Result<Vec<(u32, u32)>> {
        let sizes = self.read_sizes(true, &Cancel::default(), Err)?;
        Ok(sizes.into_iter().map(|(width, height)| (width.into(), height.into())).collect())
    }

    /// Every sample's size, `upright` or as stored. If `pass_over` accepts a sample's error, it is 0×0.
    pub(crate) fn read_sizes(
        &self,
        upright: bool,
        cancel: &Cancel,
        pass_over: impl Fn(Error) -> Result<()>,
    ) -> Result<Vec<(u16, u16)>> {
        let records = self.manifest().records();
        let largest = records.iter().map(|record| record.head_end()).max().unwrap_or(1);
        let positions: Vec<_> = (0..records.len()).collect();
        let mut sizes = Vec::with_capacity(self.len() as usize);
        for group in positions.chunks((MAX_BYTES_AT_ONCE / largest).max(1) as usize) {
            let indexes = match self.read_indexes(group, cancel) {
                Ok(indexes) => indexes,
                Err(error) => pass_over(error).map(|()| vec![Bytes::new(); group.len()])?,
            };
            for (&position, index) in group.iter().zip(indexes) {
                let size = |id, index: &[u8]| {
                    let sample = Sample::new(&self.reader, id, index, 0)?;
                    let size = if upright { sample.upright_size() } else { sample.size() };
                    Ok((size.0 as u16, size.1 as u16))
                };
                let of_record = |index: &[u8]| -> Vec<Result<_>> {
                    self.manifest().ids(position).map(|id| size(id, index)).collect()
                };
                let mut found = of_record(&index);
                // The damage may have happened on the way, or be another record's.
                if found.iter().any(Result::is_err) {
                    match self.read_indexes(&[position], cancel) {
                        Ok(again) => found = of_record(&again[0]),
                        Err(error) => pass_over(error)?,
                    }
                }
                for size in found {
                    sizes.push(size.or_else(|error| pass_over(error).map(|()| (0, 0)))?);
                }
            }
        }
        Ok(sizes)
    }

    /// Each record from its start to the end of its index, or further.
    fn read_indexes(&self, positions: &[usize], cancel: &Cancel) -> Result<Vec<Bytes>> {
        let kept: Vec<_> = positions.iter().map(|&at| self.heads.kept(at).cloned()).collect();
        let missing = positions.iter().zip(&kept).filter(|(_, kept)| kept.is_none());
        let missing: Vec<_> = missing.map(|(&position, _)| position).collect();
        let mut read = Vec::new();
        if self.is_cached() {
            read = self.reader.heads(&missing, cancel)?;
        } else if !missing.is_empty() {
            let index = |&record: &usize| {
                let whole = &self.manifest().records()[record];
                Request { record, range: 0..whole.index_range(0..whole.samples()).end }
            };
            self.store().read(&missing.iter().map(index).collect::<Vec<_>>(), &mut read, cancel)?;
        }
        let mut read = read.into_iter();
        Ok(kept.into_iter().filter_map(|kept| kept.or_else(|| read.next())).collect())
    }
}

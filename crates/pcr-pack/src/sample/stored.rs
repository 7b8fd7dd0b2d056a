//! An image as a dataset holds it.

use pcr_format::assemble_jpeg;
use pcr_jpeg::Transcoder;
use pcr_store::Bytes;

/// A sample's pieces, and what its record says of its source.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// One piece for each level that was read.
    pub(crate) levels: Vec<Bytes>,
    pub(crate) metadata: Bytes,
    /// The piece of `Section::Original`, if it was read.
    pub(crate) whole: Bytes,
    /// The piece of `Section::Rebuild`, if it was read.
    pub(crate) rebuild: Bytes,
    pub(crate) is_reencoded: bool,
    pub(crate) had_trailing_data: bool,
    pub(crate) source_size: Option<(u32, u32)>,
    /// Whether it may have been shrunk by a version that recorded no source size.
    pub(crate) is_size_lost: bool,
    /// The size of the source file. A record knows only its total, so this is a share of that.
    pub(crate) source_bytes: u64,
    /// Added to the sample's place in the listing, to give its source position.
    pub(crate) order_offset: i64,
}

impl Stored {
    /// A JPEG file of the levels, with these metadata segments.
    pub(crate) fn jpeg(&self, metadata: &[u8]) -> Vec<u8> {
        assemble_jpeg(&self.pieces(), metadata)
    }

    /// The length of all its pieces.
    pub(crate) fn bytes(&self) -> usize {
        [&self.metadata, &self.whole, &self.rebuild]
            .into_iter()
            .chain(&self.levels)
            .map(Bytes::len)
            .sum()
    }

    pub(crate) fn has_original(&self) -> bool {
        !self.whole.is_empty() || !self.rebuild.is_empty()
    }

    /// The source file, if it was kept. A rebuilt one is checked against its digest.
    pub(crate) fn original(
        &self,
        transcoder: &mut Transcoder,
    ) -> pcr_jpeg::Result<Option<Vec<u8>>> {
        if self.rebuild.is_empty() {
            return Ok((!self.whole.is_empty()).then(|| self.whole.to_vec()));
        }
        transcoder.rebuild(&self.pieces(), &self.metadata, &self.rebuild).map(Some)
    }

    /// The form in which it waits in the packer's spool.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let (width, height) = self.source_size.unwrap_or_default();
        let flags = [self.is_reencoded, self.had_trailing_data, self.is_size_lost].map(u64::from);
        let numbers = flags.into_iter().chain([width.into(), height.into(), self.source_bytes]);
        let mut bytes: Vec<u8> = numbers.flat_map(u64::to_le_bytes).collect();
        for piece in [&self.metadata, &self.whole, &self.rebuild].into_iter().chain(&self.levels) {
            bytes.extend((piece.len() as u64).to_le_bytes());
            bytes.extend_from_slice(piece);
        }
        bytes
    }

    pub(crate) fn from_bytes(mut rest: &[u8]) -> Option<Self> {
        fn number(rest: &mut &[u8]) -> Option<u64> {
            Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
        }
        let mut next = || number(&mut rest);
        let [is_reencoded, had_trailing_data, is_size_lost] =
            [next()?, next()?, next()?].map(|f| f > 0);
        let (size, source_bytes) = ((next()? as u32, next()? as u32), next()?);
        let mut pieces = std::iter::from_fn(|| {
            let len = number(&mut rest)? as usize;
            rest.split_off(..len).map(Bytes::copy_from_slice)
        });
        Some(Self {
            metadata: pieces.next()?,
            whole: pieces.next()?,
            rebuild: pieces.next()?,
            levels: pieces.collect(),
            is_reencoded,
            had_trailing_data,
            source_size: Some(size).filter(|size| size.0 > 0),
            is_size_lost,
            source_bytes,
            order_offset: 0,
        })
    }

    fn pieces(&self) -> Vec<&[u8]> {
        self.levels.iter().map(|piece| &piece[..]).collect()
    }
}

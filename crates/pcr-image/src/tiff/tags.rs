//! Opens a file with the `tiff` crate, and reads single tags of its first page.

use std::io::Cursor;

use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;
use tiff::{TiffError, TiffUnsupportedError};

use crate::error::{Error, MAX_DECODED_BYTES, Result};

pub(super) type Tags<'a> = Decoder<Cursor<&'a [u8]>>;

impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(TiffUnsupportedError::UnknownInterpretation) => {
                Self::unsupported("a missing or rare photometric interpretation")
            }
            TiffError::UnsupportedError(kind) => Self::Unsupported(format!("its kind ({kind})")),
            _ => Self::damaged(error),
        }
    }
}

pub(super) fn decoder<T: AsRef<[u8]>>(file: T) -> Result<Decoder<Cursor<T>>> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_DECODED_BYTES;
    limits.intermediate_buffer_size = MAX_DECODED_BYTES;
    Ok(Decoder::new(Cursor::new(file))?.with_limits(limits))
}

pub(super) fn has(tags: &mut Tags<'_>, tag: Tag) -> bool {
    tags.image_ifd().find_entry(tag).is_some()
}

pub(super) fn numbers(tags: &mut Tags<'_>, tag: Tag) -> Option<Vec<u16>> {
    tags.find_tag_unsigned_vec(tag).ok().flatten()
}

pub(super) fn first(tags: &mut Tags<'_>, tag: Tag) -> Option<u16> {
    numbers(tags, tag)?.first().copied()
}

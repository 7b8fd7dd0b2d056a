//! Decoding a sample's mask once, and writing it for each view.

use pcr_augment::Geometry;
use pcr_format::List;
use pcr_image::mask::{self, MaskDecoder, Values};

use crate::error::{Error, Result};

/// A mask that has the size of its image.
pub(super) enum Mask<'a> {
    Missing,
    Png(Values<'a>),
    Rows(&'a [i64]),
}

impl<'a> Mask<'a> {
    /// Decodes no further than `rows`, below which no view reads.
    pub fn from_png(
        png: &[u8],
        (size, rows): ((u32, u32), usize),
        decoder: &'a mut MaskDecoder,
    ) -> Result<Self, mask::Error> {
        mask::check(png, size)?;
        Ok(Self::Png(decoder.decode(png, rows as u32)?.values))
    }

    pub fn from_rows(list: &'a List<i64>, image: (u32, u32)) -> Result<Self, mask::Error> {
        let len = list.values().len() as u32;
        let mask = list.width().map_or((len, 1), |width| (width, len / width));
        match mask == image {
            true => Ok(Self::Rows(list.values())),
            false => Err(mask::Error::Size { mask, image }),
        }
    }

    pub fn write(
        &self,
        size: (u32, u32),
        geometry: Geometry<'_>,
        ignore: i64,
        out: &mut [i64],
    ) -> Result<()> {
        let written = match *self {
            Self::Missing => {
                out.fill(ignore);
                Ok(())
            }
            Self::Png(Values::U8(values)) => geometry.map_mask(values, size, ignore, out),
            Self::Png(Values::U16(values)) => geometry.map_mask(values, size, ignore, out),
            Self::Rows(values) => geometry.map_mask(values, size, ignore, out),
        };
        written.map_err(Error::from)
    }
}

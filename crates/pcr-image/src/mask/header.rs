//! A mask's size and kind, from its first chunk.

use crate::error;
use crate::format::{Content, Format, identify};
use crate::raster::Header;

const FIRST_CHUNK: usize = 8;
const GRAY: u8 = 0;
const PALETTE: u8 = 3;

/// Why a file cannot serve as a mask. Each message is a whole reason, with its remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is in another format, or no image.
    #[error("it is not a PNG file; save it as a palette or gray PNG, which keeps every value")]
    NotPng,
    /// Its pixels have several channels, of the named kind.
    #[error(
        "it is a PNG of {0}, and a mask holds one number for each pixel; turn its colours into \
         class numbers, and save it as a palette or gray PNG"
    )]
    Colour(&'static str),
    /// Its size is not that of its image.
    #[error(
        "it is {}×{}, and its image is {}×{}; {}", mask.0, mask.1, image.0, image.1,
        if (mask.1, mask.0) == *image {
            "turn it to match the image as a viewer shows it, after its EXIF orientation"
        } else {
            "check that they belong together, or resize it with nearest-neighbour sampling"
        }
    )]
    Size {
        /// The mask's width and height.
        mask: (u32, u32),
        /// The upright image's.
        image: (u32, u32),
    },
    /// It is truncated, damaged or too large.
    #[error("this PNG file cannot be decoded: {0}")]
    Unreadable(#[from] error::Error),
}

/// The width and height of a mask. It reads only the header.
pub fn size(png: &[u8]) -> Result<(u32, u32), Error> {
    MaskHeader::read(png).map(|header| (header.width, header.height))
}

/// Checks that `png` is a mask for an image of this upright size. It reads only the header.
pub fn check(png: &[u8], image: (u32, u32)) -> Result<(), Error> {
    let mask = size(png)?;
    if mask == image { Ok(()) } else { Err(Error::Size { mask, image }) }
}

#[derive(Clone, Copy)]
pub(super) struct MaskHeader {
    pub width: u32,
    pub height: u32,
    pub bits: u8,
    pub is_palette: bool,
    pub is_interlaced: bool,
}

impl MaskHeader {
    pub fn read(png: &[u8]) -> Result<Self, Error> {
        if identify(png) != Content::Raster(Format::Png) {
            return Err(Error::NotPng);
        }
        let (name, body) = chunks(png).next().ok_or(error::Error::Truncated)?;
        let damaged = || error::Error::damaged("its header is not valid").into();
        let (b"IHDR", &[w3, w2, w1, w0, h3, h2, h1, h0, bits, colour, 0, 0, interlace @ 0..=1]) =
            (name, body)
        else {
            return Err(damaged());
        };
        match (colour, bits) {
            (GRAY, 1 | 2 | 4 | 8 | 16) | (PALETTE, 1 | 2 | 4 | 8) => {}
            (2, _) => return Err(Error::Colour("RGB colours")),
            (4, _) => return Err(Error::Colour("gray with alpha")),
            (6, _) => return Err(Error::Colour("RGB colours with alpha")),
            _ => return Err(damaged()),
        }
        let [width, height] = [[w3, w2, w1, w0], [h3, h2, h1, h0]].map(u32::from_be_bytes);
        Header { width, height, bits: bits.max(8).into(), samples: 1 }.check_limits()?;
        let (is_palette, is_interlaced) = (colour == PALETTE, interlace == 1);
        Ok(Self { width, height, bits, is_palette, is_interlaced })
    }

    /// The bytes of a row in the file.
    pub fn row_len(&self) -> usize {
        (self.width as usize * usize::from(self.bits)).div_ceil(8)
    }
}

/// The name and body of each whole chunk.
fn chunks(png: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = png.get(FIRST_CHUNK..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (len, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        (_, rest) = after.split_first_chunk::<4>()?;
        Some((name, body))
    })
}

pub(super) fn pixel_chunks(png: &[u8]) -> impl Iterator<Item = &[u8]> {
    chunks(png).filter(|(name, _)| *name == b"IDAT").map(|(_, body)| body)
}

//! Picks the decoder for a file's format.

use std::io::Cursor;

use image::codecs::pnm::PnmDecoder;
use pcr_jpeg::{PixelFormat, decode_arithmetic};

use crate::error::{Error, Result};
use crate::format::{Content, Format, identify};
use crate::guard::guarded;
use crate::raster::{Opened, Rounding};
use crate::rendering::{Opaque, Rendering};
use crate::{bmp, gif, png, tiff, webp};

/// Reads the header of a file's first frame or page, for encoding it as JPEG. Call it, and read
/// the pixels, inside [`guarded`].
pub fn open(file: &[u8], format: Format) -> Result<Opened<'_>> {
    open_with(file, format, Rounding::Levels)
}

fn open_with(file: &[u8], format: Format, rounding: Rounding) -> Result<Opened<'_>> {
    match format {
        Format::Bmp => bmp::open(file, rounding),
        Format::Gif => gif::open(file),
        Format::Png => png::open(file),
        Format::Pnm => Opened::from_decoder(PnmDecoder::new(Cursor::new(file))?),
        Format::Tiff => tiff::open(file, rounding),
        Format::WebP => webp::open(file),
    }
}

/// Decodes whole files, and holds the pixels of the last one.
#[derive(Debug, Default)]
pub struct Decoder {
    pixels: Vec<u8>,
}

/// Opaque 8-bit pixels as the file stores them, before any EXIF orientation.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// Gray or RGB.
    pub format: PixelFormat,
    /// Row after row, without padding.
    pub data: &'a [u8],
}

impl Decoder {
    /// The pixels of Pillow's `convert("RGB")`, but for what `rendering` asks. Gray stays gray.
    ///
    /// Of JPEGs it takes only the arithmetic-coded, which have no lossless levels.
    pub fn decode(&mut self, file: &[u8], rendering: Rendering) -> Result<Pixels<'_>> {
        // Freed first, so that the allocator can give the same memory to the next image.
        self.pixels = Vec::new();
        let (width, height, format);
        (self.pixels, width, height, format) = match identify(file) {
            Content::Raster(format) => {
                let image = read(file, format, rendering)?;
                (image.pixels, image.width, image.height, image.format)
            }
            Content::Jpeg => guarded(|| decode_arithmetic(file))?.map_err(Error::damaged)?,
            _ => return Err(Error::unsupported("its format")),
        };
        Ok(Pixels { width, height, format, data: &self.pixels })
    }

    /// The data of the last image.
    pub fn into_pixels(self) -> Vec<u8> {
        self.pixels
    }
}

fn read(file: &[u8], format: Format, rendering: Rendering) -> Result<Opaque> {
    let raster = guarded(|| open_with(file, format, Rounding::Pillow)?.read()).flatten()?;
    let is_cut = rendering.window.is_none() && format != Format::Pnm;
    Ok(if is_cut { raster.with_high_bytes() } else { raster }.flatten(rendering))
}

//! Image files other than JPEG → the pixels that Pillow gives for them.
//!
//! Libraries do the decoding. The modules here supply what a library leaves out or reads
//! differently from Pillow. They import nothing else of this crate.

mod bmp;
pub(crate) mod error;
mod exif;
pub(crate) mod format;
mod gif;
pub(crate) mod guard;
mod png;
pub(crate) mod raster;
mod tiff;
mod webp;

use std::io::Cursor;

use error::Result;
use format::Format;
use image::codecs::pnm::PnmDecoder;
use raster::Opened;

/// Reads the header of a file's first frame or page. Call it, and read the pixels, inside
/// [`guard::guarded`].
pub(crate) fn open(file: &[u8], format: Format) -> Result<Opened<'_>> {
    match format {
        Format::Bmp => bmp::open(file),
        Format::Gif => gif::open(file),
        Format::Png => png::open(file),
        Format::Pnm => Opened::from_decoder(PnmDecoder::new(Cursor::new(file))?),
        Format::Tiff => tiff::open(file),
        Format::WebP => webp::open(file),
    }
}

//! Image files other than JPEG → the pixels that Pillow gives for them, and PNG masks → their values.
//!
//! The packer and the loader share this crate, so that they agree on what a file shows. It is
//! internal to them: any release may change it.
//!
//! Libraries do the decoding. The modules here supply what a library leaves out or reads
//! differently from Pillow.

mod error;
mod exif;
mod format;
mod guard;

mod raster;
mod rendering;

mod bmp;
mod gif;
mod png;
mod tiff;
mod webp;

mod decoder;
pub mod mask;

pub use decoder::{Decoder, Pixels, open};
pub use error::{Error, Result};
pub use format::{Content, Format, SIGNATURE_BYTES, identify};
pub use guard::guarded;
pub use raster::{Header, Opened, Raster};
pub use rendering::{Opaque, Rendering};

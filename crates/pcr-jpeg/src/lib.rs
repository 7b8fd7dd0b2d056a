//! Lossless JPEG transcoding into fidelity levels, and a fast decoder for crops.
//!
//! [`Transcoder`] rewrites a JPEG as the pieces of a [`Ladder`] without changing a coefficient.
//! With a short description it also gives the source file back, bit for bit.
//! [`Decoder`] turns any prefix of those pieces into resized crops. The crate does no I/O and
//! starts no threads.
//!
//! ```
//! use pcr_jpeg::{DecodeOptions, Decoder, Ladder, Layout, PixelFormat, Rect, Transcoder, View};
//!
//! let jpeg = pcr_jpeg::encode_pixels(&[90; 64 * 48], 64, 48, PixelFormat::Gray, None, None)?;
//! let image = Transcoder::default().transcode(&jpeg, &Ladder::spectral())?;
//!
//! let two_levels = [&image.pieces[0][..], &image.pieces[1][..]];
//! let views = [View::new(Rect { x: 8, y: 8, width: 40, height: 32 }, (16, 16))];
//! let mut rgb = [0; 16 * 16 * 3];
//! let mut decoder = Decoder::new(DecodeOptions::default());
//! decoder.decode(&two_levels, &views)?.render(0, Layout::ChannelsLast, &mut rgb)?;
//! assert_eq!(rgb, [90; 16 * 16 * 3]);
//! # Ok::<(), pcr_jpeg::Error>(())
//! ```

// Vector kernels index several arrays by one counter. Iterator adaptors would add closures,
// which lose the kernel's instruction set whenever they are not inlined.
#![allow(clippy::needless_range_loop)]

mod coefficients;
mod decoder;
mod error;
mod huffman;
mod ladder;
mod orientation;
mod pixels;
mod read;
mod rebuild;
mod reencode;
mod syntax;
mod transcoder;
mod view;
mod write;

pub use decoder::{DecodeOptions, Decoded, Decoder, RgbImage};
pub use error::{Error, MAX_PIXELS, Result};
pub use ladder::Ladder;
pub use orientation::Orientation;
pub use pcr_simd::Isa;
pub use reencode::{PixelFormat, decode_arithmetic, encode_pixels, reencode_arithmetic};
#[doc(hidden)]
pub use syntax::is_fitted;
pub use transcoder::{Transcoded, Transcoder};
pub use view::{Filter, Layout, Rect, View};

//! Making a Huffman-coded JPEG of what is not one. This is the only lossy step in the crate.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::error::check_limit;
use crate::syntax::marker::{APP0, APP15, COM, EOI, SOF9, SOF10};
use crate::syntax::{Frame, Metadata, Segments};
use crate::{Error, MAX_PIXELS, Result};

const QUALITY: u8 = 95;
const MAX_SEGMENT: usize = 65533;
/// libjpeg opens nothing longer, though the standard allows 65,535.
const MAX_SIDE: u32 = 65500;

/// How pixels lie in memory: row by row, a byte for each channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One channel.
    Gray,
    /// Red, green and blue.
    Rgb,
}

/// Encodes pixels as a baseline JPEG at quality 95, without chroma subsampling.
///
/// `exif` is the TIFF structure, with or without its `Exif` prefix. EXIF data or an ICC profile
/// that is too large for JPEG's segments is left out.
#[doc(hidden)]
pub fn encode_pixels(
    pixels: &[u8],
    width: u32,
    height: u32,
    format: PixelFormat,
    exif: Option<&[u8]>,
    icc: Option<&[u8]>,
) -> Result<Vec<u8>> {
    let area = u64::from(width) * u64::from(height);
    check_limit("pixels on a side", width.max(height).into(), MAX_SIDE.into())?;
    check_limit("pixels", area, MAX_PIXELS)?;
    let (colour, channels) = match format {
        PixelFormat::Gray => (ColorType::Luma, 1),
        PixelFormat::Rgb => (ColorType::Rgb, 3),
    };
    if area == 0 || pixels.len() as u64 != area * channels {
        let found = pixels.len();
        return Err(Error::Misuse(format!(
            "{found} bytes are not a {width}x{height} {format:?} image"
        )));
    }

    let failed = |error| Error::Misuse(format!("the image cannot be encoded as JPEG: {error}"));
    let mut jpeg = Vec::new();
    let mut encoder = Encoder::new(&mut jpeg, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::F_1_1);
    let exif =
        exif.map(|exif| [b"Exif\0\0", exif.strip_prefix(b"Exif\0\0").unwrap_or(exif)].concat());
    if let Some(exif) = exif.filter(|exif| exif.len() <= MAX_SEGMENT) {
        encoder.add_app_segment(1, exif).map_err(failed)?;
    }
    if let Some(icc) = icc.filter(|icc| icc.len() < 254 * (MAX_SEGMENT - 14)) {
        encoder.add_icc_profile(icc).map_err(failed)?;
    }
    encoder.encode(pixels, width as u16, height as u16, colour).map_err(failed)?;
    Ok(jpeg)
}

/// Decodes an arithmetic-coded JPEG, which few decoders open, and encodes it again as
/// [`encode_pixels`] does. Its metadata is kept.
#[doc(hidden)]
pub fn reencode_arithmetic(jpeg: &[u8]) -> Result<Vec<u8>> {
    let (pixels, width, height, format) = decode_arithmetic(jpeg)?;
    let mut encoded = encode_pixels(&pixels, width, height, format, None, None)?;

    let mut header = Segments::after_soi(&encoded)?;
    header.next()?;
    let after_jfif = encoded.len() - header.rest().len();
    encoded.splice(after_jfif..after_jfif, read_arithmetic_header(jpeg)?.1.others);
    Ok(encoded)
}

fn read_arithmetic_header(jpeg: &[u8]) -> Result<(Frame, Metadata)> {
    let (mut frame, mut metadata) = (Frame::default(), Metadata::default());
    let mut segments = Segments::after_soi(jpeg)?;
    // An arithmetic decoder reads on happily past the end, so only EOI shows that a file is whole.
    loop {
        match segments.next()?.ok_or(Error::Truncated)? {
            (EOI, _) => return Ok((frame, metadata)),
            (code @ (SOF9 | SOF10), body) => frame.parse(body, code == SOF10)?,
            (code @ (APP0..=APP15 | COM), body) => metadata.add(code, body, true),
            _ => {}
        }
    }
}

/// The pixels, width, height and pixel format of an arithmetic-coded JPEG.
#[doc(hidden)]
pub fn decode_arithmetic(jpeg: &[u8]) -> Result<(Vec<u8>, u32, u32, PixelFormat)> {
    let (frame, _) = read_arithmetic_header(jpeg)?;
    let (format, colours) = match frame.components.len() {
        0 => return Err(Error::Misuse("the JPEG is not arithmetic-coded; transcode it".into())),
        1 => (PixelFormat::Gray, ColorSpace::Luma),
        _ => (PixelFormat::Rgb, ColorSpace::RGB),
    };
    let [width, height] = frame.size;
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(width)
        .set_max_height(height)
        .jpeg_set_out_colorspace(colours);
    let pixels = JpegDecoder::new_with_options(ZCursor::new(jpeg), options)
        .decode()
        .or(Err(Error::Unsupported("its arithmetic coding is damaged or has a rare layout")))?;
    Ok((pixels, width as u32, height as u32, format))
}

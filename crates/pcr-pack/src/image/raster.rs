//! PNG, WebP, BMP, GIF and TIFF → a high-quality JPEG.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageFormat, ImageReader};
use pcr_jpeg::{MAX_PIXELS, PixelFormat, encode_pixels};

use crate::error::Verdict;
use crate::image::tiff_palette;

/// libjpeg opens nothing longer.
const MAX_SIDE: u32 = 65_500;
const MAX_DECODED_BYTES: u64 = 1 << 30;
/// What fits in one APP1 segment after its length and its `Exif` signature.
const MAX_EXIF_BYTES: usize = 65_535 - 2 - 6;

/// Takes the first frame or page, and drops alpha, as Pillow's `convert("RGB")` does.
pub(crate) fn reencode(file: &[u8], format: ImageFormat, allow_16_bit: bool) -> Verdict<Vec<u8>> {
    let unreadable = |error: image::ImageError| {
        let name = format!("{format:?}").to_uppercase();
        let remedy = match error {
            image::ImageError::Unsupported(_) => "save it as an ordinary PNG",
            image::ImageError::Limits(_) => "shrink it",
            _ => "copy it again or remove it",
        };
        format!("this {name} file cannot be decoded ({error}); {remedy}")
    };
    let paletted = tiff_palette::split(file);
    let file = paletted.as_ref().map_or(file, |(indices, _)| indices);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;

    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    if width.max(height) > MAX_SIDE
        || u64::from(width) * u64::from(height) > MAX_PIXELS
        || decoder.total_bytes() > MAX_DECODED_BYTES
    {
        return Err(format!(
            "{width}×{height} is past the limits of {MAX_SIDE} pixels a side, {MAX_PIXELS} in all \
             and 1 GiB decoded; shrink it"
        ));
    }
    let bits = color.bits_per_pixel() / u16::from(color.channel_count());
    if bits > 8 && !allow_16_bit {
        return Err(format!(
            "it has {bits} bits a channel, and a dataset holds 8; pass `allow_16_bit` to scale \
             the full range to 8 bits, or convert it yourself"
        ));
    }

    let exif = exif(&mut decoder);
    // A CMYK profile would misdescribe the RGB pixels that the decoder gives.
    let is_cmyk = matches!(
        decoder.original_color_type(),
        ExtendedColorType::Cmyk8 | ExtendedColorType::Cmyk16
    );
    let icc = decoder.icc_profile().ok().flatten().filter(|_| !is_cmyk);
    let image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    let (pixels, format) = if let Some((_, colours)) = &paletted {
        let indices = image.into_luma8();
        (indices.iter().flat_map(|&index| colours[usize::from(index)]).collect(), PixelFormat::Rgb)
    } else if color.has_color() {
        (image.into_rgb8().into_raw(), PixelFormat::Rgb)
    } else {
        (image.into_luma8().into_raw(), PixelFormat::Gray)
    };
    encode_pixels(&pixels, width, height, format, exif.as_deref(), icc.as_deref())
        .map_err(|error| error.to_string())
}

/// The file's EXIF where a JPEG can hold it, or else just its orientation.
fn exif(decoder: &mut impl ImageDecoder) -> Option<Vec<u8>> {
    let whole = decoder.exif_metadata().ok().flatten().unwrap_or_default();
    let whole = whole.strip_prefix(b"Exif\0\0").unwrap_or(&whole);
    if (1..=MAX_EXIF_BYTES).contains(&whole.len()) {
        return Some(whole.into());
    }
    let orientation = decoder.orientation().ok().filter(|&o| o != Orientation::NoTransforms)?;
    let one_tag: [&[u8]; 4] = [
        b"II*\0\x08\0\0\0\x01\0",
        b"\x12\x01\x03\0\x01\0\0\0",
        &[orientation.to_exif(), 0, 0, 0],
        &[0; 4],
    ];
    Some(one_tag.concat())
}

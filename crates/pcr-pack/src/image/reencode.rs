//! PNG, WebP, BMP, GIF, TIFF, PNM and arithmetic-coded JPEG → a high-quality JPEG.

use pcr_jpeg::encode_pixels;

use crate::error::Verdict;
use crate::image::decode::format::Format;
use crate::image::decode::guard::guarded;
use crate::image::decode::{self, error::Error};

pub(super) struct Reencoded {
    pub jpeg: Vec<u8>,
    pub dropped_transparency: bool,
}

pub(super) fn reencode(
    file: &[u8],
    format: Format,
    allow_16_bit: bool,
    background: Option<[u8; 3]>,
) -> Verdict<Reencoded> {
    let unreadable = |error: Error| format!("this {format} file cannot be decoded: {error}");
    let opened = guarded(|| decode::open(file, format)).flatten().map_err(unreadable)?;
    let bits = opened.header.bits;
    if bits > 8 && !allow_16_bit {
        return Err(format!(
            "it has {bits} bits a channel, and a dataset holds 8; pass `allow_16_bit` to scale \
             the full range to 8 bits, or convert it yourself"
        ));
    }
    let image = guarded(|| opened.read()).flatten().map_err(unreadable)?.flatten(background);
    let (exif, icc) = (image.exif.as_deref(), image.icc.as_deref());
    let jpeg = encode_pixels(&image.pixels, image.width, image.height, image.format, exif, icc)
        .map_err(|error| error.to_string())?;
    Ok(Reencoded { jpeg, dropped_transparency: image.dropped_transparency })
}

pub(super) fn reencode_arithmetic(file: &[u8]) -> Verdict<Reencoded> {
    let jpeg = guarded(|| pcr_jpeg::reencode_arithmetic(file))
        .map_err(|error| format!("this JPEG file cannot be decoded: {error}"))?
        .map_err(|error| error.to_string())?;
    Ok(Reencoded { jpeg, dropped_transparency: false })
}

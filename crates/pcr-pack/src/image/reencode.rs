//! PNG, WebP, BMP, GIF, TIFF, PNM and arithmetic-coded JPEG → a high-quality JPEG.

use pcr_image::{Error, Format, Rendering, guarded};
use pcr_jpeg::encode_pixels;

use crate::error::Verdict;

pub(super) struct Reencoded {
    pub jpeg: Vec<u8>,
    pub dropped_transparency: bool,
}

pub(super) fn reencode(
    file: &[u8],
    format: Format,
    allow_16_bit: bool,
    rendering: Rendering,
) -> Verdict<Reencoded> {
    let unreadable = |error: Error| format!("this {format} file cannot be decoded: {error}");
    let opened = guarded(|| pcr_image::open(file, format)).flatten().map_err(unreadable)?;
    let bits = opened.header.bits;
    if bits > 8 && !allow_16_bit && (bits > 16 || rendering.window.is_none()) {
        let window = match bits {
            16 => "or `window` with the lowest and highest values that matter",
            _ => "or convert it yourself",
        };
        return Err(format!(
            "it has {bits} bits a channel, and a loader gives 8; pass `allow_16_bit` to scale the \
             full range to 8 bits, {window}"
        ));
    }
    let image = guarded(|| opened.read()).flatten().map_err(unreadable)?.flatten(rendering);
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

//! EXIF data in the form and size that a JPEG can hold.

use image::metadata::Orientation;

/// What fits in one APP1 segment after its length and its `Exif` signature.
const MAX_BYTES: usize = 65_535 - 2 - 6;

fn without_signature(exif: &[u8]) -> &[u8] {
    exif.strip_prefix(b"Exif\0\0").unwrap_or(exif)
}

/// All of `exif` if it fits, or else just its orientation.
pub(crate) fn fit(exif: &[u8]) -> Option<Vec<u8>> {
    let whole = without_signature(exif);
    if (1..=MAX_BYTES).contains(&whole.len()) { Some(whole.into()) } else { orientation_only(exif) }
}

/// EXIF data with the orientation of `exif` and nothing else. `None` for an upright image.
pub(crate) fn orientation_only(exif: &[u8]) -> Option<Vec<u8>> {
    let orientation = Orientation::from_exif_chunk(without_signature(exif))
        .filter(|&orientation| orientation != Orientation::NoTransforms)?;
    let one_tag: [&[u8]; 4] = [
        b"II*\0\x08\0\0\0\x01\0",
        b"\x12\x01\x03\0\x01\0\0\0",
        &[orientation.to_exif(), 0, 0, 0],
        &[0; 4],
    ];
    Some(one_tag.concat())
}

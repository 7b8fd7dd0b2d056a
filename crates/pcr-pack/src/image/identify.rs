//! An image file's format, by its first bytes.

use image::ImageFormat;

use crate::error::Verdict;

const MAX_FILE_BYTES: u64 = 1 << 30;

pub(super) enum Kind {
    Jpeg,
    Raster(ImageFormat),
}

/// An image file's type, by its first bytes.
pub(super) fn identify(start: &[u8], len: u64) -> Verdict<Kind> {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    const SUPPORTED: &str = "JPEG, PNG, WebP, BMP, GIF or TIFF";
    let kind = match (start, image::guess_format(start)) {
        ([], _) => return Err("the file is empty; copy it again or remove it".into()),
        ([0xFF, 0xD8, ..], _) => Kind::Jpeg,
        (_, Ok(format @ (Bmp | Gif | Png | Tiff | WebP))) => Kind::Raster(format),
        _ => return Err(format!("its content is not {SUPPORTED}; convert it or remove it")),
    };
    size_fault(len).map_or(Ok(kind), Err)
}

pub(crate) fn size_fault(len: u64) -> Option<String> {
    (len > MAX_FILE_BYTES).then(|| format!("it has {len} bytes, and the limit is 1 GiB; shrink it"))
}

pub(crate) fn starts_as_image(start: &[u8]) -> bool {
    identify(start, 0).is_ok()
}

//! Whether a file's first bytes and its size let it be packed.

use pcr_image::{Content, Format};

use crate::error::Verdict;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// How much of a file's start tells its format.
pub(crate) const SIGNATURE_BYTES: u64 = pcr_image::SIGNATURE_BYTES as u64;

pub(super) enum Kind {
    Jpeg,
    Raster(Format),
}

/// An image file's type, by its first bytes.
pub(super) fn identify(start: &[u8], len: u64) -> Verdict<Kind> {
    const SUPPORTED: &str = "JPEG, PNG, WebP, BMP, GIF, TIFF or PNM";
    let reason = match pcr_image::identify(start) {
        Content::Jpeg => return size_fault(len).map_or(Ok(Kind::Jpeg), Err),
        Content::Raster(format) => return size_fault(len).map_or(Ok(Kind::Raster(format)), Err),
        Content::OtherImage(name) => {
            format!("its format is {name}, which is not supported; convert it to PNG or JPEG")
        }
        Content::NoImage { what, remedy } => format!("it is {what}, not {SUPPORTED}; {remedy}"),
        Content::Unknown if start.is_empty() => {
            "the file is empty; copy it again or remove it".into()
        }
        Content::Unknown => format!("its content is not {SUPPORTED}; convert it or remove it"),
    };
    Err(reason)
}

pub(crate) fn size_fault(len: u64) -> Option<String> {
    (len > MAX_FILE_BYTES).then(|| format!("it has {len} bytes, and the limit is 1 GiB; shrink it"))
}

/// Also true of an image in an unsupported format, so that it is rejected and not passed over.
pub(crate) fn starts_as_image(start: &[u8]) -> bool {
    matches!(
        pcr_image::identify(start),
        Content::Jpeg | Content::Raster(_) | Content::OtherImage(_)
    )
}

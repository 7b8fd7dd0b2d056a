//! A file's true format, from its first bytes.

use std::fmt;

/// How many bytes [`identify`] looks at.
pub const SIGNATURE_BYTES: usize = 132;

/// A format that is decoded to pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is the name of its format")]
pub enum Format {
    Bmp,
    Gif,
    Png,
    Pnm,
    Tiff,
    WebP,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Png => "PNG",
            Self::Pnm => "PNM",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
        })
    }
}

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A JPEG of any coding.
    Jpeg,
    /// An image that this crate decodes.
    Raster(Format),
    /// An image in the named format, which has no decoder here.
    OtherImage(&'static str),
    /// Something that is often found under an image's name, and the remedy.
    NoImage {
        /// What it is, such as "an HTML page".
        what: &'static str,
        /// How to get an image from it.
        remedy: &'static str,
    },
    /// None of these.
    Unknown,
}

/// Formats without a decoder: the offset of the signature, the signature, and the name.
const OTHER_IMAGES: &[(usize, &[u8], &str)] = &[
    (4, b"jP  \r\n\x87\n", "JPEG 2000"),
    (0, b"\xFF\x4F\xFF\x51", "JPEG 2000"),
    (4, b"JXL \r\n\x87\n", "JPEG XL"),
    (0, b"\xFF\x0A", "JPEG XL"),
    (0, b"II\xBC", "JPEG XR"),
    (0, b"II*\0\x10\0\0\0CR", "camera raw"),
    (0, b"IIRO\x08\0", "camera raw"),
    (0, b"IIU\0", "camera raw"),
    (0, b"FUJIFILMCCD-RAW", "camera raw"),
    (0, b"8BPS\0", "Photoshop (PSD)"),
    (0, b"gimp xcf ", "GIMP (XCF)"),
    (0, b"qoif\0", "QOI"),
    (0, b"DDS |\0", "DDS"),
    (0, b"icns\0", "ICNS"),
    (0, b"v/1\x01", "OpenEXR"),
    (0, b"#?RADIANCE", "Radiance HDR"),
    (0, b"#?RGBE", "Radiance HDR"),
    (0, b"PF\n", "PFM"),
    (0, b"Pf\n", "PFM"),
    (0, b"SIMPLE  =", "FITS"),
    (0, b"\x59\xA6\x6A\x95", "Sun raster"),
    (0, b"/* XPM */", "XPM"),
];

/// `start` is the first [`SIGNATURE_BYTES`] of a file or more, or all of a shorter one.
pub fn identify(start: &[u8]) -> Content {
    use Content::{Jpeg, OtherImage, Raster};
    let start = &start[..start.len().min(SIGNATURE_BYTES)];
    let has = |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    if has(0, b"\xFF\xD8") {
        return Jpeg;
    } else if has(0, b"\x89PNG\r\n\x1A\n") {
        return Raster(Format::Png);
    } else if has(0, b"GIF87a") || has(0, b"GIF89a") {
        return Raster(Format::Gif);
    } else if has(0, b"RIFF") && has(8, b"WEBP") {
        return Raster(Format::WebP);
    } else if has(0, b"BM") && (start.len() < 18 || has(15, &[0; 3])) {
        // The size of its header tells it from text that starts with these letters.
        return Raster(Format::Bmp);
    } else if is_pnm(start) {
        return Raster(Format::Pnm);
    }
    // Before TIFF, since camera raw files may start as one.
    if let Some((.., name)) = OTHER_IMAGES.iter().find(|(at, signature, _)| has(*at, signature)) {
        return OtherImage(name);
    }
    match start {
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Raster(Format::Tiff),
        _ if has(128, b"DICM") => OtherImage("DICOM"),
        [0, 0, _, len, b'f', b't', b'y', b'p', ..] => {
            by_brand(&start[..start.len().min((*len).into())])
        }
        [0, 0, 1, 0, 1..=255, 0, _, _, _, 0 | 255, ..] => OtherImage("ICO"),
        [10, 0 | 2..=5, 1, 1 | 2 | 4 | 8, 0, 0, 0, 0, ..] => OtherImage("PCX"),
        [1, 0xDA, 0 | 1, 1 | 2, ..] => OtherImage("SGI"),
        // TGA has no signature. These are its image types, its origin and its depths.
        [_, 0, 2 | 3 | 10 | 11, ..] | [_, 1, 1 | 9, ..]
            if has(8, &[0; 2]) && matches!(start.get(16), Some(1 | 8 | 15 | 16 | 24 | 32)) =>
        {
            OtherImage("TGA")
        }
        _ => document(start),
    }
}

/// `P1` to `P7`, then white space, then a comment, the width or PAM's first field.
fn is_pnm(start: &[u8]) -> bool {
    let [b'P', kind @ b'1'..=b'7', space, rest @ ..] = start else { return false };
    let is_field = |&byte: &u8| match kind {
        b'7' => byte.is_ascii_uppercase(),
        _ => byte.is_ascii_digit(),
    };
    space.is_ascii_whitespace()
        && rest.trim_ascii_start().first().is_some_and(|byte| *byte == b'#' || is_field(byte))
}

/// AVIF, HEIC and MP4 share a container, and its first box lists what the file holds.
fn by_brand(first_box: &[u8]) -> Content {
    let brands = first_box.as_chunks::<4>().0;
    let lists = |wanted: &[&[u8; 4]]| wanted.iter().any(|brand| brands.contains(brand));
    if lists(&[b"avif", b"avis"]) {
        Content::OtherImage("AVIF")
    } else if lists(&[b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"]) {
        Content::OtherImage("HEIC")
    } else if lists(&[b"mif1", b"msf1"]) {
        Content::OtherImage("HEIF")
    } else if lists(&[b"crx "]) {
        Content::OtherImage("camera raw")
    } else {
        Content::NoImage { what: "an MP4 or QuickTime video", remedy: "save its frames as images" }
    }
}

fn document(start: &[u8]) -> Content {
    let text = String::from_utf8_lossy(start).to_ascii_lowercase();
    let text = text.trim_start_matches('\u{FEFF}').trim_start();
    let has_element = |name: &str| {
        let tags = [format!("<{name}"), format!("<!doctype {name}")];
        text.starts_with('<') && tags.iter().any(|tag| text.contains(tag))
    };
    let (what, remedy) = if has_element("html") {
        ("an HTML page", "download the image again")
    } else if has_element("svg") {
        ("an SVG drawing", "render it to PNG")
    } else if text.starts_with("%pdf-") {
        ("a PDF document", "render its pages to PNG")
    } else if text.starts_with("%!ps") {
        ("a PostScript document", "render it to PNG")
    } else if text.starts_with("version https://git-lfs") {
        ("a Git LFS pointer", "fetch the image with `git lfs pull`")
    } else if start.starts_with(b"\x93NUMPY") {
        ("a NumPy array", "save it as PNG")
    } else {
        return Content::Unknown;
    };
    Content::NoImage { what, remedy }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_starts_as_a_signature_does_is_no_image() {
        for text in ["BMW,Audi,Fiat,Opel,Seat\n", "P1,P2\n", "P3 is a label\n", "P5", "II", "MM"] {
            assert_eq!(identify(text.as_bytes()), Content::Unknown, "{text}");
        }
    }

    #[test]
    fn a_brand_counts_wherever_the_first_box_lists_it() {
        let avif = b"\0\0\0\x18ftypmif1\0\0\0\0miafavif";
        assert_eq!(identify(avif), Content::OtherImage("AVIF"));
        let video = b"\0\0\0\x10ftypisom\0\0\0\0avif";
        assert!(matches!(identify(video), Content::NoImage { .. }));
    }
}

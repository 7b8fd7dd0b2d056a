//! An image's size, read from its header before it is decoded.

use pcr_image::{Content, guarded, identify};

const START_OF_SCAN: u8 = 0xDA;

/// What an image's header says.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outline {
    pub pixels: u64,
    /// 0 for a file that is no JPEG.
    pub components: u8,
}

/// Nothing is checked here: the decoder names what is wrong with a file.
pub(crate) fn outline(file: &[u8]) -> Outline {
    if let Content::Raster(format) = identify(file) {
        let opened = guarded(|| pcr_image::open(file, format)).flatten();
        return Outline {
            pixels: opened.map_or(0, |opened| opened.header.pixels()),
            components: 0,
        };
    }
    let rest = file.strip_prefix(b"\xFF\xD8").unwrap_or_default();
    let frame = segments(rest).find_map(|segment| match *segment {
        [_, 0xC0..=0xC2 | 0xC9 | 0xCA, _, _, _, h1, h0, w1, w0, components, ..] => {
            let side = |high, low| u64::from(u16::from_be_bytes([high, low]));
            Some(Outline { pixels: side(h1, h0) * side(w1, w0), components })
        }
        _ => None,
    });
    frame.unwrap_or_default()
}

/// Whole JPEG segments, each from its marker on, up to the first scan.
pub(super) fn segments(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = rest.windows(2).position(|pair| matches!(pair, [0xFF, 0xC0..=0xFE]))?;
        rest = &rest[start..];
        let [_, code, high, low] = *rest.first_chunk()?;
        let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([high, low])))?;
        (code != START_OF_SCAN).then_some(segment)
    })
}

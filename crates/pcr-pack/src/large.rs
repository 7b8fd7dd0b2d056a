//! Large images: knowing them before they are decoded, bounding how many are, and shrinking them.

use std::io::Cursor;
use std::sync::{Condvar, Mutex, PoisonError};

use pcr_jpeg::{
    DecodeOptions, Decoder, Filter, Layout, PixelFormat, Rect, Transcoded, View, encode_pixels,
};

const APP2: u8 = 0xE2;
const START_OF_SCAN: u8 = 0xDA;

/// What an image's header says.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outline {
    pub pixels: u64,
    /// 0 for a file that is no JPEG.
    components: u8,
}

/// Nothing is checked here: the decoder names what is wrong with a file.
pub(crate) fn outline(file: &[u8]) -> Outline {
    let Some(rest) = file.strip_prefix(b"\xFF\xD8") else {
        let reader = image::ImageReader::new(Cursor::new(file)).with_guessed_format().ok();
        let (width, height) = reader.and_then(|r| r.into_dimensions().ok()).unwrap_or_default();
        return Outline { pixels: u64::from(width) * u64::from(height), components: 0 };
    };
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
fn segments(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = rest.windows(2).position(|pair| matches!(pair, [0xFF, 0xC0..=0xFE]))?;
        rest = &rest[start..];
        let [_, code, high, low] = *rest.first_chunk()?;
        let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([high, low])))?;
        (code != START_OF_SCAN).then_some(segment)
    })
}

/// Bounds the pixels that are being worked on at once. An image past the bound goes alone.
pub(crate) struct PixelBudget {
    total: u64,
    used: Mutex<u64>,
    freed: Condvar,
}

pub(crate) struct Loan<'a>(&'a PixelBudget, u64);

impl PixelBudget {
    pub fn new(total: u64) -> Self {
        Self { total, used: Mutex::new(0), freed: Condvar::new() }
    }

    pub fn borrow(&self, pixels: u64) -> Loan<'_> {
        let pixels = pixels.min(self.total);
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let used = self.freed.wait_while(used, |used| *used + pixels > self.total);
        *used.unwrap_or_else(PoisonError::into_inner) += pixels;
        Loan(self, pixels)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.0.used.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.freed.notify_all();
    }
}

/// A JPEG of `image` whose longer side is `max_side`, with the same metadata.
pub(crate) fn shrink(jpeg: &[u8], image: &Transcoded, max_side: u32) -> pcr_jpeg::Result<Vec<u8>> {
    let longer = f64::from(image.width.max(image.height));
    let scale = |side| ((f64::from(side) * f64::from(max_side) / longer).round() as u32).max(1);
    let (width, height) = (scale(image.width), scale(image.height));
    let whole = Rect { x: 0, y: 0, width: image.width, height: image.height };
    let views = [View::new(whole, (width, height)).filter(Filter::Bicubic)];
    let mut pixels = vec![0; 3 * width as usize * height as usize];
    let mut decoder = Decoder::new(DecodeOptions::default());
    decoder.decode(&[jpeg], &views)?.render(0, Layout::ChannelsLast, &mut pixels)?;
    drop(decoder);

    let components = outline(jpeg).components;
    let (pixels, format) = match components {
        1 => (pixels.into_iter().step_by(3).collect(), PixelFormat::Gray),
        _ => (pixels, PixelFormat::Rgb),
    };
    let small = encode_pixels(&pixels, width, height, format, None, None)?;
    // A CMYK profile would misdescribe the RGB pixels.
    let is_stale =
        |s: &[u8]| components == 4 && s[1] == APP2 && s.get(4..15) == Some(b"ICC_PROFILE");
    let metadata: Vec<_> = segments(&image.metadata).filter(|s| !is_stale(s)).collect();
    let without_eoi = &small[..small.len() - 2];
    Ok(pcr_format::assemble_jpeg(&[without_eoi], &metadata.concat()))
}

//! Shrinks an image to a longest side.

use pcr_jpeg::{
    DecodeOptions, Decoder, Filter, Layout, PixelFormat, Rect, Transcoded, View, encode_pixels,
};

use crate::image::outline::{outline, segments};

const APP2: u8 = 0xE2;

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

//! A page's bare samples → gray or RGB, with straight alpha if it has any.

use image::DynamicImage;

use super::page::{Alpha, Colour, Page};
use crate::error::{Error, Result};
use crate::raster::{self, Rounding, Sample};

pub(super) fn interpret<T: Sample>(
    page: &Page,
    samples: Vec<T>,
    rounding: Rounding,
) -> Result<DynamicImage> {
    if page.header.bits == 32 && mostly_past_white(&samples) {
        return Err(Error::NoRange("floating-point numbers that are mostly over 1".into()));
    }
    let is_gray = matches!(page.colour, Colour::WhiteIsZero | Colour::BlackIsZero);
    let colours = if is_gray { 1 } else { 3 };
    let channels = colours + usize::from(page.alpha != Alpha::None);
    let stored = usize::from(page.header.samples);
    let is_plain = matches!(page.colour, Colour::BlackIsZero | Colour::Rgb);
    if is_plain && channels == stored && page.alpha != Alpha::Premultiplied {
        return raster::image(page.header, channels, samples);
    }

    let mut converted = Vec::with_capacity(samples.len() / stored * channels);
    for pixel in samples.chunks_exact(stored) {
        let alpha = (page.alpha != Alpha::None).then(|| pixel[page.colour.samples()]);
        let sample = |index: usize| match (page.alpha, alpha.map(Into::into)) {
            (Alpha::Premultiplied, Some(0.0)) => 0.0,
            (Alpha::Premultiplied, Some(alpha)) => {
                (pixel[index].into() * T::MAX / alpha).min(T::MAX)
            }
            _ => pixel[index].into(),
        };
        let rgb = match &page.colour {
            Colour::WhiteIsZero => [T::MAX - sample(0); 3],
            Colour::BlackIsZero => [sample(0); 3],
            Colour::Palette(palette) => {
                // The index was stretched to 8 bits, and its high bits are what it was.
                let index = pixel[0].into() as usize >> (8 - page.stored_bits);
                palette.get(index).unwrap_or(&[0; 3]).map(f32::from)
            }
            Colour::Rgb => [0, 1, 2].map(sample),
            Colour::YCbCr => {
                let (y, cb, cr) = (sample(0) + 0.5, sample(1) - 128.0, sample(2) - 128.0);
                [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb]
            }
            Colour::Cmyk => {
                let half = if rounding == Rounding::Pillow { 0.5 } else { 0.0 };
                [0, 1, 2].map(|ink| (T::MAX - sample(ink)) * (1.0 - sample(3) / T::MAX) + half)
            }
        };
        converted.extend(rgb[..colours].iter().map(|&value| T::from_f32(value)).chain(alpha));
    }
    raster::image(page.header, channels, converted)
}

/// Floats run from 0 to 1, with perhaps some highlights above. Any other scale would come out white.
fn mostly_past_white<T: Sample>(samples: &[T]) -> bool {
    samples.iter().filter(|&&sample| sample.into() > T::MAX).count() > samples.len() / 2
}

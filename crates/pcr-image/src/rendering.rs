//! Pixels at a file's own depth → opaque pixels of 8 bits.

use image::{DynamicImage, ImageBuffer};
use pcr_jpeg::PixelFormat;

use crate::raster::Raster;

/// What a dataset does with transparency and with 16 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rendering {
    /// The colour that shows through. Without one alpha is dropped, as in Pillow's
    /// `convert("RGB")`, and transparent pixels show whatever colour the file stores for them.
    pub background: Option<[u8; 3]>,
    /// The 16-bit values that become 0 and 255. Without it they are 0 and 65,535.
    pub window: Option<(u16, u16)>,
}

/// Opaque 8-bit pixels, and the metadata that describes them.
pub struct Opaque {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// Gray or RGB.
    pub format: PixelFormat,
    /// Row after row, without padding.
    pub pixels: Vec<u8>,
    /// EXIF data that fits in a JPEG.
    pub exif: Option<Vec<u8>>,
    /// The colour profile.
    pub icc: Option<Vec<u8>>,
    /// Whether some pixel was not opaque, and there was no background to show through it.
    pub dropped_transparency: bool,
}

impl Raster {
    /// Narrows the image to 8 bits, and lays it over the background.
    pub fn flatten(self, Rendering { background, window }: Rendering) -> Opaque {
        let Self { mut image, exif, mut icc } = self;
        let (width, height) = (image.width(), image.height());
        let (is_gray, is_transparent) = (!image.color().has_color(), is_transparent(&image));
        if let Some(window) = window {
            let opacity = |alpha| through((0, u16::MAX), alpha);
            image = narrow(image, |value| through(window, value), opacity);
        }
        let (pixels, format) = match background.filter(|_| is_transparent) {
            None if is_gray => (image.into_luma8().into_raw(), PixelFormat::Gray),
            None => (image.into_rgb8().into_raw(), PixelFormat::Rgb),
            Some([r, g, b]) if is_gray && r == g && g == b => {
                (blend(&image.into_luma_alpha8(), &[r]), PixelFormat::Gray)
            }
            Some(colour) => {
                // A gray profile would misdescribe the RGB pixels.
                icc = icc.filter(|_| !is_gray);
                (blend(&image.into_rgba8(), &colour), PixelFormat::Rgb)
            }
        };
        let dropped_transparency = is_transparent && background.is_none();
        Opaque { width, height, format, pixels, exif, icc, dropped_transparency }
    }

    /// Keeps the high byte of each 16-bit sample, as Pillow does in a PNG or TIFF. Plain gray stays
    /// as it is, since Pillow would clip it at 255.
    pub(crate) fn with_high_bytes(self) -> Self {
        let high = |sample: u16| (sample >> 8) as u8;
        match self.image {
            DynamicImage::ImageLuma16(_) => self,
            image => Self { image: narrow(image, high, high), ..self },
        }
    }
}

/// Maps `low` to 0 and `high` to 255, to the nearest value.
fn through((low, high): (u16, u16), value: u16) -> u8 {
    let span = u32::from(high.saturating_sub(low)).max(1);
    ((u32::from(value.saturating_sub(low)).min(span) * 255 + span / 2) / span) as u8
}

/// Converts each sample of a 16-bit image. Any other image stays as it is.
fn narrow(
    image: DynamicImage,
    colour: impl Fn(u16) -> u8,
    alpha: impl Fn(u16) -> u8,
) -> DynamicImage {
    let (width, height, kind) = (image.width(), image.height(), image.color());
    let Some(wide) = image.as_flat_samples_u16().map(|flat| flat.samples) else { return image };
    let mut bytes: Vec<_> = wide.iter().map(|&sample| colour(sample)).collect();
    let channels = usize::from(kind.channel_count());
    if kind.has_alpha() {
        let alphas = bytes.iter_mut().zip(wide).skip(channels - 1).step_by(channels);
        alphas.for_each(|(byte, &sample)| *byte = alpha(sample));
    }
    let narrowed = match channels {
        1 => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgba8),
    };
    narrowed.expect("it has as many samples as before")
}

fn is_transparent(image: &DynamicImage) -> bool {
    match image {
        DynamicImage::ImageLumaA8(image) => image.pixels().any(|pixel| pixel[1] < u8::MAX),
        DynamicImage::ImageLumaA16(image) => image.pixels().any(|pixel| pixel[1] < u16::MAX),
        DynamicImage::ImageRgba8(image) => image.pixels().any(|pixel| pixel[3] < u8::MAX),
        DynamicImage::ImageRgba16(image) => image.pixels().any(|pixel| pixel[3] < u16::MAX),
        DynamicImage::ImageRgba32F(image) => image.pixels().any(|pixel| pixel[3] < 1.0),
        _ => false,
    }
}

/// Each pixel of `samples` has the channels of `background`, and then alpha.
fn blend(samples: &[u8], background: &[u8]) -> Vec<u8> {
    let channels = background.len();
    let mut blended = Vec::with_capacity(samples.len() / (channels + 1) * channels);
    for pixel in samples.chunks_exact(channels + 1) {
        let alpha = u32::from(pixel[channels]);
        blended.extend(pixel.iter().zip(background).map(|(&front, &back)| {
            ((u32::from(front) * alpha + u32::from(back) * (255 - alpha) + 127) / 255) as u8
        }));
    }
    blended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_stretches_colours_and_leaves_alpha_alone() {
        let samples = vec![999, 65_535, 1000, 65_535, 1502, 65_535, 2001, 65_535, 2000, 0];
        let image = DynamicImage::ImageLumaA16(ImageBuffer::from_raw(5, 1, samples).unwrap());
        let rendering = Rendering { background: Some([7; 3]), window: Some((1000, 2000)) };
        let opaque = Raster { image, exif: None, icc: None }.flatten(rendering);
        assert_eq!(opaque.pixels, [0, 0, 128, 255, 7]);
    }
}

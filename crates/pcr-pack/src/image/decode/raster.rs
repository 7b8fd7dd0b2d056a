//! A file's pixels in three stages: not yet decoded, at their own depth, and opaque in 8 bits.

use image::{ColorType, DynamicImage, ImageBuffer, ImageDecoder};
use pcr_jpeg::{MAX_PIXELS, PixelFormat};

use super::error::{Error, MAX_DECODED_BYTES, MAX_SIDE, Result};
use super::exif;

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub width: u32,
    pub height: u32,
    /// The bits of a decoded sample: 8, 16 or 32.
    pub bits: u16,
    /// The samples of a decoded pixel.
    pub samples: u16,
}

impl Header {
    pub(super) fn new((width, height): (u32, u32), colour: ColorType) -> Self {
        let samples = colour.channel_count().into();
        Self { width, height, bits: colour.bits_per_pixel() / samples, samples }
    }

    pub fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        let pixel_bytes = u64::from(self.bits / 8) * u64::from(self.samples);
        if self.pixels() == 0 {
            Err(Error::damaged("it has no pixels"))
        } else if self.width.max(self.height) > MAX_SIDE
            || self.pixels() > MAX_PIXELS
            || self.pixels() * pixel_bytes > MAX_DECODED_BYTES as u64
        {
            Err(Error::TooLarge(self.width, self.height))
        } else {
            Ok(())
        }
    }
}

/// A file whose header has been read and is within the limits.
pub(crate) struct Opened<'a> {
    pub header: Header,
    read: Box<dyn FnOnce() -> Result<Raster> + 'a>,
}

impl<'a> Opened<'a> {
    pub(super) fn new(header: Header, read: impl FnOnce() -> Result<Raster> + 'a) -> Result<Self> {
        header.check_limits()?;
        Ok(Self { header, read: Box::new(read) })
    }

    pub(super) fn from_decoder(mut decoder: impl ImageDecoder + 'a) -> Result<Self> {
        Self::new(Header::new(decoder.dimensions(), decoder.color_type()), move || {
            let exif = decoder.exif_metadata().ok().flatten().and_then(|whole| exif::fit(&whole));
            let icc = decoder.icc_profile().ok().flatten();
            Ok(Raster { image: DynamicImage::from_decoder(decoder)?, exif, icc })
        })
    }

    pub fn read(self) -> Result<Raster> {
        (self.read)()
    }
}

/// Gray or RGB pixels at the file's own depth. Alpha, if any, is not premultiplied.
pub(crate) struct Raster {
    pub(super) image: DynamicImage,
    pub(super) exif: Option<Vec<u8>>,
    pub(super) icc: Option<Vec<u8>>,
}

/// Opaque 8-bit pixels, and the metadata that describes them.
pub(crate) struct Opaque {
    pub width: u32,
    pub height: u32,
    pub format: PixelFormat,
    pub pixels: Vec<u8>,
    pub exif: Option<Vec<u8>>,
    pub icc: Option<Vec<u8>>,
    /// Whether some pixel was not opaque, and there was no background to show through it.
    pub dropped_transparency: bool,
}

impl Raster {
    /// Lays the image over `background`. Without one it drops alpha, as Pillow's `convert("RGB")`
    /// does, and transparent pixels show whatever colour the file stores for them.
    pub fn flatten(self, background: Option<[u8; 3]>) -> Opaque {
        let Self { image, exif, mut icc } = self;
        let (width, height) = (image.width(), image.height());
        let (is_gray, is_transparent) = (!image.color().has_color(), is_transparent(&image));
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

/// A type that decoded samples have.
pub(super) trait Sample: Copy + Default + Into<f32> {
    /// The value of white, and of opaque.
    const MAX: f32;

    /// Rounds down, and clamps to the type's range.
    fn from_f32(value: f32) -> Self;

    /// An image of 1 to 4 `channels`: gray or RGB, then perhaps alpha.
    fn image(width: u32, height: u32, channels: usize, samples: Vec<Self>) -> Option<DynamicImage>;
}

macro_rules! sample {
    ($type:ty, $max:expr, $($channels:literal => $variant:ident),+) => {
        impl Sample for $type {
            const MAX: f32 = $max;

            fn from_f32(value: f32) -> Self {
                value as Self
            }

            fn image(w: u32, h: u32, channels: usize, samples: Vec<Self>) -> Option<DynamicImage> {
                match channels {
                    $($channels => ImageBuffer::from_raw(w, h, samples).map(DynamicImage::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

sample!(u8, 255.0, 1 => ImageLuma8, 2 => ImageLumaA8, 3 => ImageRgb8, 4 => ImageRgba8);
sample!(u16, 65_535.0, 1 => ImageLuma16, 2 => ImageLumaA16, 3 => ImageRgb16, 4 => ImageRgba16);
sample!(f32, 1.0, 3 => ImageRgb32F, 4 => ImageRgba32F);

/// [`Sample::image`] at the size in `header`.
pub(super) fn image<T: Sample>(
    header: Header,
    channels: usize,
    samples: Vec<T>,
) -> Result<DynamicImage> {
    T::image(header.width, header.height, channels, samples).ok_or(Error::Truncated)
}

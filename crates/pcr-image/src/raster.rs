//! A file's pixels before they are decoded, and then at their own depth.

use image::{ColorType, DynamicImage, ImageBuffer, ImageDecoder};
use pcr_jpeg::MAX_PIXELS;

use crate::error::{Error, MAX_DECODED_BYTES, MAX_SIDE, Result};
use crate::exif;

/// How to round the few kinds of colour on which the libraries and Pillow differ by 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    Pillow,
    /// As every packer has encoded levels. Checking a dataset against its source encodes them
    /// again, so this cannot change.
    Levels,
}

/// What a file's header says.
#[derive(Clone, Copy)]
pub struct Header {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// The bits of a decoded sample: 8, 16 or 32.
    pub bits: u16,
    /// The samples of a decoded pixel.
    pub samples: u16,
}

impl Header {
    pub(crate) fn new((width, height): (u32, u32), colour: ColorType) -> Self {
        let samples = colour.channel_count().into();
        Self { width, height, bits: colour.bits_per_pixel() / samples, samples }
    }

    /// Its width times its height.
    pub fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(crate) fn check_limits(&self) -> Result<()> {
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
pub struct Opened<'a> {
    /// Its size and depth.
    pub header: Header,
    read: Box<dyn FnOnce() -> Result<Raster> + 'a>,
}

impl<'a> Opened<'a> {
    pub(crate) fn new(header: Header, read: impl FnOnce() -> Result<Raster> + 'a) -> Result<Self> {
        header.check_limits()?;
        Ok(Self { header, read: Box::new(read) })
    }

    pub(crate) fn from_decoder(mut decoder: impl ImageDecoder + 'a) -> Result<Self> {
        Self::new(Header::new(decoder.dimensions(), decoder.color_type()), move || {
            let exif = decoder.exif_metadata().ok().flatten().and_then(|whole| exif::fit(&whole));
            let icc = decoder.icc_profile().ok().flatten();
            Ok(Raster { image: DynamicImage::from_decoder(decoder)?, exif, icc })
        })
    }

    /// Decodes the pixels.
    pub fn read(self) -> Result<Raster> {
        (self.read)()
    }
}

/// Gray or RGB pixels at the file's own depth. Alpha, if any, is not premultiplied.
pub struct Raster {
    pub(crate) image: DynamicImage,
    pub(crate) exif: Option<Vec<u8>>,
    pub(crate) icc: Option<Vec<u8>>,
}

/// A type that decoded samples have.
pub(crate) trait Sample: Copy + Default + Into<f32> {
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
pub(crate) fn image<T: Sample>(
    header: Header,
    channels: usize,
    samples: Vec<T>,
) -> Result<DynamicImage> {
    T::image(header.width, header.height, channels, samples).ok_or(Error::Truncated)
}

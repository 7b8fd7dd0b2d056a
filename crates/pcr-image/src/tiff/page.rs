//! What a TIFF's tags say about its first page, and whether that can be read.

use image::metadata::Orientation;
use tiff::decoder::ifd::Value;
use tiff::tags::{CompressionMethod as Compression, Tag};

use super::tags::{Tags, decoder, first, has, numbers};
use crate::error::{Error, Result};
use crate::raster::Header;

const T4_OPTIONS: Tag = Tag::Unknown(292);
const YCBCR_COEFFICIENTS: Tag = Tag::Unknown(529);
const REFERENCE_BLACK_WHITE: Tag = Tag::Unknown(532);
const XMP: Tag = Tag::Unknown(700);
const DNG_VERSION: Tag = Tag::Unknown(50_706);

pub(super) struct Page {
    pub header: Header,
    /// The bits of a sample in the file, which may be fewer than 8.
    pub stored_bits: u16,
    pub colour: Colour,
    /// What the sample after the colour's own is.
    pub alpha: Alpha,
    pub compression: Compression,
    /// The width and height of a strip or tile.
    pub chunk_size: (u32, u32),
    /// Whether Group 3 rows may be coded against the row above.
    pub is_fax_2d: bool,
    /// Whether each sample has strips or tiles of its own.
    pub is_planar: bool,
    /// Whether each byte is filled from its lowest bit.
    pub is_lsb_first: bool,
    pub orientation: Orientation,
    pub icc: Option<Vec<u8>>,
}

#[derive(PartialEq)]
pub(super) enum Colour {
    WhiteIsZero,
    BlackIsZero,
    Palette(Vec<[u8; 3]>),
    Rgb,
    YCbCr,
    Cmyk,
}

impl Colour {
    pub fn samples(&self) -> usize {
        match self {
            Self::WhiteIsZero | Self::BlackIsZero | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Alpha {
    None,
    Straight,
    Premultiplied,
}

impl Page {
    pub fn read(file: &[u8]) -> Result<Self> {
        let tags = &mut decoder(file)?;
        let is_preview = first(tags, Tag::NewSubfileType).is_some_and(|kind| kind & 1 == 1);
        if has(tags, DNG_VERSION) || (is_preview && has(tags, Tag::SubIfd)) {
            return Err(Error::unsupported("camera raw, whose first page is only a preview,"));
        }
        let (width, height) = tags.dimensions()?;
        let samples = first(tags, Tag::SamplesPerPixel).unwrap_or(1);
        let stored_bits = first(tags, Tag::BitsPerSample).unwrap_or(1);
        let compression = compression(tags)?;
        let colour = colour(tags, samples, stored_bits)?;
        check_samples(tags, &colour, samples, stored_bits)?;
        let is_planar = first(tags, Tag::PlanarConfiguration) == Some(2);
        if colour == Colour::YCbCr {
            check_ycbcr(tags, compression == Compression::ModernJPEG && !is_planar)?;
        }
        let alpha = match first(tags, Tag::ExtraSamples) {
            _ if usize::from(samples) == colour.samples() => Alpha::None,
            Some(0) => Alpha::None,
            Some(1) if matches!(colour, Colour::BlackIsZero | Colour::Rgb) => Alpha::Premultiplied,
            Some(1) => return Err(Error::unsupported("premultiplied alpha outside RGB and gray")),
            _ => Alpha::Straight,
        };
        Ok(Self {
            header: Header { width, height, bits: stored_bits.max(8), samples },
            stored_bits,
            alpha,
            compression,
            chunk_size: tags.chunk_dimensions(),
            is_fax_2d: first(tags, T4_OPTIONS).is_some_and(|options| options & 1 == 1),
            is_planar,
            // libtiff never reverses JPEG data, whatever the tag says.
            is_lsb_first: first(tags, Tag::FillOrder) == Some(2)
                && compression != Compression::ModernJPEG,
            orientation: orientation(tags).unwrap_or(Orientation::NoTransforms),
            // A CMYK profile would misdescribe the RGB pixels.
            icc: tags.get_tag_u8_vec(Tag::IccProfile).ok().filter(|_| colour != Colour::Cmyk),
            colour,
        })
    }
}

fn compression(tags: &mut Tags<'_>) -> Result<Compression> {
    let name = match first(tags, Tag::Compression).unwrap_or(1) {
        code @ (1..=5 | 7 | 8 | 32_773 | 32_946) => {
            return Ok(Compression::from_u16_exhaustive(code));
        }
        50_000 if cfg!(feature = "zstd") => return Ok(Compression::ZSTD),
        6 => "old-style JPEG",
        33_003 | 33_005 | 34_712 => "JPEG 2000",
        34_661 => "JBIG",
        34_887 => "LERC",
        34_925 => "LZMA",
        50_000 => "Zstandard",
        50_001 => "WebP",
        50_002 | 52_546 => "JPEG XL",
        code => &format!("type {code}"),
    };
    Err(Error::Unsupported(format!("{name} compression")))
}

fn colour(tags: &mut Tags<'_>, samples: u16, bits: u16) -> Result<Colour> {
    Ok(match first(tags, Tag::PhotometricInterpretation) {
        Some(0) => Colour::WhiteIsZero,
        Some(1) => Colour::BlackIsZero,
        Some(2) => Colour::Rgb,
        Some(3) if bits <= 8 => {
            // All the reds, then the greens, then the blues, of 16 bits each.
            let map = numbers(tags, Tag::ColorMap).ok_or(Error::damaged("it lacks its palette"))?;
            let len = map.len() / 3;
            let entry = |index| [0, len, 2 * len].map(|start| (map[start + index] >> 8) as u8);
            Colour::Palette((0..len).map(entry).collect())
        }
        Some(3) => return Err(Error::Unsupported(format!("a palette of {bits} bits"))),
        Some(5) => Colour::Cmyk,
        Some(6) if samples == 1 => Colour::BlackIsZero,
        Some(6) if bits == 8 => Colour::YCbCr,
        Some(6) => return Err(Error::Unsupported(format!("YCbCr of {bits} bits"))),
        Some(8..=10) => return Err(Error::unsupported("Lab colour")),
        _ => return Err(Error::unsupported("a transparency mask")),
    })
}

fn check_samples(tags: &mut Tags<'_>, colour: &Colour, samples: u16, bits: u16) -> Result<()> {
    if usize::from(samples) < colour.samples() {
        return Err(Error::damaged("its pixels have too few samples for their colours"));
    }
    if colour.samples() == 1 && samples > 1 + u16::from(has(tags, Tag::ExtraSamples)) {
        return Err(Error::NoRange(format!("{samples} bands that are not marked as colours")));
    }
    let kind = match (first(tags, Tag::SampleFormat).unwrap_or(1), bits) {
        // Pillow reads none of these, and other programs disagree about them.
        (1, 1 | 2 | 4) if samples > 1 => {
            return Err(Error::Unsupported(format!("a pixel of several {bits}-bit samples")));
        }
        (1, 1 | 2 | 4 | 8 | 16) => return Ok(()),
        (3, 32) if *colour == Colour::Rgb => return Ok(()),
        (1, _) => "integers",
        (2, _) => "signed integers",
        (3, _) => "floating-point numbers",
        _ => "complex or untyped numbers",
    };
    Err(Error::NoRange(format!("{bits}-bit {kind}")))
}

/// Only JPEG's own kind of YCbCr is read. Inside JPEG data, that is the only kind there is.
fn check_ycbcr(tags: &mut Tags<'_>, is_jpeg: bool) -> Result<()> {
    if is_jpeg {
        return Ok(());
    } else if numbers(tags, Tag::ChromaSubsampling).is_none_or(|factors| factors != [1, 1]) {
        return Err(Error::unsupported("subsampled YCbCr without JPEG compression"));
    }
    let usual: [(_, &[f64]); 2] = [
        (YCBCR_COEFFICIENTS, &[0.299, 0.587, 0.114]),
        (REFERENCE_BLACK_WHITE, &[0.0, 255.0, 128.0, 255.0, 128.0, 255.0]),
    ];
    let is_near = |(value, usual): (&Value, &f64)| matches!(*value, Value::Rational(n, d) if (f64::from(n) / f64::from(d) - usual).abs() < 1e-3);
    for (tag, usual) in usual {
        if matches!(tags.find_tag(tag)?, Some(Value::List(all)) if !all.iter().zip(usual).all(is_near))
        {
            return Err(Error::unsupported("YCbCr with a range or weights other than JPEG's"));
        }
    }
    Ok(())
}

/// From the tag, or else from XMP, where Pillow also looks.
fn orientation(tags: &mut Tags<'_>) -> Option<Orientation> {
    if let Some(value) = first(tags, Tag::Orientation) {
        return Orientation::from_exif(value.try_into().ok()?);
    }
    let xmp = tags.get_tag_u8_vec(XMP).ok()?;
    let xmp = String::from_utf8_lossy(&xmp);
    let (_, rest) = xmp.split_once("tiff:Orientation")?;
    let value = rest.strip_prefix("=\"").or(rest.strip_prefix('>'))?;
    Orientation::from_exif(value.get(..1)?.parse().ok()?)
}

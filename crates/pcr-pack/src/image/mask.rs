//! A mask in any format → a palette or gray PNG of the same values.

use std::collections::HashMap;
use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;
use pcr_format::Value;
use pcr_image::mask::{MaskDecoder, Values};
use pcr_image::{Content, Format, Rendering, guarded, identify};
use pcr_jpeg::{DecodeOptions, Decoder, PixelFormat};

use crate::error::{Error, Verdict};
use crate::image::frame::Frame;

/// The channels of a gray pixel differ by no more than this in a JPEG.
const JPEG_TINT: u8 = 8;

pub(crate) type Colour = [u8; 3];

pub(crate) struct Mask {
    pub size: (u32, u32),
    values: Vec<u16>,
    /// Empty for gray.
    palette: Vec<Colour>,
    /// The source, while it is a PNG that can be stored as it is.
    file: Option<Vec<u8>>,
    pub is_jpeg: bool,
}

impl Mask {
    /// `values` has a number for each pixel, row after row.
    pub fn new(size: (u32, u32), values: Vec<u16>) -> Self {
        Self { size, values, palette: Vec::new(), file: None, is_jpeg: false }
    }

    /// `colours` are those of the classes, for a file that holds colours and no numbers. An error
    /// says what the mask is or has.
    pub fn decode(file: Vec<u8>, colours: &[Colour]) -> Verdict<Self> {
        let damaged = |cause: &dyn ToString| format!("cannot be decoded: {}", cause.to_string());
        let format = match identify(&file) {
            Content::Raster(format) => format,
            Content::Jpeg => {
                let image = Decoder::new(DecodeOptions::default()).decode_rgb(&[&file]);
                let image = image.map_err(|cause| damaged(&cause))?;
                let pixels = image.pixels.as_chunks().0;
                let gray = gray_values(pixels, JPEG_TINT).ok_or(
                    "is a colour JPEG, whose colours are not exact; save it as a palette PNG",
                )?;
                return Ok(Self { is_jpeg: true, ..Self::new((image.width, image.height), gray) });
            }
            _ => return Err("is no PNG, GIF, BMP, TIFF, WebP or PNM file; save it as PNG".into()),
        };
        if format == Format::Png {
            match MaskDecoder::default().decode(&file, u32::MAX) {
                Ok(mask) => {
                    let values = match mask.values {
                        Values::U8(values) => values.iter().map(|&value| value.into()).collect(),
                        Values::U16(values) => values.into(),
                    };
                    let (size, palette) = ((mask.width, mask.height), palette(&file, format));
                    return Ok(Self { palette, file: Some(file), ..Self::new(size, values) });
                }
                Err(pcr_image::mask::Error::Colour(_)) => {}
                Err(cause) => return Err(format!("cannot be read: {cause}")),
            }
        }
        guarded(|| Self::of_raster(&file, format, colours)).map_err(|cause| damaged(&cause))?
    }

    fn of_raster(file: &[u8], format: Format, colours: &[Colour]) -> Verdict<Self> {
        let damaged = |cause: &dyn ToString| format!("cannot be decoded: {}", cause.to_string());
        let opened = pcr_image::open(file, format).map_err(|cause| damaged(&cause))?;
        match (opened.header.bits, opened.header.samples) {
            (8, _) => {}
            (16, 1) => {
                let image = image::load_from_memory(file).map_err(|cause| damaged(&cause))?;
                let image = image.into_luma16();
                return Ok(Self::new(image.dimensions(), image.into_raw()));
            }
            _ => return Err("holds floats or 16-bit colours; save it as a gray PNG".into()),
        }
        let image = opened.read().map_err(|cause| damaged(&cause))?.flatten(Rendering::default());
        let (size, own) = ((image.width, image.height), palette(file, format));
        let channels = if image.format == PixelFormat::Gray { 1 } else { 3 };
        let is_plain =
            || image.pixels.chunks(channels).all(|pixel| image.pixels.starts_with(pixel));
        if image.dropped_transparency && own.is_empty() && is_plain() {
            return Err(
                "has one colour, and is drawn in its transparency; save that as a gray PNG".into(),
            );
        } else if channels == 1 {
            return Ok(Self::new(size, image.pixels.into_iter().map(u16::from).collect()));
        }
        let (pixels, palette) =
            (image.pixels.as_chunks().0, if own.is_empty() { colours } else { &own });
        match indices(pixels, palette) {
            Ok(values) => Ok(Self { palette: palette.into(), ..Self::new(size, values) }),
            Err([r, g, b]) => gray_values(pixels, 0).map(|gray| Self::new(size, gray)).ok_or(format!(
                "has the colour {r},{g},{b}, which no class is known to have; list the classes in a \
                 labelmap.txt beside its folder, as lines of \"name:{r},{g},{b}\""
            )),
        }
    }

    /// Turns a mask of the stored image upright.
    pub fn turn(&mut self, frame: Frame) {
        let (upright, mut turned) = (frame.upright(), vec![0; self.values.len()]);
        for (y, row) in self.values.chunks(self.size.0 as usize).enumerate() {
            for (x, &value) in row.iter().enumerate() {
                let (x, y) = frame.turn((x as f64 + 0.5, y as f64 + 0.5));
                turned[y as usize * upright.0 as usize + x as usize] = value;
            }
        }
        (self.size, self.values, self.file) = (upright, turned, None);
    }

    pub fn into_png(self) -> Verdict<Vec<u8>> {
        if let Some(file) = self.file {
            return Ok(file);
        }
        let (mut file, largest) = (Vec::new(), self.values.iter().max().map_or(0, |&v| v.into()));
        let mut encoder = png::Encoder::new(&mut file, self.size.0, self.size.1);
        let bytes: Vec<u8> = if largest > usize::from(u8::MAX) {
            encoder.set_depth(png::BitDepth::Sixteen);
            self.values.iter().flat_map(|value| value.to_be_bytes()).collect()
        } else {
            if largest < self.palette.len() && self.palette.len() <= 256 {
                encoder.set_color(png::ColorType::Indexed);
                encoder.set_palette(self.palette.as_flattened());
            }
            self.values.iter().map(|&value| value as u8).collect()
        };
        // Runs of one value need no filter, and a loader decodes rows without one fastest.
        encoder.set_filter(png::Filter::NoFilter);
        let written = encoder.write_header().and_then(|mut writer| {
            writer.write_image_data(&bytes)?;
            writer.finish()
        });
        written.map(|()| file).map_err(|cause| format!("cannot be saved as PNG: {cause}"))
    }
}

/// A segmentation mask as a field's value: a gray PNG of 8 bits, or of 16 if a number needs them.
///
/// `values` has a class number for each pixel of the upright image, row by row.
///
/// ```
/// use pcr_pack::source::{Data, Input, Label};
///
/// let mask = pcr_pack::encode_mask(&[0u8, 0, 7, 7, 255, 255], 3, 2)?;
/// let sample = Input::new("a.jpg", Label::None, Data::File("a.jpg".into())).field("mask", mask);
/// # Ok::<(), pcr_pack::Error>(())
/// ```
pub fn encode_mask<T: Copy + Into<u16>>(
    values: &[T],
    width: u32,
    height: u32,
) -> Result<Value, Error> {
    if values.len() as u64 != u64::from(width) * u64::from(height) {
        let found = values.len();
        return Err(Error::Misuse(format!("{found} values are not a {width}x{height} mask")));
    }
    let mask = Mask::new((width, height), values.iter().map(|&value| value.into()).collect());
    mask.into_png().map(Value::Bytes).map_err(|cause| Error::Misuse(format!("the mask {cause}")))
}

/// Pascal VOC's colours: a class number's bits go to red, green and blue in turn, from the top bit down.
pub(crate) fn voc_colours() -> Vec<Colour> {
    let channel = |class: u8, first: u8| {
        (0..3).map(|n| ((u16::from(class) >> (first + 3 * n) & 1) as u8) << (7 - n)).sum()
    };
    (0..=u8::MAX).map(|class| [0, 1, 2].map(|first| channel(class, first))).collect()
}

/// The file's own palette, if it has one.
fn palette(file: &[u8], format: Format) -> Vec<Colour> {
    let colours = |bytes: &[u8]| bytes.as_chunks().0.to_vec();
    let read = || match format {
        Format::Png => {
            let reader = png::Decoder::new(Cursor::new(file)).read_info().ok()?;
            let is_indexed = reader.info().color_type == png::ColorType::Indexed;
            reader.info().palette.as_deref().filter(|_| is_indexed).map(colours)
        }
        Format::Gif => {
            let mut decoder = gif::DecodeOptions::new().read_info(file).ok()?;
            decoder.next_frame_info().ok()?;
            decoder.palette().ok().map(colours)
        }
        Format::Bmp => BmpDecoder::new(Cursor::new(file)).ok()?.get_palette().map(Vec::from),
        _ => None,
    };
    read().unwrap_or_default()
}

/// Each pixel's first place in the palette, or a colour that it lacks.
fn indices(pixels: &[Colour], palette: &[Colour]) -> Result<Vec<u16>, Colour> {
    let places = palette.iter().take(1 << 16).enumerate().rev();
    let places: HashMap<_, _> = places.map(|(at, colour)| (colour, at as u16)).collect();
    let mut values = Vec::with_capacity(pixels.len());
    for run in pixels.chunk_by(PartialEq::eq) {
        values.resize(values.len() + run.len(), *places.get(&run[0]).ok_or(run[0])?);
    }
    Ok(values)
}

fn gray_values(pixels: &[Colour], tint: u8) -> Option<Vec<u16>> {
    let gray = |&[r, g, b]: &Colour| (r.abs_diff(g).max(b.abs_diff(g)) <= tint).then_some(g.into());
    pixels.iter().map(gray).collect()
}

//! BMP. Pixels that run-length coding skips have the palette's first colour, as in Pillow.

use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;

use crate::error::Result;
use crate::raster::{Opened, Rounding};

const FILE_HEADER_BYTES: usize = 14;
const INFO_HEADER_BYTES: usize = 40;
const RLE8: usize = 1;
const RLE4: usize = 2;
const BIT_FIELDS: usize = 3;

pub(crate) fn open(file: &[u8], rounding: Rounding) -> Result<Opened<'_>> {
    let opened = Opened::from_decoder(BmpDecoder::new(Cursor::new(file))?)?;
    if let Some(maxima) = short_channels(file).filter(|_| rounding == Rounding::Pillow) {
        return Opened::new(opened.header, move || {
            let mut raster = opened.read()?;
            for pixel in raster.image.as_mut_rgb8().into_iter().flat_map(|rgb| rgb.pixels_mut()) {
                // The library stretches a channel to the nearest byte, and Pillow rounds down.
                for (channel, max) in pixel.0.iter_mut().zip(maxima) {
                    *channel = ((u16::from(*channel) * max + 127) / 255 * 255 / max) as u8;
                }
            }
            Ok(raster)
        });
    }
    let Some((copy, [blue, green, red])) = with_first_colour_black(file) else { return Ok(opened) };
    Opened::new(opened.header, move || {
        let mut raster = Opened::from_decoder(BmpDecoder::new(Cursor::new(copy))?)?.read()?;
        for pixel in raster.image.as_mut_rgb8().into_iter().flat_map(|rgb| rgb.pixels_mut()) {
            xor(&mut pixel.0, [red, green, blue]);
        }
        Ok(raster)
    })
}

fn number(file: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize)
}

/// For the kinds of 16 bits a pixel that Pillow reads: the greatest value of each channel.
fn short_channels(file: &[u8]) -> Option<[u16; 3]> {
    if number(file, 14)? < INFO_HEADER_BYTES || number(file, 28)? & 0xFFFF != 16 {
        return None;
    }
    match (number(file, 30)?, [54, 58, 62].map(|at| number(file, at))) {
        (0, _) | (BIT_FIELDS, [Some(0x7C00), Some(0x03E0), Some(0x001F)]) => Some([31; 3]),
        (BIT_FIELDS, [Some(0xF800), Some(0x07E0), Some(0x001F)]) => Some([31, 63, 31]),
        _ => None,
    }
}

/// For a run-length coded file: a copy whose palette is XORed with its first colour, and that
/// colour. The library makes skipped pixels black, so a second XOR gives them the first colour,
/// and restores all the others.
fn with_first_colour_black(file: &[u8]) -> Option<(Vec<u8>, [u8; 3])> {
    let number = |at| number(file, at);
    let (pixels_at, header_bytes, compression) = (number(10)?, number(14)?, number(30)?);
    if header_bytes < INFO_HEADER_BYTES || !matches!(compression, RLE8 | RLE4) {
        return None;
    }
    let palette = FILE_HEADER_BYTES + header_bytes..pixels_at;
    let first = *file.get(palette.clone())?.first_chunk()?;
    let mut copy = file.to_vec();
    copy[palette].chunks_exact_mut(4).for_each(|colour| xor(colour, first));
    Some((copy, first))
}

fn xor(colour: &mut [u8], with: [u8; 3]) {
    colour.iter_mut().zip(with).for_each(|(channel, bits)| *channel ^= bits);
}

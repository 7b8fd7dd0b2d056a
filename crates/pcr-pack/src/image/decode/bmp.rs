//! BMP. Pixels that run-length coding skips have the palette's first colour, as in Pillow.

use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;

use super::error::Result;
use super::raster::Opened;

const FILE_HEADER_BYTES: usize = 14;
const INFO_HEADER_BYTES: usize = 40;
const RLE8: usize = 1;
const RLE4: usize = 2;

pub(super) fn open(file: &[u8]) -> Result<Opened<'_>> {
    let opened = Opened::from_decoder(BmpDecoder::new(Cursor::new(file))?)?;
    let Some((copy, [blue, green, red])) = with_first_colour_black(file) else { return Ok(opened) };
    Opened::new(opened.header, move || {
        let mut raster = Opened::from_decoder(BmpDecoder::new(Cursor::new(copy))?)?.read()?;
        for pixel in raster.image.as_mut_rgb8().into_iter().flat_map(|rgb| rgb.pixels_mut()) {
            xor(&mut pixel.0, [red, green, blue]);
        }
        Ok(raster)
    })
}

/// For a run-length coded file: a copy whose palette is XORed with its first colour, and that
/// colour. The library makes skipped pixels black, so a second XOR gives them the first colour,
/// and restores all the others.
fn with_first_colour_black(file: &[u8]) -> Option<(Vec<u8>, [u8; 3])> {
    let number = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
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

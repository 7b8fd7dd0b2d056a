//! WebP, or the first frame of an animated one.

use std::borrow::Cow;
use std::io::Cursor;

use image::codecs::webp::WebPDecoder;

use crate::error::{Error, Result};
use crate::raster::Opened;

const FIRST_CHUNK: usize = 12;
/// Where an animation frame's flags are, from the start of its chunk.
const FRAME_FLAGS: usize = 8 + 15;
const DO_NOT_BLEND: u8 = 0b10;

pub(crate) fn open(file: &[u8]) -> Result<Opened<'_>> {
    let mut file = Cow::Borrowed(file);
    if let Some(frame) = first_frame(&file)?.filter(|at| at + FRAME_FLAGS < file.len()) {
        // libwebp copies the first frame to the canvas. The library would blend it with the empty
        // canvas, which loses the colours of transparent pixels.
        file.to_mut()[frame + FRAME_FLAGS] |= DO_NOT_BLEND;
    }
    Opened::from_decoder(WebPDecoder::new(Cursor::new(file))?)
}

/// The offset of an animation's first frame, or `None` for a still image.
///
/// Fails if the file ends inside the pixels, which the library may otherwise make up.
fn first_frame(file: &[u8]) -> Result<Option<usize>> {
    let mut at = FIRST_CHUNK;
    loop {
        let Some([name, len, ..]) = file.get(at..).map(|rest| rest.as_chunks::<4>().0) else {
            return Err(Error::Truncated);
        };
        let len = u32::from_le_bytes(*len) as usize;
        if len > file.len() - at - 8 {
            return Err(Error::Truncated);
        }
        match name {
            b"ANMF" => return Ok(Some(at)),
            b"VP8 " | b"VP8L" => return Ok(None),
            _ => at += 8 + len.next_multiple_of(2),
        }
    }
}

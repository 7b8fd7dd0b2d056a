//! GIF: the first frame, at its place on the canvas.

use gif::{ColorOutput, DecodeOptions, DecodingError};
use image::ColorType;

use crate::error::{Error, Result};
use crate::raster::{self, Header, Opened, Raster};

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::UnexpectedEof => Self::Truncated,
            DecodingError::Io(error) => error.into(),
            _ => Self::damaged(error),
        }
    }
}

/// As in Pillow, the canvas grows to hold a frame that overhangs it. What the frame leaves
/// uncovered has the frame's transparent colour, or else the first colour of its palette.
pub(crate) fn open(file: &[u8]) -> Result<Opened<'_>> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    let mut decoder = options.read_info(file)?;
    let icc = decoder.icc_profile().map(Vec::from);
    let frame = decoder.next_frame_info()?.ok_or(Error::damaged("it has no frame"))?.clone();
    let width = (u32::from(frame.left) + u32::from(frame.width)).max(decoder.width().into());
    let height = (u32::from(frame.top) + u32::from(frame.height)).max(decoder.height().into());
    let header = Header::new((width, height), ColorType::Rgba8);
    Opened::new(header, move || {
        let mut colours = [[0, 0, 0, u8::MAX]; 256];
        for (colour, rgb) in colours.iter_mut().zip(decoder.palette()?.chunks_exact(3)) {
            colour[..3].copy_from_slice(rgb);
        }
        if let Some(index) = frame.transparent {
            colours[usize::from(index)][3] = 0;
        }
        let mut indices = vec![0; decoder.buffer_size()];
        decoder.read_into_buffer(&mut indices)?;

        let uncovered = colours[usize::from(frame.transparent.unwrap_or(0))];
        let mut canvas = vec![uncovered; header.pixels() as usize];
        let rows = canvas.chunks_exact_mut(width as usize).skip(frame.top.into());
        for (row, indices) in rows.zip(indices.chunks_exact(frame.width.max(1).into())) {
            for (pixel, &index) in row[frame.left.into()..].iter_mut().zip(indices) {
                *pixel = colours[usize::from(index)];
            }
        }
        Ok(Raster { image: raster::image(header, 4, canvas.into_flattened())?, exif: None, icc })
    })
}

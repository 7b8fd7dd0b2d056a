//! From decoded pixels, as image libraries lay them out, to upright planes.

use pcr_simd::Isa;

use crate::check::{self, require};
use crate::draw::Size;
use crate::error::Result;
use crate::op::Convention;
use crate::pixels::colour::Luma;
use crate::pixels::crop::{Window, flip_horizontal, flip_vertical};
use crate::pixels::image::Image;
use crate::pixels::rows::transpose;

/// A decoded image for [`Augmenter::apply_to`](crate::Augmenter::apply_to).
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Pixels<'a> {
    bytes: &'a [u8],
    size: Size,
    channels: usize,
    orientation: u8,
    pub(crate) luma: bool,
}

impl<'a> Pixels<'a> {
    /// `bytes` are height × width × `channels`, which is 1 for gray or 3 for RGB.
    pub fn new(bytes: &'a [u8], size: (u32, u32), channels: usize) -> Self {
        Self { bytes, size, channels, orientation: 1, luma: false }
    }

    /// Turns the image upright first, by EXIF's tag. A value that is not from 1 to 8 means upright.
    pub fn orientation(self, orientation: u8) -> Self {
        Self { orientation, ..self }
    }

    /// Converts the image to one channel first, as Pillow's `convert("L")` does.
    pub fn luma(self, luma: bool) -> Self {
        Self { luma, ..self }
    }

    /// Checks the bytes, and gives the width and height once upright.
    pub(crate) fn upright_size(&self) -> Result<Size> {
        let ((width, height), channels) = (check::size("image size", self.size)?, self.channels);
        let fits = matches!(channels, 1 | 3) && self.bytes.len() == width * height * channels;
        require(fits, "pixels", || {
            let found = self.bytes.len();
            format!("{found} bytes in {channels} channels are not {width}x{height} of gray or RGB")
        })?;
        Ok(if self.transposes() { (self.size.1, self.size.0) } else { self.size })
    }

    fn transposes(&self) -> bool {
        (5..=8).contains(&self.orientation)
    }

    /// Puts this part of the upright image in `image`. `spare` is left holding anything.
    pub(crate) fn load(&self, window: &Window, [image, spare]: [&mut Image; 2], isa: Isa) {
        let tag = self.orientation;
        let reverses = [matches!(tag, 2 | 3 | 7 | 8), matches!(tag, 3 | 4 | 6 | 7)];
        let stored = [0, 1].map(|axis| {
            let span = window[axis ^ usize::from(self.transposes())].clone();
            let side = [self.size.0, self.size.1][axis] as usize;
            if reverses[axis] { side - span.end..side - span.start } else { span }
        });
        let channels = if self.luma { 1 } else { self.channels };
        image.reshape((stored[0].len(), stored[1].len()), channels);
        isa.compile(
            #[inline(always)]
            || {
                self.copy(&stored, image);
                if reverses[0] {
                    flip_horizontal(image);
                }
                if reverses[1] {
                    flip_vertical(image);
                }
            },
        );
        if self.transposes() {
            transpose(image, isa, spare);
            std::mem::swap(image, spare);
        }
    }

    #[inline(always)]
    fn copy(&self, [columns, rows]: &Window, image: &mut Image) {
        let (width, pixels, luma) = (image.width, image.pixels(), Luma::new(Convention::Pillow));
        let (red, rest) = image.samples.split_at_mut(pixels);
        let (green, blue) = rest.split_at_mut(pixels);
        for y in 0..rows.len() {
            let start = (rows.start + y) * self.size.0 as usize + columns.start;
            let from = &self.bytes[start * self.channels..][..width * self.channels];
            let red = &mut red[y * width..][..width];
            if self.channels == 1 {
                red.copy_from_slice(from);
                continue;
            }
            let from = &from.as_chunks::<3>().0[..width];
            if self.luma {
                for x in 0..width {
                    red[x] = luma.of(from[x]);
                }
            } else {
                split(from, red, &mut green[y * width..][..width], &mut blue[y * width..][..width]);
            }
        }
    }
}

/// The slices are arguments so that the compiler knows them to be apart, and vectorises the loop.
#[inline(always)]
fn split(from: &[[u8; 3]], red: &mut [u8], green: &mut [u8], blue: &mut [u8]) {
    for x in 0..from.len() {
        [red[x], green[x], blue[x]] = from[x];
    }
}

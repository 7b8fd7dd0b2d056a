//! Applying operations to one image after another, in memory that is used again.

use pcr_simd::Isa;

use crate::error::{Error, Result};
use crate::op::Op;
use crate::output::{Erase, Output};

/// Applies [`Op`]s to an image and writes the result. Keep one for each thread.
#[derive(Debug, Default)]
pub struct Augmenter {
    pixels: Vec<u8>,
    size: (u32, u32),
}

impl Augmenter {
    /// Makes an augmenter that uses this instruction set. All of them give the same bytes.
    pub fn new(_isa: Isa) -> Self {
        Self::default()
    }

    /// Starts a new image of this width and height. The caller fills the 3 × height × width
    /// bytes that this returns.
    pub fn input(&mut self, size: (u32, u32)) -> Result<&mut [u8]> {
        self.size = size;
        self.pixels.resize(3 * size.0 as usize * size.1 as usize, 0);
        Ok(&mut self.pixels)
    }

    /// The image's width and height after the operations so far.
    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    /// Applies operations in order.
    pub fn apply(&mut self, _ops: &[Op]) -> Result<()> {
        Err(Error::parameter("operations", "not implemented yet"))
    }

    /// Writes the image to `out`, which has exactly its size, and then erases rectangles of it.
    pub fn write(&mut self, output: &Output, _erase: &[Erase], _out: &mut [u8]) -> Result<()> {
        let Output { dtype, channels_last, scale, bias } = output;
        let _ = (dtype, channels_last, scale, bias);
        Err(Error::parameter("output", "not implemented yet"))
    }
}

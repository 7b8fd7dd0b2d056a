//! An image as planes of bytes.

use pcr_simd::Aligned;

/// Three planes one after another, with no gaps, or one plane that stands for all three.
#[derive(Debug, Default)]
pub(crate) struct Image {
    pub samples: Aligned<u8>,
    pub width: usize,
    pub height: usize,
    pub channels: usize,
}

impl Image {
    /// Leaves the samples unspecified.
    pub fn reshape(&mut self, (width, height): (usize, usize), channels: usize) {
        (self.width, self.height, self.channels) = (width, height, channels);
        // With room for three planes, a change in their number keeps the first.
        self.samples.set_len(3 * width * height);
    }

    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    pub fn pixels(&self) -> usize {
        self.width * self.height
    }

    pub fn is_gray(&self) -> bool {
        self.channels == 1
    }

    #[inline(always)]
    pub fn plane(&self, channel: usize) -> &[u8] {
        &self.samples[channel.min(self.channels - 1) * self.pixels()..][..self.pixels()]
    }

    /// The planes that are stored.
    pub fn planes_mut(&mut self) -> std::slice::ChunksExactMut<'_, u8> {
        let pixels = self.pixels();
        self.samples[..self.channels * pixels].chunks_exact_mut(pixels)
    }

    pub fn rgb(&self) -> [&[u8]; 3] {
        [0, 1, 2].map(|channel| self.plane(channel))
    }

    /// Gives a gray image three planes of its own first.
    pub fn rgb_mut(&mut self) -> [&mut [u8]; 3] {
        let pixels = self.pixels();
        let (red, rest) = self.samples.split_at_mut(pixels);
        let (green, blue) = rest.split_at_mut(pixels);
        if self.channels == 1 {
            green.copy_from_slice(red);
            blue.copy_from_slice(red);
            self.channels = 3;
        }
        [red, green, blue]
    }
}

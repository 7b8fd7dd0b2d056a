//! From three planes to the caller's RGB pixels, with colour conversion on the way.

use pcr_simd::{Kernel, Simd, store_interleaved};

use super::colour::{to_rgb, vectors_to_rgb};
use crate::Layout;

pub(super) struct Deliver<'a> {
    /// Each channel's first sample onwards, with spare room after the last.
    pub channels: [&'a [u8]; 3],
    pub stride: usize,
    pub width: usize,
    /// Whether the planes are YCbCr, and not yet RGB.
    pub converts: bool,
    pub layout: Layout,
    pub out: &'a mut [u8],
}

impl Kernel for Deliver<'_> {
    type Output = ();

    fn plain(self) {
        const CHUNK: usize = 256;
        let (width, pixels) = (self.width, self.out.len() / 3);
        let mut chunk = [[0; CHUNK]; 3];
        for y in 0..pixels / width {
            for x in (0..width).step_by(CHUNK) {
                let (len, at) = (CHUNK.min(width - x), y * width + x);
                for (chunk, channel) in chunk.iter_mut().zip(self.channels) {
                    chunk[..len].copy_from_slice(&channel[y * self.stride + x..][..len]);
                }
                let [red, green, blue] = chunk.each_mut().map(|chunk| &mut chunk[..len]);
                if self.converts {
                    to_rgb([red, green, blue]);
                }
                if self.layout == Layout::ChannelsLast {
                    let row = self.out[3 * at..][..3 * len].as_chunks_mut().0;
                    for (x, pixel) in row.iter_mut().enumerate() {
                        *pixel = [red[x], green[x], blue[x]];
                    }
                } else {
                    for (out, chunk) in self.out.chunks_exact_mut(pixels).zip(&chunk) {
                        out[at..][..len].copy_from_slice(&chunk[..len]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        if self.width < S::BYTES {
            return self.plain();
        }
        let Self { channels, stride, width, converts, layout, out } = self;
        let pixels = out.len() / 3;
        for y in 0..pixels / width {
            let mut rows = channels;
            for row in &mut rows {
                *row = &row[y * stride..][..width];
            }
            for x in (0..width).step_by(S::BYTES) {
                // The last vector overlaps the one before, and so ends with the row.
                let x = x.min(width - S::BYTES);
                let mut colours =
                    [s.load(&rows[0][x..]), s.load(&rows[1][x..]), s.load(&rows[2][x..])];
                if converts {
                    colours = vectors_to_rgb(s, colours);
                }
                let at = y * width + x;
                if layout == Layout::ChannelsLast {
                    store_interleaved(s, &mut out[3 * at..][..3 * S::BYTES], colours);
                } else {
                    for channel in 0..3 {
                        s.store(&mut out[channel * pixels + at..], colours[channel]);
                    }
                }
            }
        }
    }
}

//! Gaussian blurs, as torchvision and Pillow make them.

use pcr_simd::{Aligned, Isa};

use crate::op::Padding;
use crate::pixels::crop::source_index;
use crate::pixels::image::Image;
use crate::pixels::symmetric::{BOX_BITS, Filter, LANES, Pass};

/// The most that keeps a box's sum within 16 bits.
pub(crate) const MAX_BOX_RADIUS: f64 = 64.0;
/// The fraction bits that a sampled Gaussian keeps between its two passes.
const FRACTION_BITS: i32 = 6;

/// Scratch memory for blurring.
#[derive(Debug, Default)]
pub(crate) struct Blurrer {
    planes: [Aligned<i16>; 2],
    /// A sampled Gaussian's weights at distances from 1, across and down, in 32768ths.
    weights: [Vec<i16>; 2],
}

impl Blurrer {
    /// torchvision's blur.
    pub fn sampled(&mut self, image: &mut Image, kernel: [u32; 2], sigma: [f64; 2], isa: Isa) {
        for axis in 0..2 {
            // Past five deviations a weight rounds to nothing.
            let reach = (kernel[axis] / 2).min((5.0 * sigma[axis]) as u32);
            let height =
                |distance: u32| libm::exp(-0.5 * (f64::from(distance) / sigma[axis]).powi(2));
            let unit = 32768.0 / (1.0 + 2.0 * (1..=reach).map(height).sum::<f64>());
            let weights = (1..=reach).map(|distance| (height(distance) * unit).round() as i16);
            self.weights[axis].clear();
            self.weights[axis].extend(weights.take_while(|&weight| weight > 0));
        }
        let filters = self.weights.each_ref().map(|weights| Filter::Weights(weights));
        Passes { filters, repeats: 1, padding: Padding::Reflect, fraction_bits: FRACTION_BITS }
            .run(image, &mut self.planes, isa);
    }

    /// Pillow's blur: three boxes along each axis, each rounded to bytes. A box has a fractional
    /// weight at both ends, chosen so that its variance is a third of the Gaussian's.
    pub fn boxes(&mut self, image: &mut Image, sigma: f64, isa: Isa) {
        // Single precision, as in Pillow, since the last bit of a weight decides ties.
        let variance = sigma as f32 * sigma as f32 / 3.0;
        let whole = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
        let ends = (2.0 * whole + 1.0) * (whole * (whole + 1.0) - 3.0 * variance)
            / (6.0 * (variance - (whole + 1.0).powi(2)));
        let inner = ((1 << BOX_BITS) as f32 / (2.0 * (whole + ends) + 1.0)) as i32;
        let outer = ((1 << BOX_BITS) - (2 * whole as i32 + 1) * inner) / 2;

        // The narrowest box is much faster with a 15-bit weight, which will do if it rounds the
        // common, small differences the same way.
        let short = [((outer + (1 << 8)) >> 9) as i16];
        let rounds_alike = |difference: i32| {
            let sum = 100 * inner + (200 + difference) * outer + (1 << (BOX_BITS - 1));
            (sum >> BOX_BITS) - 100 == (difference * i32::from(short[0]) + (1 << 14)) >> 15
        };
        let filters = match whole == 0.0 && (-48..=48).all(rounds_alike) {
            true => [Filter::Weights(&short); 2],
            false => [Filter::Box { whole: whole as usize, inner, outer }; 2],
        };
        Passes { filters, repeats: 3, padding: Padding::Edge, fraction_bits: 0 }.run(
            image,
            &mut self.planes,
            isa,
        );
    }
}

struct Passes<'a> {
    /// Across, then down.
    filters: [Filter<'a>; 2],
    repeats: usize,
    padding: Padding,
    fraction_bits: i32,
}

impl Passes<'_> {
    fn run(&self, image: &mut Image, planes: &mut [Aligned<i16>; 2], isa: Isa) {
        let ((width, height), [across, down]) = (image.size(), self.filters.map(Filter::reach));
        // Rows start at their first pixel. The gap after one also pads the left of the next.
        let stride = (width + 2 * across).next_multiple_of(LANES / 2);
        let (start, len) = ((down + 1) * stride, (height * stride).next_multiple_of(LANES));
        planes.iter_mut().for_each(|plane| plane.set_len(2 * start + len));
        let [mut from, mut to] = planes.each_mut().map(|plane| &mut **plane);
        let (bits, half) = (self.fraction_bits, (1 << self.fraction_bits) >> 1);
        for plane in image.planes_mut() {
            isa.compile(
                #[inline(always)]
                || {
                    for (row, wide) in plane.chunks(width).zip(from[start..].chunks_mut(stride)) {
                        for (&value, wide) in row.iter().zip(wide) {
                            *wide = i16::from(value) << bits;
                        }
                    }
                },
            );
            for (axis, step) in [(0, 1), (1, stride)] {
                for _ in 0..self.repeats {
                    self.pad(from, axis, start, stride, (width, height));
                    let filter = self.filters[axis];
                    isa.run(Pass { filter, from, start, step, to: &mut to[start..][..len] });
                    std::mem::swap(&mut from, &mut to);
                }
            }
            isa.compile(
                #[inline(always)]
                || {
                    for (row, wide) in plane.chunks_mut(width).zip(from[start..].chunks(stride)) {
                        for (value, &wide) in row.iter_mut().zip(wide) {
                            *value = ((wide + half) >> bits).clamp(0, 255) as u8;
                        }
                    }
                },
            );
        }
    }

    /// Fills what the filter of one axis reads outside the image.
    fn pad(
        &self,
        plane: &mut [i16],
        axis: usize,
        start: usize,
        stride: usize,
        size: (usize, usize),
    ) {
        let len = [size.0, size.1][axis];
        for distance in 1..=self.filters[axis].reach() as isize {
            for outside in [-distance, len as isize - 1 + distance] {
                let inside = source_index(outside, len, self.padding);
                if axis == 0 {
                    for row in (start..).step_by(stride).take(size.1) {
                        plane[row.wrapping_add_signed(outside)] = plane[row + inside];
                    }
                } else {
                    let (row, to) = (start + inside * stride, outside * stride as isize);
                    plane.copy_within(row..row + stride, start.wrapping_add_signed(to));
                }
            }
        }
    }
}

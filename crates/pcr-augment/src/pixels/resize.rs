//! Resizing pixels as Pillow does: one axis and then the other, with bytes in between.

use pcr_simd::Isa;

use crate::op::{Convention, Interpolation};
use crate::pixels::image::Image;
use crate::pixels::rows::{HALF, TapPair, WEIGHT_BITS, WeightedSum, transpose};

/// Scratch memory for resizing.
#[derive(Debug, Default)]
pub(crate) struct Resizer {
    weights: Vec<f64>,
    taps: Vec<TapPair>,
}

impl Resizer {
    /// Resizes `image` in place. `spare` is left holding anything.
    pub fn resize(
        &mut self,
        [image, spare]: [&mut Image; 2],
        (width, height): (usize, usize),
        filter: (Interpolation, Convention),
        isa: Isa,
    ) {
        // The order shows where a cubic's overshoot is clipped. Pillow 13 goes down first if the
        // image loses over twice as many rows as columns; torch never does.
        let down_first = filter.1 == Convention::Pillow
            && image.height.saturating_sub(height) > 2 * image.width.saturating_sub(width);
        if down_first {
            self.resize_down(image, height, filter, isa, spare);
            std::mem::swap(image, spare);
        }
        if width != image.width {
            transpose(image, isa, spare);
            self.resize_down(spare, width, filter, isa, image);
            transpose(image, isa, spare);
            std::mem::swap(image, spare);
        }
        if height != image.height {
            self.resize_down(image, height, filter, isa, spare);
            std::mem::swap(image, spare);
        }
    }

    fn resize_down(
        &mut self,
        from: &Image,
        height: usize,
        filter: (Interpolation, Convention),
        isa: Isa,
        to: &mut Image,
    ) {
        to.reshape((from.width, height), from.channels);
        let scale = from.height as f64 / height as f64;
        // Pillow adds the step up, and the rounding of that sum decides the nearest pixel's ties.
        let mut summed_centre = 0.5 * scale;
        for y in 0..height {
            self.weights.clear();
            let first = match filter {
                (Interpolation::Nearest, Convention::Pillow) => summed_centre as usize,
                // torch takes the pixel under the output's corner, not under its centre.
                (Interpolation::Nearest, _) => {
                    (y as f32 * (from.height as f32 / height as f32)) as usize
                }
                (smooth, _) => self.weigh(smooth, (y as f64 + 0.5) * scale, scale, from.height),
            };
            summed_centre += scale;
            self.quantise(first, from);
            for (channel, plane) in to.planes_mut().enumerate() {
                let to = &mut plane[y * from.width..][..from.width];
                let from = from.plane(channel);
                isa.run(WeightedSum { from, taps: &self.taps, rounding: HALF, to });
            }
        }
    }

    /// Fills `weights` for one output row, and gives the first row that they apply to.
    fn weigh(&mut self, filter: Interpolation, centre: f64, scale: f64, rows: usize) -> usize {
        let (cubic, stretch) = (filter == Interpolation::Bicubic, scale.max(1.0));
        let reach = if cubic { 2.0 * stretch } else { stretch };
        let rows = (centre - reach + 0.5) as usize..rows.min((centre + reach + 0.5) as usize);
        self.weights.extend(rows.clone().map(|row| {
            let x = (row as f64 + 0.5 - centre).abs() / stretch;
            match cubic {
                false => (1.0 - x).max(0.0),
                true if x < 1.0 => 1.0 - x * x * (2.5 - 1.5 * x),
                true => -0.5 * (x - 1.0) * (2.0 - x).max(0.0).powi(2),
            }
        }));
        rows.start
    }

    /// Makes `taps` from `weights`, or takes the first row alone if there are none. Running sums
    /// are rounded, and not single weights, so that they add up exactly.
    fn quantise(&mut self, first: usize, from: &Image) {
        if self.weights.is_empty() {
            self.weights.push(1.0);
        }
        let unit = f64::from(1 << WEIGHT_BITS) / self.weights.iter().sum::<f64>();
        let (mut sum, mut given) = (0.0, 0);
        let mut next = |weight: Option<&f64>| {
            sum += weight.unwrap_or(&0.0) * unit;
            let before = std::mem::replace(&mut given, sum.round() as i32);
            (given - before) as i16
        };
        self.taps.clear();
        for (row, pair) in (first..).step_by(2).zip(self.weights.chunks(2)) {
            let starts = [row, row + 1].map(|row| row.min(from.height - 1) * from.width);
            self.taps.push(TapPair { starts, weights: [next(pair.first()), next(pair.get(1))] });
        }
    }
}

//! The weights of a resize along one axis, with Pillow's precision and rounding.

use std::ops::Range;

use crate::op::{Convention, Interpolation};

/// A weight of 1 is `1 << WEIGHT_BITS`.
pub(super) const WEIGHT_BITS: i32 = 22;
/// Vectors multiply 16-bit numbers, so a weight is split into these low bits and the rest.
pub(super) const LOW_BITS: i32 = 8;

/// A resize from one length to another, of which only `window` is wanted.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Axis {
    pub from: usize,
    pub to: usize,
    pub window: Range<usize>,
    pub filter: (Interpolation, Convention),
}

/// Two rows of the source, and the parts of their weights.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pair {
    pub rows: [u32; 2],
    pub high: [i16; 2],
    pub low: [i16; 2],
}

#[derive(Debug, Default)]
pub(super) struct Taps {
    axis: Option<Axis>,
    pairs: Vec<Pair>,
    /// Zero, then where each output's pairs end.
    bounds: Vec<usize>,
    weights: Vec<f64>,
}

impl Axis {
    pub fn changes_nothing(&self) -> bool {
        self.from == self.to && self.window.len() == self.to
    }
}

impl Taps {
    pub fn outputs(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline(always)]
    pub fn of(&self, output: usize) -> &[Pair] {
        &self.pairs[self.bounds[output]..self.bounds[output + 1]]
    }

    /// Works out the weights, unless they are those of the last call.
    pub fn place(&mut self, axis: &Axis) -> &Self {
        if self.axis.as_ref() == Some(axis) {
            return self;
        }
        self.axis = Some(axis.clone());
        self.pairs.clear();
        self.bounds.clear();
        self.bounds.push(0);
        let scale = axis.from as f64 / axis.to as f64;
        // Pillow adds the step up, and the rounding of that sum decides the nearest pixel's ties.
        let mut summed_centre = (0..axis.window.start).fold(0.5 * scale, |sum, _| sum + scale);
        for output in axis.window.clone() {
            self.weights.clear();
            let first = match axis.filter {
                (Interpolation::Nearest, Convention::Pillow) => summed_centre as usize,
                // torch takes the pixel under the output's corner, not under its centre.
                (Interpolation::Nearest, _) => {
                    (output as f32 * (axis.from as f32 / axis.to as f32)) as usize
                }
                (smooth, _) => self.weigh(smooth, (output as f64 + 0.5) * scale, scale, axis.from),
            };
            summed_centre += scale;
            self.quantise(first, axis.from);
        }
        self
    }

    /// Fills `weights` for one output, and gives the first row that they apply to.
    fn weigh(&mut self, filter: Interpolation, centre: f64, scale: f64, rows: usize) -> usize {
        let (cubic, stretch) = (filter == Interpolation::Bicubic, scale.max(1.0));
        let (reach, sharpness) = (if cubic { 2.0 * stretch } else { stretch }, 1.0 / stretch);
        let rows = (centre - reach + 0.5) as usize..rows.min((centre + reach + 0.5) as usize);
        self.weights.extend(rows.clone().map(|row| {
            let x = ((row as f64 - centre + 0.5) * sharpness).abs();
            match cubic {
                false => (1.0 - x).max(0.0),
                true if x < 1.0 => 1.0 - x * x * (2.5 - 1.5 * x),
                true => -0.5 * (x - 1.0) * (2.0 - x).max(0.0).powi(2),
            }
        }));
        rows.start
    }

    /// Adds an output with `weights`, or with the first row alone if there are none.
    fn quantise(&mut self, first: usize, rows: usize) {
        if self.weights.is_empty() {
            self.weights.push(1.0);
        }
        let total: f64 = self.weights.iter().sum();
        let fixed = |weight: &f64| {
            (weight / total * f64::from(1 << WEIGHT_BITS) + 0.5f64.copysign(*weight)) as i32
        };
        for (row, pair) in (first..).step_by(2).zip(self.weights.chunks(2)) {
            let weights = [0, 1].map(|i| pair.get(i).map_or(0, fixed));
            self.pairs.push(Pair {
                rows: [row, row + 1].map(|row| row.min(rows - 1) as u32),
                high: weights.map(|weight| (weight >> LOW_BITS) as i16),
                low: weights.map(|weight| (weight & ((1 << LOW_BITS) - 1)) as i16),
            });
        }
        self.bounds.push(self.pairs.len());
    }
}

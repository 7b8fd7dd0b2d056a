//! What sending each coefficient of a component is worth, in bits.
//!
//! Distortion is weighted squared error. The weights were fitted by regression to how far the
//! outputs of a ResNet-18 and a ResNet-50 move, on crops of ImageNet photographs with bits and
//! bands left out at random. Colour and DC then got more weight, which cost those models nothing.
//! The time that decoding takes is counted in bits too.

use std::ops::RangeInclusive;

use super::statistics::{SHIFTS, Statistics, exp2, log2, uniform_error};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, NATURAL};

/// What a scan's table and header take.
const SCAN_BITS: f32 = 8.0 * 60.0;
/// A processor cycle spent on decoding `full` counts as this many bits of `standard`.
const BITS_PER_CYCLE: f32 = 0.04;
/// The cycles that a scan takes to set up.
const SCAN_CYCLES: f32 = 4000.0;
/// The cycles that a block takes in a first pass, and in a scan that refines AC or DC.
const FIRST_PASS_CYCLES: f32 = 3.0;
const AC_REFINING_CYCLES: f32 = 15.0;
const DC_REFINING_CYCLES: f32 = 2.0;
/// How many more cycles a code takes in a refining scan than in a first pass.
const REFINING_CODE_CYCLES: f32 = 10.0;

/// Crops of training and evaluation: the side as a share of the image's, and how much it counts.
/// Small crops count for more than their number, since a model is less sure of them.
const CROPS: [(f32, f32); 4] = [(0.35, 0.16), (0.47, 0.22), (0.63, 0.24), (0.79, 0.38)];

/// How much error matters at each frequency, in cycles per pixel at the training size.
struct Response {
    importance: f32,
    /// The power of the frequency that it follows below the cut-off.
    tilt: f32,
    /// Where resizing starts to remove error.
    cutoff: f32,
    /// What error in DC counts for, beside that of other low frequencies.
    dc: f32,
    /// The power of a block's variance that it follows, since error shows less in a busy block.
    masking: f32,
    /// The bits that a block saves for each bit of DC that is held back.
    dc_bits: f32,
}

const LUMA: Response =
    Response { importance: 1.0, tilt: 0.45, cutoff: 0.37, dc: 0.6, masking: -0.45, dc_bits: 0.95 };
const CHROMA: Response =
    Response { importance: 0.7, tilt: 0.15, cutoff: 0.22, dc: 0.55, masking: -0.2, dc_bits: 0.7 };
const DIAGONAL_BONUS: f32 = 0.35;

pub(super) struct RateDistortion {
    statistics: Statistics,
    /// Mean distortion per unit of each coefficient's squared error.
    weights: [f32; 64],
    blocks: f32,
    dc_bits: f32,
}

impl RateDistortion {
    pub fn new(
        frame: &Frame,
        coefficients: &Coefficients,
        c: usize,
        train_size: u32,
        isa: Isa,
    ) -> Self {
        let component = &frame.components[c];
        let response = if frame.is_chroma(c) { CHROMA } else { LUMA };
        let shrink = ((frame.size[0] * frame.size[1]) as f32).sqrt() / train_size as f32;
        let [across, down] = [0, 1].map(|axis| {
            shrink * component.sampling[axis] as f32 / (16 * frame.max_sampling[axis]) as f32
        });
        let weights: [f32; 64] = std::array::from_fn(|k| {
            let (u, v) = (f32::from(NATURAL[k] % 8), f32::from(NATURAL[k] / 8));
            let (x, y) = (u.max(0.5) * across, v.max(0.5) * down);
            let in_crop = |&(side, share): &(f32, f32)| {
                let squared_frequency = side * side * (x * x + y * y);
                let slope = 0.5 * response.tilt * log2(squared_frequency / 0.09);
                let past_cutoff = squared_frequency / (response.cutoff * response.cutoff);
                share * exp2(slope - 3.0 * log2(1.0 + past_cutoff))
            };
            let direction = match k {
                0 => response.dc,
                _ => 1.0 + DIAGONAL_BONUS * 2.0 * u * v / (u * u + v * v),
            };
            let step = f32::from(component.quantiser[k]);
            let seen = CROPS.iter().map(in_crop).sum::<f32>();
            response.importance * seen * direction * step * step / 64.0
        });
        Self {
            statistics: Statistics::of(coefficients.blocks(c), component, response.masking, isa),
            weights,
            blocks: component.block_count() as f32,
            dc_bits: response.dc_bits,
        }
    }

    /// Roughly what the whole component takes.
    pub fn bytes(&self) -> f32 {
        self.blocks * self.statistics.bits[0].iter().sum::<f32>() / 8.0
    }

    /// The weighted energy of the AC coefficients.
    pub fn activity(&self) -> f32 {
        (1..64).map(|k| self.weights[k] * self.statistics.energy[k]).sum()
    }

    /// How many bits of DC to hold back, up to `max`, where a bit costs `price` in distortion.
    pub fn dc_shift(&self, max: usize, price: f32) -> usize {
        let saved = self.blocks * (self.dc_bits - BITS_PER_CYCLE * DC_REFINING_CYCLES);
        let weight = self.weights[0] * self.statistics.visibility / price;
        best(0..=max, |shift| saved * shift as f32 - weight * uniform_error(shift))
    }

    /// The most profitable first passes: how many bits each coefficient from 1 on holds back. The
    /// list ends where no more is worth sending.
    pub fn first_passes(&self, price: f32) -> Vec<usize> {
        let time = |per_block: f32| BITS_PER_CYCLE * (SCAN_CYCLES + per_block * self.blocks);
        let (first_pass, refining) =
            (SCAN_BITS + time(FIRST_PASS_CYCLES), time(AC_REFINING_CYCLES));
        // Neighbouring bands share their refining scans, so only a rise in the shift adds some.
        let start = |from: usize, to: usize| first_pass + refining * to.saturating_sub(from) as f32;
        let nonzero = &self.statistics.nonzero;

        // The most profit that ends with each shift, and the shift before it on that path.
        let mut totals: [f32; SHIFTS] = std::array::from_fn(|shift| -start(0, shift));
        let mut before = [[0; SHIFTS]; 64];
        let (mut most, mut last, mut shift) = (0.0, 0, 0);
        for k in 1..64 {
            let earlier = totals;
            for to in 0..SHIFTS {
                let total = |from| earlier[from] - if from == to { 0.0 } else { start(from, to) };
                before[k][to] = best(0..=SHIFTS - 1, total);
                let codes = self.blocks * (nonzero[0][k] - nonzero[to][k]);
                totals[to] = total(before[k][to]) + self.profit(k, to, price)
                    - BITS_PER_CYCLE * REFINING_CODE_CYCLES * codes;
                if totals[to] > most {
                    (most, last, shift) = (totals[to], k, to);
                }
            }
        }
        let mut shifts = vec![0; last];
        for k in (1..=last).rev() {
            shifts[k - 1] = shift;
            shift = before[k][shift];
        }
        shifts
    }

    /// How far past coefficient `reach` it pays to go, where the first passes have these shifts.
    pub fn reach(&self, reach: usize, shifts: &[usize], price: f32) -> usize {
        let (mut most, mut best, mut total) = (0.0, reach, 0.0);
        for k in reach + 1..=shifts.len() {
            total += self.profit(k, shifts[k - 1], price);
            // Stopping inside a band takes one more scan.
            let splits = shifts.get(k) == Some(&shifts[k - 1]);
            let profit = if splits { total - SCAN_BITS } else { total };
            if profit > most {
                (most, best) = (profit, k);
            }
        }
        best
    }

    /// The shift to which it pays to refine all first passes that hold back more.
    pub fn refined_shift(&self, shifts: &[usize], price: f32) -> usize {
        let profit = |to| (1..).zip(shifts).map(|(k, &s)| self.profit(k, s.min(to), price)).sum();
        best(0..=SHIFTS - 1, profit)
    }

    fn profit(&self, k: usize, shift: usize, price: f32) -> f32 {
        let Statistics { unsent_error, error, bits, .. } = &self.statistics;
        self.weights[k] * (unsent_error[k] - error[shift][k]) / price - self.blocks * bits[shift][k]
    }
}

/// The first of the choices with the most profit.
fn best(choices: RangeInclusive<usize>, profit: impl Fn(usize) -> f32) -> usize {
    let profits = choices.map(|choice| (choice, profit(choice)));
    profits.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
}

//! What sending each coefficient of a component is worth, at a price in distortion per bit.
//!
//! Distortion is squared error as a model sees it in a training crop. The constants were fitted
//! to a ResNet-18's outputs on ImageNet photographs.

use std::ops::{Range, RangeInclusive};

use super::statistics::{SHIFTS, Statistics, exp2, log2};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, NATURAL};

/// What a scan's table and header take.
const SCAN_BITS: f32 = 8.0 * 60.0;

/// How much error matters at each frequency, in cycles per pixel at the training size.
struct Response {
    importance: f32,
    /// The power of the frequency that it follows below the cut-off.
    tilt: f32,
    /// Where resizing starts to remove error.
    cutoff: f32,
    /// For each squared step of DC that is held back. Those bits round down, so they tint and
    /// leave block edges.
    dc: f32,
}

const LUMA: Response = Response { importance: 1.0, tilt: -0.3, cutoff: 0.7, dc: 0.04 };
const CHROMA: Response = Response { importance: 0.7, tilt: -0.4, cutoff: 0.5, dc: 0.06 };
const DIAGONAL_BONUS: f32 = 0.4;

pub(super) struct RateDistortion {
    statistics: Statistics,
    /// Mean distortion per unit of each coefficient's squared error.
    weights: [f32; 64],
    blocks: f32,
    dc_weight: f32,
}

/// A first pass that ends at coefficient `last` and holds back `shift` bits.
#[derive(Clone, Copy)]
pub(super) struct Band {
    pub last: usize,
    pub shift: usize,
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
            let squared_frequency = (u.max(0.5) * across).powi(2) + (v.max(0.5) * down).powi(2);
            let slope = 0.5 * response.tilt * log2(squared_frequency / 0.09);
            let roll_off = 3.0 * log2(1.0 + squared_frequency / response.cutoff.powi(2));
            let diagonal = 1.0 + DIAGONAL_BONUS * 2.0 * u * v / (u * u + v * v).max(1.0);
            let step = f32::from(component.quantiser[k]);
            response.importance * exp2(slope - roll_off) * diagonal * step * step / 64.0
        });
        Self {
            statistics: Statistics::of(coefficients.blocks(c), component.blocks[0], isa),
            weights,
            blocks: component.block_count() as f32,
            dc_weight: weights[0] * response.dc,
        }
    }

    /// Roughly what the whole component takes.
    pub fn bytes(&self) -> f32 {
        self.blocks * self.statistics.bits[0].iter().sum::<f32>() / 8.0
    }

    /// The distortion of sending no AC coefficient.
    pub fn activity(&self) -> f32 {
        (1..64).map(|k| self.weights[k] * self.statistics.energy[k]).sum()
    }

    /// Whether the bit saved in each block is worth holding back that many bits of DC.
    pub fn spares_dc(&self, shift: usize, price: f32) -> bool {
        self.dc_weight * f32::from(1u16 << (2 * shift)) < price * self.blocks
    }

    /// The most profitable first pass over the start of `band`, if any makes a profit.
    pub fn best_band(
        &self,
        band: RangeInclusive<usize>,
        shifts: Range<usize>,
        price: f32,
    ) -> Option<Band> {
        let (mut best, mut most) = (None, 0.0);
        for shift in shifts {
            let mut profit = -price * SCAN_BITS;
            for last in band.clone() {
                profit += self.profit(last, shift, price);
                if profit > most {
                    (best, most) = (Some(Band { last, shift }), profit);
                }
            }
        }
        best
    }

    pub fn best_shift(&self, band: RangeInclusive<usize>, price: f32) -> usize {
        let profit = |shift| band.clone().map(|k| self.profit(k, shift, price)).sum::<f32>();
        (1..SHIFTS).fold(0, |best, shift| if profit(shift) > profit(best) { shift } else { best })
    }

    fn profit(&self, k: usize, shift: usize, price: f32) -> f32 {
        let Statistics { energy, error, bits } = &self.statistics;
        self.weights[k] * (energy[k] - error[shift][k]) - price * self.blocks * bits[shift][k]
    }
}

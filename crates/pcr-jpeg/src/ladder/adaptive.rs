//! Scans chosen for each image by rate and distortion.
//!
//! Distortion is squared error as it survives in a training crop, weighted by frequency. Each
//! level has a price in distortion per bit, and buys the bands and bits that are worth it.

use super::statistics::{SHIFTS, Statistics, exp2, log2};
use super::{Step, baseline, finish};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, NATURAL, Progression, ScanSpec};

pub(super) const LEVELS: usize = 6;
pub(super) const STANDARD: usize = 4;

fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

/// What a scan's table and header take.
const SCAN_BITS: f32 = 8.0 * 60.0;
/// Below this many bytes, the scans' tables and headers would outweigh what levels save.
const MIN_PROGRESSIVE_BYTES: f32 = 3000.0;
/// Below this many, an image gets no levels between the thumbnail and `standard`.
const MIN_ALL_LEVELS_BYTES: f32 = 10000.0;

/// One component's choices.
struct Trade {
    statistics: Statistics,
    /// Distortion of a whole plane per unit of each coefficient's squared error.
    weights: [f32; 64],
    blocks: f32,
}

#[derive(Clone, Copy)]
struct Band {
    last: usize,
    shift: usize,
    profit: f32,
}

impl Trade {
    fn profit(&self, k: usize, shift: usize, price: f32) -> f32 {
        let Statistics { energy, error, bits } = &self.statistics;
        self.weights[k] * (energy[k] - error[shift][k]) - price * self.blocks * bits[shift][k]
    }

    /// The most profitable scan that starts after `sent`, ends by `limit` and has one of `shifts`.
    fn best_band(
        &self,
        sent: usize,
        limit: usize,
        shifts: std::ops::Range<usize>,
        price: f32,
    ) -> Band {
        let mut best = Band { last: sent, shift: 0, profit: 0.0 };
        for shift in shifts {
            let mut profit = -price * SCAN_BITS;
            for last in sent + 1..=limit {
                profit += self.profit(last, shift, price);
                if profit > best.profit {
                    best = Band { last, shift, profit };
                }
            }
        }
        best
    }

    fn best_shift(&self, band: std::ops::RangeInclusive<usize>, price: f32) -> usize {
        let profit = |shift| band.clone().map(|k| self.profit(k, shift, price)).sum::<f32>();
        (1..SHIFTS).fold(0, |best, shift| if profit(shift) > profit(best) { shift } else { best })
    }
}

fn trade(frame: &Frame, coefficients: &Coefficients, c: usize, train_size: u32, isa: Isa) -> Trade {
    let component = &frame.components[c];
    let side = ((frame.size[0] * frame.size[1]) as f32).sqrt();
    let chroma = frame.is_chroma(c);
    let importance = if chroma { knob("CHROMA", 0.7) } else { 1.0 };
    let cutoff = if chroma { knob("CCUT", 0.5) } else { knob("CUT", 0.7) };
    let tilt = if chroma { knob("CTILT", 0.0) } else { knob("TILT", 0.5) };
    let weights = std::array::from_fn(|k| {
        let place = [NATURAL[k] % 8, NATURAL[k] / 8];
        // Squared cycles per pixel, once the whole image is shrunk to the training size.
        let frequency: f32 = (0..2)
            .map(|axis| {
                let density = component.sampling[axis] as f32 / frame.max_sampling[axis] as f32;
                (f32::from(place[axis]).max(0.5) / 16.0 * density * side / train_size as f32)
                    .powi(2)
            })
            .sum();
        let roll_off = 1.0 + frequency / (cutoff * cutoff);
        let response =
            exp2(0.5 * tilt * log2(frequency / 0.09) - knob("ORDER", 3.0) * log2(roll_off));
        importance * response * f32::from(component.quantiser[k]).powi(2) / 64.0
    });
    let statistics = Statistics::of(coefficients.blocks(c), component.blocks[0], isa);
    Trade { statistics, weights, blocks: component.block_count() as f32 }
}

pub(super) fn plan(
    frame: &Frame,
    coefficients: &Coefficients,
    train_size: u32,
    isa: Isa,
    out: &mut Vec<Step>,
) {
    let count = frame.components.len();
    let trades: Vec<Trade> =
        (0..count).map(|c| trade(frame, coefficients, c, train_size, isa)).collect();
    let bytes: f32 =
        trades.iter().map(|t| t.blocks * t.statistics.bits[0].iter().sum::<f32>() / 8.0).sum();
    if bytes < MIN_PROGRESSIVE_BYTES {
        return out.push(baseline(count));
    }
    let luma = &trades[0];
    let activity: f32 = (1..64).map(|k| luma.weights[k] * luma.statistics.energy[k]).sum();
    let masking = exp2(knob("MASK", 0.3) * log2((activity + 4.0) / 200.0));
    let price = knob("PRICE", 20.0) * masking / (train_size as f32).powi(2);

    let mut sent = Progression::default();
    // DC bits round down, and show as a tint and as block edges.
    let dc_shift = (0..count)
        .map(|c| {
            let affordable = |shift: &u8| {
                trades[c].weights[0] * f32::from(1u16 << shift).powi(2) * knob("DC", 0.5)
                    < price * trades[c].blocks
                    && u32::from(frame.components[c].quantiser[0]) << shift <= 32
            };
            (1..=5).rfind(affordable).unwrap_or(0)
        })
        .min()
        .unwrap_or(0);
    out.push(Step { level: 0, spec: ScanSpec::new(0..count, (0, 0), (0, dc_shift)) });

    for (c, trade) in trades.iter().enumerate() {
        sent.0[c][0] = Some(0);
        let standard = trade.best_band(0, 63, 0..SHIFTS, price);
        let shifts = standard.shift..standard.shift + 1;
        let (mut last, mut held) = (0, 0);
        for (level, factor) in [(1, knob("L2", 24.0)), (2, knob("L3", 5.0)), (3, 1.0)] {
            let end = match level {
                3 => trade.best_band(last, 63, 0..SHIFTS, price).last,
                _ if bytes < MIN_ALL_LEVELS_BYTES => continue,
                _ => trade.best_band(last, standard.last, shifts.clone(), factor * price).last,
            };
            if end > last {
                held = trade.best_shift(last + 1..=end, price);
                let band = (last as u8 + 1, end as u8);
                sent.send(c, band, held as u8, |spec| out.push(Step { level, spec }));
                last = end;
            }
        }
        if bytes >= MIN_ALL_LEVELS_BYTES {
            let fine =
                trade.best_band(0, 63, held.saturating_sub(1)..SHIFTS, price / knob("L5", 5.0));
            if fine.last > 0 {
                let band = (1, fine.last.max(last) as u8);
                sent.send(c, band, fine.shift as u8, |spec| out.push(Step { level: 4, spec }));
            }
        }
    }
    for al in (0..dc_shift).rev() {
        out.push(Step { level: LEVELS - 1, spec: ScanSpec::new(0..count, (0, 0), (al + 1, al)) });
    }
    finish(&mut sent, count, LEVELS - 1, out);
    out.sort_by_key(|step| step.level);
}

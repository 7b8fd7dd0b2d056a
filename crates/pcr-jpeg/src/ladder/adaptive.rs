//! Scans chosen for each image by rate and distortion.
//!
//! Each level has a price in distortion per bit, and buys the bands and bits that are worth it.
//! Up to `standard` there are only first passes, which decode fastest; they already hold the
//! bits that `standard` wants, so a lower level differs from it only in how far its bands reach.

use super::rate_distortion::RateDistortion;
use super::statistics::{exp2, log2};
use super::{Step, baseline};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, Progression, last_coefficient};

pub(super) const LEVELS: usize = 6;
pub(super) const STANDARD: usize = 4;

/// The price at `standard`, in distortion summed over a crop.
const PRICE: f32 = 1.6;
/// Prices relative to that: of levels 2 and 3, and of level 5.
const COARSE: [f32; 2] = [8.0, 3.3];
const FINE: f32 = 0.35;
/// The price follows this power of the image's activity, since error shows less in a busy picture.
const MASKING: f32 = 0.2;

/// Below this many bytes, the scans' tables and headers would outweigh what levels save.
const MIN_PROGRESSIVE_BYTES: f32 = 3000.0;
/// Below this many, level 5 adds nothing to `standard`.
const MIN_FINE_LEVEL_BYTES: f32 = 10000.0;
/// Holding back DC bits never makes its step exceed this, which is four levels of a sample.
const MAX_DC_STEP: u16 = 32;

pub(super) fn plan(
    frame: &Frame,
    coefficients: &Coefficients,
    train_size: u32,
    isa: Isa,
    out: &mut Vec<Step>,
) {
    let count = frame.components.len();
    let models: Vec<_> =
        (0..count).map(|c| RateDistortion::new(frame, coefficients, c, train_size, isa)).collect();
    let bytes: f32 = models.iter().map(RateDistortion::bytes).sum();
    if bytes < MIN_PROGRESSIVE_BYTES {
        return out.push(baseline(count));
    }
    let masking = exp2(MASKING * log2((models[0].activity() + 4.0) / 200.0));
    let price = PRICE * masking / (train_size as f32).powi(2);

    let mut sent = Progression::default();
    for (c, model) in models.iter().enumerate() {
        let cuts = cuts(frame.components[c].samples, train_size);
        let mut send = |level: usize, first: usize, last: usize, shift: usize| {
            let (mut first, last) = (first as u8, last as u8);
            for end in cuts.clone().filter(|&cut| cut < last).chain([last]) {
                if first <= end {
                    sent.send(c, (first, end), shift as u8, |spec| out.push(Step { level, spec }));
                    first = end + 1;
                }
            }
        };
        let room = MAX_DC_STEP / frame.components[c].quantiser[0].clamp(1, MAX_DC_STEP);
        let dc_shift = model.dc_shift(room.ilog2() as usize, price);
        send(0, 0, 0, dc_shift);
        let shifts = model.first_passes(price);
        plan_first_passes(model, &shifts, price, &mut send);
        if bytes >= MIN_FINE_LEVEL_BYTES {
            send(STANDARD, 0, 0, model.dc_shift(dc_shift, FINE * price));
            plan_fine_level(model, shifts, FINE * price, &mut send);
        }
        send(LEVELS - 1, 0, 63, 0);
    }
    // DC refinements have no restart markers, so together they need the interval set only once.
    out.sort_by_key(|step| (step.level, step.spec.se > 0));
}

/// Where a large plane's scans end, so that a reduced IDCT can leave the rest unread.
fn cuts(samples: [usize; 2], train_size: u32) -> impl Iterator<Item = u8> + Clone {
    let shrink = ((samples[0] * samples[1]) as f32).sqrt() / train_size as f32;
    // A typical crop has two thirds of the side.
    [2, 4].into_iter().filter(move |&size| shrink * size as f32 >= 12.0).map(last_coefficient)
}

/// Calls `send(level, first, last, shift)` for one component's AC bands up to `standard`.
fn plan_first_passes(
    model: &RateDistortion,
    shifts: &[usize],
    price: f32,
    send: &mut impl FnMut(usize, usize, usize, usize),
) {
    let mut reach = 0;
    for level in 1..STANDARD {
        let coarse = COARSE.get(level - 1).copied();
        let last = coarse.map_or(shifts.len(), |factor| model.reach(reach, shifts, factor * price));
        for band in shifts[reach..last].chunk_by(|a, b| a == b) {
            send(level, reach + 1, reach + band.len(), band[0]);
            reach += band.len();
        }
    }
}

/// Held-back bits are slow to decode later, so level 5 adds none: it refines what was sent, and
/// sends further coefficients whole.
fn plan_fine_level(
    model: &RateDistortion,
    mut shifts: Vec<usize>,
    price: f32,
    send: &mut impl FnMut(usize, usize, usize, usize),
) {
    let reach = shifts.len();
    send(STANDARD, 1, reach, model.refined_shift(&shifts, price));
    shifts.resize(63, 0);
    send(STANDARD, reach + 1, model.reach(reach, &shifts, price), 0);
}

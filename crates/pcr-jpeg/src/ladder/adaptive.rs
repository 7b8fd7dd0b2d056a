//! Scans chosen for each image by rate and distortion.
//!
//! Each level has a price in distortion per bit, and buys the bands and bits that are worth it.
//! Up to `standard` there are only first passes, which decode fastest; they already hold the
//! bits that `standard` wants, so a lower level differs from it only in how far its bands reach.

use super::rate_distortion::RateDistortion;
use super::statistics::SHIFTS;
use super::{Step, baseline};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, Progression, last_coefficient};

pub(super) const LEVELS: usize = 6;
pub(super) const STANDARD: usize = 4;

/// The price at `standard`, in squared error summed over a crop.
const PRICE: f32 = 1.8;
/// Prices relative to that: of levels 2 and 3, and of level 5.
const COARSE: [f32; 2] = [26.0, 6.0];
const FINE: f32 = 0.3;

/// Below this many bytes, the scans' tables and headers would outweigh what levels save.
const MIN_PROGRESSIVE_BYTES: f32 = 3000.0;
/// Below this many, an image has only a thumbnail, `standard` and `full`.
const MIN_ALL_LEVELS_BYTES: f32 = 10000.0;
/// Holding back DC bits never makes its step exceed this, which is four levels of a sample.
const MAX_DC_STEP: u32 = 32;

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
    // Error shows less in a busy picture.
    let masking = ((models[0].activity() + 4.0) / 200.0).sqrt();
    let price = PRICE * masking / (train_size as f32).powi(2);

    let mut sent = Progression::default();
    for (c, model) in models.iter().enumerate() {
        let step = u32::from(frame.components[c].quantiser[0]);
        let spared = |shift: &usize| step << shift <= MAX_DC_STEP && model.spares_dc(*shift, price);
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
        send(0, 0, 0, (1..=5).rfind(spared).unwrap_or(0));
        plan_bands(model, price, bytes >= MIN_ALL_LEVELS_BYTES, &mut send);
        send(LEVELS - 1, 0, 63, 0);
    }
    out.sort_by_key(|step| step.level);
}

/// Where a large plane's scans end, so that a reduced IDCT can leave the rest unread.
fn cuts(samples: [usize; 2], train_size: u32) -> impl Iterator<Item = u8> + Clone {
    let shrink = ((samples[0] * samples[1]) as f32).sqrt() / train_size as f32;
    // A typical crop has two thirds of the side.
    [2, 4].into_iter().filter(move |&size| shrink * size as f32 >= 12.0).map(last_coefficient)
}

/// Calls `send(level, first, last, shift)` for one component's AC bands below the last level.
fn plan_bands(
    model: &RateDistortion,
    price: f32,
    all_levels: bool,
    send: &mut impl FnMut(usize, usize, usize, usize),
) {
    let mut reach = 0;
    if let Some(whole) = model.best_band(1..=63, 0..SHIFTS, price).filter(|_| all_levels) {
        for (level, factor) in (1..).zip(COARSE) {
            let shifts = whole.shift..whole.shift + 1;
            if let Some(band) = model.best_band(reach + 1..=whole.last, shifts, factor * price) {
                let held = model.best_shift(reach + 1..=band.last, price);
                send(level, reach + 1, band.last, held);
                reach = band.last;
            }
        }
    }
    if let Some(band) = model.best_band(reach + 1..=63, 0..SHIFTS, price) {
        send(STANDARD - 1, reach + 1, band.last, band.shift);
        reach = band.last;
    }
    // Held-back bits are slow to decode later, so this level adds none: it refines what was
    // sent, and sends further coefficients whole.
    if all_levels {
        if reach > 0 {
            send(STANDARD, 1, reach, model.best_shift(1..=reach, FINE * price));
        }
        if let Some(band) = model.best_band(reach + 1..=63, 0..1, FINE * price) {
            send(STANDARD, reach + 1, band.last, 0);
        }
    }
}

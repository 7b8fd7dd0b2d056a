//! Scans chosen for each image by rate and distortion.
//!
//! Each level has a price in distortion per bit, and buys the bands and bits that are worth it.
//! Up to `standard` there are only first passes, which decode fastest; they already hold the
//! bits that `standard` wants, so a lower level differs from it only in how far its bands reach.

use super::statistics::SHIFTS;
use super::trade::Trade;
use super::{Step, baseline, finish};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::{Frame, Progression, ScanSpec};

pub(super) const LEVELS: usize = 6;
pub(super) const STANDARD: usize = 4;

/// The price at `standard`, in squared error summed over a crop.
const PRICE: f32 = 1.8;
/// Prices relative to that: of levels 2 and 3, and of level 5.
const COARSE: [f32; 2] = [26.0, 8.0];
const FINE: f32 = 0.28;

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
    let trades: Vec<_> =
        (0..count).map(|c| Trade::new(frame, coefficients, c, train_size, isa)).collect();
    let bytes: f32 = trades.iter().map(Trade::bytes).sum();
    if bytes < MIN_PROGRESSIVE_BYTES {
        return out.push(baseline(count));
    }
    // Error shows less in a busy picture.
    let masking = ((trades[0].activity() + 4.0) / 200.0).sqrt();
    let price = PRICE * masking / (train_size as f32).powi(2);

    let spared = |shift: &u8| {
        trades.iter().zip(&frame.components).all(|(trade, component)| {
            trade.spares_dc(*shift, price)
                && u32::from(component.quantiser[0]) << shift <= MAX_DC_STEP
        })
    };
    let dc_shift = (1..=5).rfind(spared).unwrap_or(0);
    out.push(Step { level: 0, spec: ScanSpec::new(0..count, (0, 0), (0, dc_shift)) });
    for al in (0..dc_shift).rev() {
        out.push(Step { level: LEVELS - 1, spec: ScanSpec::new(0..count, (0, 0), (al + 1, al)) });
    }

    let mut sent = Progression::default();
    for (c, trade) in trades.iter().enumerate() {
        sent.0[c][0] = Some(0);
        let mut send = |level: usize, first: usize, last: usize, shift: usize| {
            sent.send(c, (first as u8, last as u8), shift as u8, |spec| {
                out.push(Step { level, spec })
            });
        };
        plan_bands(trade, price, bytes >= MIN_ALL_LEVELS_BYTES, &mut send);
    }
    finish(&mut sent, count, LEVELS - 1, out);
    out.sort_by_key(|step| step.level);
}

/// Calls `send(level, first, last, shift)` for one component's AC bands below the last level.
fn plan_bands(
    trade: &Trade,
    price: f32,
    all_levels: bool,
    send: &mut impl FnMut(usize, usize, usize, usize),
) {
    let (mut reach, mut held) = (0, 0);
    if let Some(whole) = trade.best_band(1..=63, 0..SHIFTS, price).filter(|_| all_levels) {
        for (level, factor) in (1..).zip(COARSE) {
            let shifts = whole.shift..whole.shift + 1;
            if let Some(band) = trade.best_band(reach + 1..=whole.last, shifts, factor * price) {
                held = trade.best_shift(reach + 1..=band.last, price);
                send(level, reach + 1, band.last, held);
                reach = band.last;
            }
        }
    }
    if let Some(band) = trade.best_band(reach + 1..=63, 0..SHIFTS, price) {
        send(STANDARD - 1, reach + 1, band.last, band.shift);
        (reach, held) = (band.last, band.shift);
    }
    let shifts = held.saturating_sub(1)..SHIFTS;
    if let Some(band) = trade.best_band(1..=63, shifts, FINE * price).filter(|_| all_levels) {
        send(STANDARD, 1, band.last.max(reach), band.shift);
    }
}

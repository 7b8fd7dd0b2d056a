//! Normally distributed noise that depends only on a seed and each value's index.
//!
//! It comes from the Box-Muller transform. The logarithm and the sine are short series, good to
//! about 1e-5. They vectorise, and give the same bits on every machine, which the system's own
//! functions would not.

use std::f32::consts::{LN_2, PI};

/// Fills `values` with the standard normal values at indices `step` apart from `first`.
///
/// Each stage has its own loop, since one long chain of steps would leave the processor waiting.
#[inline(always)]
pub(super) fn normals<const N: usize>(seed: u64, first: u32, step: u32, values: &mut [f32; N]) {
    let (mut radii, mut angles, mut index) = ([0; N], [0; N], first);
    for i in 0..N {
        let mixed = scramble(index ^ seed as u32).wrapping_add((seed >> 32) as u32);
        (radii[i], angles[i]) = (mixed, mixed ^ index ^ 0x9E37_79B9);
        index = index.wrapping_add(step);
    }
    for i in 0..N {
        (radii[i], angles[i]) = (scramble(radii[i]), scramble(angles[i]));
    }
    for i in 0..N {
        values[i] = log_of_uniform(radii[i]);
    }
    for i in 0..N {
        values[i] = (2.0 * values[i].abs()).sqrt() * sine_of_uniform(angles[i]);
    }
}

/// Scrambles 32 bits, one to one, with the constants of MurmurHash3's last step.
#[inline(always)]
fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
    bits ^ bits >> 16
}

/// The logarithm of a number in (0, 1], which is a power of two times a mantissa from 1 to 2.
#[inline(always)]
fn log_of_uniform(random: u32) -> f32 {
    let bits = (((random >> 8) as i32 + 1) as f32 / (1 << 24) as f32).to_bits();
    let mantissa = f32::from_bits(bits & 0x7F_FFFF | 1f32.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    ((bits >> 23) as i32 - 127) as f32 * LN_2 + ratio * series
}

/// The sine of an angle within a quarter turn of zero.
#[inline(always)]
fn sine_of_uniform(random: u32) -> f32 {
    let angle = random as i32 as f32 * (PI / (1u64 << 32) as f32);
    let square = angle * angle;
    let tail = 1.0 / 120.0 - square * (1.0 / 5040.0 - square * (1.0 / 362_880.0));
    angle * (1.0 - square * (1.0 / 6.0 - square * tail))
}

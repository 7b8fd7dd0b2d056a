//! Random numbers whose values never change between releases or platforms.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

/// A SplitMix64 stream. The loader keys it by seed, epoch, sample and view.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Random(pub u64);

impl Random {
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let rounds = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
        rounds.iter().fold(self.0, |x, &(shift, factor)| (x ^ (x >> shift)).wrapping_mul(factor))
    }

    /// An independent stream, which is the same whenever `word` is.
    pub fn fork(mut self, word: u64) -> Self {
        Self(Self(self.next_u64() ^ word).next_u64())
    }

    pub fn happens(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }

    pub fn within(&mut self, range: &RangeInclusive<f64>) -> f64 {
        self.between(*range.start(), *range.end())
    }

    /// `value` or its negative, equally often.
    pub fn signed(&mut self, value: f64) -> f64 {
        if self.happens(0.5) { -value } else { value }
    }

    pub fn index(&mut self, len: usize) -> usize {
        ((u128::from(self.next_u64()) * len as u128) >> 64) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// A standard normal value, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.between(0.0, 1.0))).sqrt();
        radius * libm::cos(self.between(0.0, TAU))
    }
}

/// The draws that a crop is made from. Tests implement it to replay torchvision's own.
pub(crate) trait Uniform {
    /// Uniform in `low..high`.
    fn between(&mut self, low: f64, high: f64) -> f64;

    /// Uniform in `0..=max`.
    fn up_to(&mut self, max: u32) -> u32;

    /// A value whose logarithm is uniform.
    fn log_uniform(&mut self, range: &RangeInclusive<f64>) -> f64 {
        // libm gives the same bits on every platform; the system's `exp` and `ln` need not.
        libm::exp(self.between(libm::log(*range.start()), libm::log(*range.end())))
    }
}

impl Uniform for Random {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.next_u64() >> 11) as f64 / (1u64 << 53) as f64)
    }

    fn up_to(&mut self, max: u32) -> u32 {
        ((u128::from(self.next_u64()) * (u128::from(max) + 1)) >> 64) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_with_the_published_splitmix64_value() {
        assert_eq!(Random(1_234_567).next_u64(), 6457827717110365317);
    }
}

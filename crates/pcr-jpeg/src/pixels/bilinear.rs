//! Both passes of a resize that has at most four taps, none of them negative.
//!
//! That covers nearly every bilinear training crop, since the IDCT does any shrinking past a half.
//! It gives the bytes of [`Resample`] with half the arithmetic, and needs no transposition.
//!
//! Each weight is split as `128 * coarse + fine`, so that bytes multiply bytes and both sums fit
//! in 16 bits.

use std::ops::Range;

use pcr_simd::{Kernel, MAX_BYTES, Simd};

use super::Plane;
use super::resample::Resample;
use super::taps::{GROUP, Taps, WEIGHT_BITS};

/// Rows that pass from the vertical pass to the horizontal one while they are in the cache.
const STRIP: usize = 2 * GROUP;
/// Their stride. A constant one saves most bounds checks, and an odd count of cache lines spreads
/// a column over the cache's sets.
const STRIDE: usize = 33 * 64;
/// The most columns that the kernel takes. Its loads start before them and end after them.
pub(super) const MAX_COLUMNS: usize = STRIDE - 2 * MAX_BYTES;

/// The weights of [`GROUP`] outputs.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Group {
    /// For taps 0 and 1, then taps 2 and 3: the two negated coarse parts, and the two fine parts.
    factors: [[[i16; GROUP]; 2]; 2],
    /// For each eight outputs, the first sample that they read.
    starts: [u32; 2],
    /// Where each output's first two samples are, counted from there.
    picks: [u16; GROUP],
}

/// Fills `groups`, or leaves it empty if the taps do not suit this kernel.
#[inline(always)]
pub(super) fn split(taps: &Taps, groups: &mut Vec<Group>) {
    groups.clear();
    if taps.count > 4 {
        return;
    }
    let mut suits = true;
    for (pairs, firsts) in taps.pairs.chunks(taps.count.div_ceil(2)).zip(taps.firsts.chunks(GROUP))
    {
        let (mut group, pairs) =
            (Group::default(), [pairs[0], *pairs.get(1).unwrap_or(&[0; GROUP])]);
        for i in 0..GROUP {
            let (first, second) = (pairs[0][i], pairs[1][i]);
            let [a, b, c, d] =
                [first & 0xFFFF, first >> 16 & 0xFFFF, second & 0xFFFF, second >> 16 & 0xFFFF];
            // A negative weight counts as a huge one here.
            suits &= a + b + c + d == 1 << WEIGHT_BITS;
            // The fine parts add up to zero, and those of a pair to at most 128 in magnitude.
            let middle = nearest(a + b, 0);
            let (early, late) =
                (nearest(a, (middle + 1) >> 1), nearest(a + b + c, (middle + 1) >> 1));
            let fine = [early, middle - early, late - middle, -late];
            let bytes = |low: i32, high: i32| (low & 0xFF | high << 8) as i16;
            group.factors[0][0][i] = bytes((fine[0] - a) >> 7, (fine[1] - b) >> 7);
            group.factors[0][1][i] = bytes(fine[0], fine[1]);
            group.factors[1][0][i] = bytes((fine[2] - c) >> 7, (fine[3] - d) >> 7);
            group.factors[1][1][i] = bytes(fine[2], fine[3]);
        }
        let mut padded = [firsts[firsts.len() - 1]; GROUP];
        padded[..firsts.len()].copy_from_slice(firsts);
        for half in 0..2 {
            // Outputs go one way or the other, so the lowest sample is at an end.
            group.starts[half] = padded[8 * half].min(padded[8 * half + 7]);
            for i in 8 * half..8 * half + 8 {
                let place = padded[i].wrapping_sub(group.starts[half]);
                suits &= place < 15;
                group.picks[i] = (place as u16).wrapping_mul(0x101).wrapping_add(0x100);
            }
        }
        groups.push(group);
    }
    if !suits {
        groups.clear();
    }
}

/// The number nearest to `centre` that differs from `value` by a multiple of 128.
#[inline(always)]
fn nearest(value: i32, centre: i32) -> i32 {
    ((value - centre + 64) & 127) - 64 + centre
}

pub(super) struct Bilinear<'a> {
    pub from: &'a Plane,
    pub columns: Range<usize>,
    /// Across, then down.
    pub taps: &'a [Taps; 2],
    pub groups: &'a [Vec<Group>; 2],
    pub halfway: &'a mut Plane,
    pub to: &'a mut Plane,
}

impl Kernel for Bilinear<'_> {
    type Output = ();

    fn plain(self) {
        let Self { from, columns, taps: [across, down], halfway, to, .. } = self;
        Resample { from, columns, taps: down, transpose: true, to: halfway }.plain();
        let columns = 0..halfway.size[0];
        Resample { from: halfway, columns, taps: across, transpose: true, to }.plain();
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let Self { from, columns, taps: [across, down], groups, halfway, to } = self;
        // Starting at a whole vector keeps the first pass's loads aligned.
        let columns = columns.start - (columns.start - from.origin[0]) % S::BYTES..columns.end;
        halfway.reshape([columns.start, 0], [STRIDE, STRIP]);
        to.reshape([0, 0], [across.firsts.len(), down.firsts.len()]);
        let strip = &mut halfway.samples[..STRIP * STRIDE];
        for (index, firsts) in down.firsts.chunks(STRIP).enumerate() {
            for (part, firsts) in firsts.chunks(GROUP).enumerate() {
                let group = &groups[1][index * (STRIP / GROUP) + part];
                let strip = &mut strip[part * GROUP * STRIDE..][..GROUP * STRIDE];
                if down.count <= 2 {
                    vertical::<S, 1>(s, from, &columns, (firsts, down.count), group, strip);
                } else {
                    vertical::<S, 2>(s, from, &columns, (firsts, down.count), group, strip);
                }
            }
            let out = &mut to.samples[index * STRIP * to.stride..];
            if across.count <= 2 {
                horizontal::<S, 1>(s, strip, columns.start, &groups[0], out, to.stride);
            } else {
                horizontal::<S, 2>(s, strip, columns.start, &groups[0], out, to.stride);
            }
        }
    }
}

/// Rounded weighted sums, from pairs of neighbouring samples and their factors.
#[inline(always)]
fn weigh<S: Simd, const PAIRS: usize>(
    s: S,
    samples: [S::V; PAIRS],
    factors: &[[S::V; 2]; PAIRS],
) -> S::V {
    let (mut coarse, mut fine) =
        (s.dot8(samples[0], factors[0][0]), s.dot8(samples[0], factors[0][1]));
    for pair in 1..PAIRS {
        coarse = s.add16(coarse, s.dot8(samples[pair], factors[pair][0]));
        fine = s.add16(fine, s.dot8(samples[pair], factors[pair][1]));
    }
    s.mul_round16(s.sub16(s.sar16(fine, 7), coarse), s.splat16(1 << (15 + 7 - WEIGHT_BITS)))
}

#[inline(always)]
fn vertical<S: Simd, const PAIRS: usize>(
    s: S,
    from: &Plane,
    columns: &Range<usize>,
    (firsts, count): (&[u32], usize),
    group: &Group,
    strip: &mut [u8],
) {
    let (width, zero) = (columns.len().next_multiple_of(S::BYTES), s.splat32(0));
    let source = from.at(columns.start, from.origin[1]);
    for i in 0..firsts.len().min(GROUP) {
        let (mut rows, mut factors) = ([[&source[..0]; 2]; PAIRS], [[zero; 2]; PAIRS]);
        for tap in 0..2 * PAIRS {
            // A tap past the last has no weight, and its row may not exist.
            let row = firsts[i] as usize - from.origin[1] + tap.min(count - 1);
            rows[tap / 2][tap % 2] = &source[row * from.stride..][..width];
            factors[tap / 2][tap % 2] = s.splat16(group.factors[tap / 2][tap % 2][i]);
        }
        let out = &mut strip[i * STRIDE..][..width];
        for vector in 0..width / S::BYTES {
            let (at, mut low, mut high) =
                (vector * S::BYTES..(vector + 1) * S::BYTES, [zero; PAIRS], [zero; PAIRS]);
            for pair in 0..PAIRS {
                let (upper, lower) =
                    (s.load(&rows[pair][0][at.clone()]), s.load(&rows[pair][1][at.clone()]));
                (low[pair], high[pair]) = (s.zip_low8(upper, lower), s.zip_high8(upper, lower));
            }
            s.store(&mut out[at], s.pack_u8(weigh(s, low, &factors), weigh(s, high, &factors)));
        }
    }
}

/// Each 16-byte group of a vector takes one row, so that all have the same weights.
#[inline(always)]
fn horizontal<S: Simd, const PAIRS: usize>(
    s: S,
    strip: &[u8],
    origin: usize,
    groups: &[Group],
    out: &mut [u8],
    stride: usize,
) {
    let zero = s.splat32(0);
    for (index, group) in groups.iter().enumerate() {
        let (mut rows, mut picks, mut factors) = ([strip; 2], [zero; 2], [[[zero; 2]; PAIRS]; 2]);
        for half in 0..2 {
            rows[half] =
                &strip[group.starts[half] as usize - origin..][..(STRIP - 1) * STRIDE + 18];
            picks[half] = s.repeat(&group.picks[8 * half..]);
            for part in 0..2 * PAIRS {
                factors[half][part / 2][part % 2] =
                    s.repeat(&group.factors[part / 2][part % 2][8 * half..]);
            }
        }
        for step in 0..STRIP / S::GROUPS {
            let y = step * S::GROUPS;
            let mut sums = [zero; 2];
            for half in 0..2 {
                let mut samples = [zero; PAIRS];
                for pair in 0..PAIRS {
                    let bytes = s.load_groups(&rows[half][y * STRIDE + 2 * pair..], STRIDE);
                    samples[pair] = s.shuffle8(bytes, picks[half]);
                }
                sums[half] = weigh(s, samples, &factors[half]);
            }
            s.store_groups(
                &mut out[y * stride + index * GROUP..],
                stride,
                s.pack_u8(sums[0], sums[1]),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Isa;

    /// Output `i` weighs four samples from `i` on, by the gaps between its three cuts.
    fn taps(cuts: &[[i32; 3]; GROUP]) -> Taps {
        let mut taps = Taps::default();
        (taps.count, taps.firsts) = (4, (0..GROUP as u32).collect());
        let sorted = cuts.map(|mut cuts| {
            cuts.sort();
            cuts
        });
        taps.pairs.push(sorted.map(|[a, b, _]| a | (b - a) << 16));
        taps.pairs.push(sorted.map(|[_, b, c]| (c - b) | ((1 << WEIGHT_BITS) - c) << 16));
        taps
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// Black and white samples take the sums to the ends of their range.
        #[test]
        fn no_weights_overflow(
            cuts in prop::array::uniform16(prop::array::uniform3(prop_oneof![
                0..=16384, Just(0), Just(16384), (0..128, 62..66).prop_map(|(high, low)| 128 * high + low),
            ])),
            rows in any::<[u32; GROUP + 3]>(),
        ) {
            let (taps, mut groups) = ([taps(&cuts), taps(&cuts)], [Vec::new(), Vec::new()]);
            groups.iter_mut().for_each(|groups| split(&taps[0], groups));
            prop_assert_eq!(groups[0].len(), 1);
            let mut from = Plane::default();
            from.reshape([0, 0], [GROUP + 3; 2]);
            for (bits, row) in rows.iter().zip(from.samples.chunks_mut(from.stride)) {
                (0..32).for_each(|x| row[x] = 255 * (bits >> x & 1) as u8);
            }
            let resized = |isa: Isa| {
                let (halfway, mut to) = (&mut Plane::default(), Plane::default());
                let (from, columns, taps, groups) = (&from, 0..GROUP + 3, &taps, &groups);
                isa.run(Bilinear { from, columns, taps, groups, halfway, to: &mut to });
                (0..GROUP).flat_map(|y| to.at(0, y)[..GROUP].to_vec()).collect::<Vec<_>>()
            };
            for isa in Isa::available() {
                prop_assert_eq!(resized(isa), resized(Isa::Portable), "{}", isa);
            }
        }
    }
}

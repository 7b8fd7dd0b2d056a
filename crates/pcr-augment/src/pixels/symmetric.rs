//! One pass of a symmetric filter over a padded plane of 16-bit values.

use pcr_simd::{Kernel, MAX_BYTES, Simd};

/// A pass writes a multiple of this many values.
pub(super) const LANES: usize = MAX_BYTES / 2;
pub(super) const BOX_BITS: i32 = 24;

#[derive(Debug, Clone, Copy)]
pub(super) enum Filter<'a> {
    /// The weights at distances from 1, in 32768ths. They apply to differences from the centre
    /// pixel, so flat areas stay exactly flat.
    Weights(&'a [i16]),
    /// The pixels up to `whole` away weigh `inner` each, and the next two `outer`, in units of
    /// 2 to the power of `-BOX_BITS`.
    Box { whole: usize, inner: i32, outer: i32 },
}

impl Filter<'_> {
    pub fn reach(self) -> usize {
        match self {
            Self::Weights(weights) => weights.len(),
            Self::Box { whole, .. } => whole + 1,
        }
    }
}

/// Filters `from[start..]`, whose neighbours are `step` apart, into `to`. The gaps between rows
/// are filtered too, so the arithmetic must wrap.
pub(super) struct Pass<'a> {
    pub filter: Filter<'a>,
    pub from: &'a [i16],
    pub start: usize,
    pub step: usize,
    pub to: &'a mut [i16],
}

impl Kernel for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let Self { filter, from, start, step, to } = self;
        for (at, to) in (start..).step_by(LANES).zip(to.as_chunks_mut::<LANES>().0) {
            let differences = |distance: usize| -> [i16; LANES] {
                let [before, centre, after] =
                    [at - distance * step, at, at + distance * step].map(|at| &from[at..][..LANES]);
                std::array::from_fn(|i| {
                    before[i].wrapping_add(after[i]).wrapping_sub(centre[i].wrapping_mul(2))
                })
            };
            to.copy_from_slice(&from[at..][..LANES]);
            match filter {
                Filter::Weights(weights) => {
                    for (distance, &weight) in (1..).zip(weights) {
                        for (to, difference) in to.iter_mut().zip(differences(distance)) {
                            let product = i32::from(difference) * i32::from(weight);
                            *to = to.wrapping_add(((product + (1 << 14)) >> 15) as i16);
                        }
                    }
                }
                Filter::Box { whole, inner, outer } => {
                    let mut sums = [1u32 << (BOX_BITS - 1); LANES];
                    for tap in 0..2 * whole + 3 {
                        let weight = if tap % (2 * whole + 2) == 0 { outer } else { inner } as u32;
                        let row = &from[at + tap * step - (whole + 1) * step..][..LANES];
                        for (sum, &value) in sums.iter_mut().zip(row) {
                            *sum = sum.wrapping_add(weight.wrapping_mul(value as u32));
                        }
                    }
                    *to = sums.map(|sum| (sum >> BOX_BITS) as i16);
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        // A known count unrolls the loop over taps.
        match self.filter {
            Filter::Box { whole: 1, inner, outer } => self.sum(s, 1, [inner, outer]),
            Filter::Box { whole, inner, outer } => self.sum(s, whole, [inner, outer]),
            Filter::Weights(weights) => self.weigh(s, weights),
        }
    }
}

impl Pass<'_> {
    /// Goes over a few taps at a time, so that their rows are checked once and their weights stay
    /// in registers.
    #[inline(always)]
    fn weigh<S: Simd>(mut self, s: S, weights: &[i16]) {
        let mut done = match *weights {
            [] => self.add_taps::<S, 0, true>(s, 0, []),
            [a] => self.add_taps::<S, 1, true>(s, 0, [a]),
            [a, b] => self.add_taps::<S, 2, true>(s, 0, [a, b]),
            [a, b, c] | [a, b, c, _, _] => self.add_taps::<S, 3, true>(s, 0, [a, b, c]),
            [a, b, c, d, ..] => self.add_taps::<S, 4, true>(s, 0, [a, b, c, d]),
        };
        loop {
            done = match weights[done..] {
                [] => return,
                [a] => self.add_taps::<S, 1, false>(s, done, [a]),
                [a, b] => self.add_taps::<S, 2, false>(s, done, [a, b]),
                [a, b, c] => self.add_taps::<S, 3, false>(s, done, [a, b, c]),
                [a, b, c, d, ..] => self.add_taps::<S, 4, false>(s, done, [a, b, c, d]),
            };
        }
    }

    /// Adds the taps that follow the first `done`, and gives the number now done.
    #[inline(always)]
    fn add_taps<S: Simd, const N: usize, const FIRST: bool>(
        &mut self,
        s: S,
        done: usize,
        weights: [i16; N],
    ) -> usize {
        let (centres, lanes) = (self.shifted(0), S::BYTES / 2);
        let mut rows = [[centres; 2]; N];
        for tap in 0..N {
            let distance = (done + tap + 1) as isize;
            rows[tap] = [self.shifted(-distance), self.shifted(distance)];
        }
        for at in 0..centres.len() / lanes {
            let span = at * lanes..(at + 1) * lanes;
            let centre = s.load(&centres[span.clone()]);
            let mut sum = if FIRST { centre } else { s.load(&self.to[span.clone()]) };
            for tap in 0..N {
                let [before, after] = rows[tap];
                let pair = s.add16(s.load(&before[span.clone()]), s.load(&after[span.clone()]));
                let difference = s.sub16(pair, s.add16(centre, centre));
                sum = s.add16(sum, s.mul_round16(difference, s.splat16(weights[tap])));
            }
            s.store(&mut self.to[span], sum);
        }
        done + N
    }

    #[inline(always)]
    fn sum<S: Simd>(self, s: S, whole: usize, [inner, outer]: [i32; 2]) {
        /// The weights are multiplied in two parts of this many bits.
        const PART: i32 = BOX_BITS / 2;
        let high = s.splat_pair((inner >> PART) as i16, (outer >> PART) as i16);
        let low = s.splat_pair((inner % (1 << PART)) as i16, (outer % (1 << PART)) as i16);
        let (lanes, reach) = (S::BYTES / 2, whole as isize + 1);
        let (centres, before, after) = (self.shifted(0), self.shifted(-1), self.shifted(1));
        let (far_before, far_after) = (self.shifted(-reach), self.shifted(reach));
        for at in 0..centres.len() / lanes {
            let span = at * lanes..(at + 1) * lanes;
            let mut near = s.load(&centres[span.clone()]);
            if whole > 0 {
                let pair = s.add16(s.load(&before[span.clone()]), s.load(&after[span.clone()]));
                near = s.add16(near, pair);
            }
            for distance in 2..whole + 1 {
                let (at, away) = (self.start + span.start, distance * self.step);
                let pair =
                    s.add16(s.load(&self.from[at - away..]), s.load(&self.from[at + away..]));
                near = s.add16(near, pair);
            }
            let far = s.add16(s.load(&far_before[span.clone()]), s.load(&far_after[span.clone()]));
            let mut halves = [s.zip_low16(near, far), s.zip_high16(near, far)];
            for half in &mut halves {
                let carried = s.shr32(s.dot16(*half, low), PART);
                let sum =
                    s.add32(s.add32(s.dot16(*half, high), carried), s.splat32(1 << (PART - 1)));
                *half = s.shr32(sum, PART);
            }
            s.store(&mut self.to[span], s.pack_i16(halves[0], halves[1]));
        }
    }
}

impl<'a> Pass<'a> {
    /// Each output's neighbour at this distance.
    #[inline(always)]
    fn shifted(&self, distance: isize) -> &'a [i16] {
        &self.from[self.start.wrapping_add_signed(distance * self.step as isize)..][..self.to.len()]
    }
}

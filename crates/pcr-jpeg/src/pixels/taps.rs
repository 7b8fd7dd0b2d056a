//! Filter weights along one axis, from a plane's samples straight to output pixels.
//!
//! The weights are Pillow's. For a subsampled plane they include libjpeg's upsampling, so that
//! the plane is never brought to full size.

use std::ops::Range;

use crate::Filter;
use crate::view::Axis;

/// Weights of one output add up to `1 << WEIGHT_BITS`.
pub(super) const WEIGHT_BITS: i32 = 14;

/// How a plane's samples spread over the image's pixels along one axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Upsampling {
    /// Each is repeated this many times. Once is full resolution.
    Repeat(usize),
    /// Each stands for two pixels, with linear interpolation.
    Triangle,
    /// Each is the low-passed middle of this many pixels, as a reduced IDCT gives.
    Reduced(usize),
}

/// Where one axis of a view falls on a plane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Placement {
    pub axis: Axis,
    pub upsampling: Upsampling,
    /// Samples in the whole plane.
    pub samples: usize,
}

/// The same in numbers, in pixels from the start of the first sample in `usable`.
struct Geometry {
    usable: Range<usize>,
    taps: usize,
    step: f32,
    crop: Range<f32>,
    scale: f32,
    first_centre: f32,
    reach: f32,
}

impl Placement {
    #[inline(always)]
    fn geometry(&self) -> Geometry {
        let Axis { crop, resized, window, filter, .. } = &self.axis;
        let (step, margin, extent) = match self.upsampling {
            Upsampling::Repeat(step) => (step, 0, (step - 1) as f32 / 2.0),
            Upsampling::Triangle => (2, 1, 1.5),
            Upsampling::Reduced(step) => (step, 0, 0.0),
        };
        let usable = crop.start.saturating_sub(margin) / step
            ..(crop.end + margin).div_ceil(step).min(self.samples);
        let scale = crop.len() as f64 / *resized as f64;
        let radius = if *filter == Filter::Bilinear { 1.0 } else { 2.0 };
        let reach = radius * (scale as f32).max(1.0) + extent;
        let start = crop.start - usable.start * step;
        Geometry {
            taps: ((2.0 * reach / step as f32).ceil() as usize).clamp(1, usable.len()),
            usable,
            step: step as f32,
            crop: start as f32..(start + crop.len()) as f32,
            scale: scale as f32,
            first_centre: (start as f64 + (window.start as f64 + 0.5) * scale) as f32,
            reach,
        }
    }

    /// The samples that the output depends on.
    pub fn span(&self) -> Range<usize> {
        if self.axis.filter == Filter::Nearest {
            let widen = |(start, end): (usize, usize), at: usize| (start.min(at), end.max(at + 1));
            let (start, end) = self.axis.nearest().fold((usize::MAX, 0), widen);
            return start..end;
        }
        let geometry = self.geometry();
        let first = |output: usize| {
            geometry.usable.start + geometry.first(geometry.centre(output as f32)) as usize
        };
        first(0)..first(self.axis.window.len() - 1) + geometry.taps
    }
}

impl Geometry {
    #[inline(always)]
    fn centre(&self, output: f32) -> f32 {
        self.first_centre + output * self.scale
    }

    /// The first tap of an output, counted from the start of `usable`.
    #[inline(always)]
    fn first(&self, centre: f32) -> f32 {
        let first = ((centre - self.reach) / self.step + 0.5).floor();
        min(max(first, 0.0), (self.usable.len() - self.taps) as f32)
    }
}

/// Every output has the same number of taps, so that the loops over them are predictable.
#[derive(Debug, Default)]
pub(super) struct Taps {
    placement: Option<Placement>,
    pub count: usize,
    /// Each output's first sample.
    pub firsts: Vec<u32>,
    /// For each group of [`GROUP`] outputs and each pair of taps, the outputs' two weights.
    pub pairs: Vec<[i32; GROUP]>,
    raw: Vec<[f32; GROUP]>,
}

pub(super) const GROUP: usize = 16;

impl Taps {
    pub fn is_placed(&self, placement: &Placement) -> bool {
        self.placement.as_ref() == Some(placement)
    }

    /// Works on a group of outputs at a time, which the compiler turns into vectors.
    #[inline(always)]
    pub fn place(&mut self, placement: &Placement) {
        self.placement = Some(placement.clone());
        self.firsts.clear();
        self.pairs.clear();
        if placement.axis.filter == Filter::Nearest {
            return self.place_nearest(&placement.axis);
        }
        let (geometry, outputs) = (placement.geometry(), placement.axis.window.len());
        self.count = geometry.taps;
        for group in (0..outputs).step_by(GROUP) {
            let (mut centres, mut firsts, mut indices) = ([0.0; GROUP], [0.0; GROUP], [0; GROUP]);
            let last = (outputs - 1) as f32;
            let (origin, direction) =
                if placement.axis.reversed { (last, -1.0) } else { (0.0, 1.0) };
            for i in 0..GROUP {
                centres[i] =
                    geometry.centre(origin + direction * min(group as f32 + i as f32, last));
                firsts[i] = geometry.first(centres[i]);
                indices[i] = geometry.usable.start as u32 + round(firsts[i]) as u32;
            }
            self.firsts.extend(&indices[..GROUP.min(outputs - group)]);

            self.raw.clear();
            self.raw.resize(self.count.next_multiple_of(2), [0.0; GROUP]);
            let mut totals = [0.0; GROUP];
            for (tap, weights) in self.raw[..self.count].iter_mut().enumerate() {
                let mut starts = [0.0; GROUP];
                for i in 0..GROUP {
                    starts[i] = (firsts[i] + tap as f32) * geometry.step;
                }
                *weights = weigh(placement, &geometry, &starts, &centres);
                for i in 0..GROUP {
                    totals[i] += weights[i];
                }
            }
            self.quantise(&totals);
        }
    }

    /// One tap for each output, on a plane at full resolution.
    fn place_nearest(&mut self, axis: &Axis) {
        self.count = 1;
        self.firsts.extend(axis.nearest().map(|at| at as u32));
        if axis.reversed != axis.backwards {
            self.firsts.reverse();
        }
        self.pairs.resize(self.firsts.len().div_ceil(GROUP), [1 << WEIGHT_BITS; GROUP]);
    }

    /// Rounds running sums and not single weights, so that they add up exactly.
    #[inline(always)]
    fn quantise(&mut self, totals: &[f32; GROUP]) {
        let (mut sums, mut given, mut units) = ([0.0; GROUP], [0; GROUP], [0.0; GROUP]);
        for i in 0..GROUP {
            units[i] = (1 << WEIGHT_BITS) as f32 / totals[i];
        }
        for [first, second] in self.raw.as_chunks().0 {
            let mut pair = [0; GROUP];
            for i in 0..GROUP {
                let middle = round((sums[i] + first[i]) * units[i]);
                sums[i] = sums[i] + first[i] + second[i];
                let end = round(sums[i] * units[i]);
                pair[i] = end.wrapping_sub(middle) << 16 | middle.wrapping_sub(given[i]) & 0xFFFF;
                given[i] = end;
            }
            self.pairs.push(pair);
        }
    }
}

/// The weight of the samples that begin at `starts`, for the outputs at `centres`.
#[inline(always)]
fn weigh(
    placement: &Placement,
    geometry: &Geometry,
    starts: &[f32; GROUP],
    centres: &[f32; GROUP],
) -> [f32; GROUP] {
    let (parts, width) = match placement.upsampling {
        Upsampling::Repeat(step) => (step, 1.0),
        Upsampling::Triangle => (4, 1.0),
        Upsampling::Reduced(step) => (1, step as f32),
    };
    let sharpness = 1.0 / geometry.scale.max(1.0);
    let mut weights = [0.0; GROUP];
    for part in 0..parts {
        let (offset, share) = match placement.upsampling {
            Upsampling::Triangle => (part as f32 - 1.0, [1.0, 3.0, 3.0, 1.0][part]),
            _ => (part as f32, 1.0),
        };
        let (mut inside, mut distance) = ([0.0; GROUP], [0.0; GROUP]);
        for i in 0..GROUP {
            let start = starts[i] + offset;
            inside[i] = share
                * max(min(start + width, geometry.crop.end) - max(start, geometry.crop.start), 0.0);
            distance[i] = (start + 0.5 * width - centres[i]).abs() * sharpness;
        }
        if placement.axis.filter == Filter::Bilinear {
            for i in 0..GROUP {
                weights[i] += inside[i] * max(1.0 - distance[i], 0.0);
            }
        } else {
            for i in 0..GROUP {
                weights[i] += inside[i] * catmull_rom(min(distance[i], 2.0));
            }
        }
    }
    weights
}

#[inline(always)]
fn catmull_rom(x: f32) -> f32 {
    if x < 1.0 { (1.5 * x - 2.5) * x * x + 1.0 } else { ((-0.5 * x + 2.5) * x - 4.0) * x + 2.0 }
}

// These three are one instruction each, where the standard library's must mind NaN and overflow.

#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn round(x: f32) -> i32 {
    const MAGIC: f32 = (3 << 22) as f32;
    (x + MAGIC).to_bits().wrapping_sub(MAGIC.to_bits()) as i32
}

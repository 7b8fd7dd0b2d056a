//! The steps by which one view is made from one frame, and the samples that they read.

use std::ops::Range;

use super::Plane;
use super::colour::gamut_excess;
use super::taps::{Placement, Upsampling};
use super::upsample::{interpolates, source_span};
use crate::syntax::{ColourSpace, Frame};
use crate::view::Axis;
use crate::{Filter, Result, View};

pub(crate) struct ViewPlan<'a> {
    pub(super) frame: &'a Frame,
    pub(super) axes: [Axis; 2],
    pub(super) transposes: bool,
    pub(super) luma: bool,
    may_resize_first: bool,
}

impl<'a> ViewPlan<'a> {
    pub fn new(frame: &'a Frame, view: &View) -> Result<Self> {
        let axes = view.axes(frame.size)?;
        let shrinks = axes[0].crop.len() as u64 * axes[1].crop.len() as u64
            > axes[0].resized as u64 * axes[1].resized as u64;
        let whole_ratios = frame.components.iter().all(|component| {
            (0..2).all(|axis| frame.max_sampling[axis].is_multiple_of(component.sampling[axis]))
        });
        let averages = axes[0].filter != Filter::Nearest;
        let may_resize_first = shrinks && averages && whole_ratios && frame.components.len() <= 3;
        Ok(Self { frame, axes, transposes: view.transposes(), luma: view.luma, may_resize_first })
    }

    /// How many of the frame's components the view is made from.
    pub fn components(&self) -> usize {
        let is_luma_alone = self.luma && self.frame.colour == ColourSpace::YCbCr;
        if is_luma_alone { 1 } else { self.frame.components.len() }
    }

    /// The smallest IDCT after which a component's crop is still as large as the output.
    pub fn smallest_idct(&self, c: usize) -> usize {
        let enough = |size: &usize| {
            (0..2).all(|axis| {
                self.axes[axis].crop.len() / self.step(c, axis, *size) >= self.axes[axis].resized
            })
        };
        [1, 2, 4].into_iter().filter(|_| self.may_resize_first).find(enough).unwrap_or(8)
    }

    /// The samples of a component that are read, after an IDCT of that size.
    pub fn spans(&self, c: usize, size: usize) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let to_convert = source_span(self.frame, c, axis, &self.pixel_span(axis));
            if !self.may_resize_first {
                return to_convert;
            }
            let to_resize = self.placement(c, axis, size).span();
            match size {
                8 => to_resize.start.min(to_convert.start)..to_resize.end.max(to_convert.end),
                _ => to_resize,
            }
        })
    }

    /// Whether to resize the planes and then convert their colours. That is the cheaper order,
    /// but colours out of gamut are then averaged before they are clipped.
    #[inline(always)]
    pub(super) fn resizes_first(&self, planes: &[Plane; 4], sizes: [usize; 4]) -> bool {
        /// The mean, over channels and pixels, of what may be clipped.
        const TOLERANCE: f32 = 0.35;
        const PROBES: usize = 256;
        let converts = self.frame.colour == ColourSpace::YCbCr && !self.luma;
        if !self.may_resize_first || !converts || sizes[..3] != [8; 3] {
            return self.may_resize_first;
        }
        let spans = [0, 1].map(|axis| self.pixel_span(axis));
        let mut probes = [[0; PROBES]; 3];
        for c in 0..3 {
            let Plane { samples, stride, origin, .. } = &planes[c];
            let mut places = [[0; PROBES]; 2];
            // A lattice that visits as many rows and columns as it has points.
            for (axis, jump) in [157, 1].into_iter().enumerate() {
                let (start, len) = (spans[axis].start as u32, spans[axis].len() as u32);
                // Multiplying divides exactly here, for steps up to 4 and pixels up to 65535.
                let reciprocal = (1u64 << 20).div_ceil(self.step(c, axis, 8) as u64);
                for probe in 0..PROBES {
                    let pixel = start + len * (probe * jump % PROBES) as u32 / PROBES as u32;
                    places[axis][probe] =
                        ((u64::from(pixel) * reciprocal) >> 20) as u32 - origin[axis] as u32;
                }
            }
            let samples = &**samples;
            for probe in 0..PROBES {
                probes[c][probe] =
                    samples[places[1][probe] as usize * stride + places[0][probe] as usize];
            }
        }
        let mut excess = 0;
        for probe in 0..PROBES {
            excess += gamut_excess([probes[0][probe], probes[1][probe], probes[2][probe]]);
        }
        excess as f32 <= TOLERANCE * (3 * PROBES) as f32
    }

    /// Pixels per sample.
    fn step(&self, c: usize, axis: usize, size: usize) -> usize {
        self.frame.max_sampling[axis] / self.frame.components[c].sampling[axis] * (8 / size)
    }

    pub(super) fn placement(&self, c: usize, axis: usize, size: usize) -> Placement {
        let upsampling = match (size, interpolates(self.frame, c)[axis]) {
            (8, true) => Upsampling::Triangle,
            (8, false) => Upsampling::Repeat(self.step(c, axis, size)),
            _ => Upsampling::Reduced(self.step(c, axis, size)),
        };
        let samples = (self.frame.components[c].samples[axis] * size).div_ceil(8);
        Placement { axis: self.axes[axis].clone(), upsampling, samples }
    }

    pub(super) fn pixel_placement(&self, axis: usize) -> Placement {
        let samples = self.frame.size[axis];
        Placement { axis: self.axes[axis].clone(), upsampling: Upsampling::Repeat(1), samples }
    }

    pub(super) fn pixel_span(&self, axis: usize) -> Range<usize> {
        let span = self.pixel_placement(axis).span();
        span.start & !1..span.end
    }

    pub(super) fn only_crops(&self) -> bool {
        !self.transposes
            && self.axes.iter().all(|axis| axis.crop.len() == axis.resized && !axis.reversed)
    }
}

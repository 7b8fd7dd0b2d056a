//! From a frame's planes to one view's RGB pixels.

use std::ops::Range;

use super::Plane;
use super::colour::{YCbCrToRgb, apply_black};
use super::interleave::Interleave;
use super::resample::Resample;
use super::taps::{Placement, Spread, Taps};
use super::upsample::{interpolates, source_span, upsample};
use crate::syntax::{ColourSpace, Frame};
use crate::view::Axis;
use crate::{Isa, Layout, Result, View};

/// The steps by which one view is made from one frame.
pub(crate) struct Route<'a> {
    frame: &'a Frame,
    axes: [Axis; 2],
    transposes: bool,
    /// Whether planes are resized before their colours are converted. That is cheaper when the
    /// view shrinks them, and differs only where colours are out of gamut.
    resizes_first: bool,
}

impl<'a> Route<'a> {
    pub fn new(frame: &'a Frame, view: &View) -> Result<Self> {
        let axes = view.axes(frame.size)?;
        let shrinks = axes[0].crop.len() as u64 * axes[1].crop.len() as u64
            > axes[0].resized as u64 * axes[1].resized as u64;
        let whole_ratios = frame.components.iter().all(|component| {
            (0..2).all(|axis| frame.max_sampling[axis].is_multiple_of(component.sampling[axis]))
        });
        let resizes_first = shrinks && whole_ratios && frame.components.len() <= 3;
        Ok(Self { frame, axes, transposes: view.transposes(), resizes_first })
    }

    /// The smallest IDCT after which a component's crop is still as large as the output.
    pub fn smallest_idct(&self, c: usize) -> usize {
        let enough = |size: &usize| {
            (0..2).all(|axis| {
                self.axes[axis].crop.len() / self.step(c, axis, *size) >= self.axes[axis].resized
            })
        };
        [1, 2, 4].into_iter().filter(|_| self.resizes_first).find(enough).unwrap_or(8)
    }

    /// The samples of a component that are read, after an IDCT of that size.
    pub fn spans(&self, c: usize, size: usize) -> [Range<usize>; 2] {
        [0, 1].map(|axis| match self.resizes_first {
            true => self.placement(c, axis, size).span(),
            false => source_span(self.frame, c, axis, &self.pixel_span(axis)),
        })
    }

    /// Pixels per sample.
    fn step(&self, c: usize, axis: usize, size: usize) -> usize {
        self.frame.max_sampling[axis] / self.frame.components[c].sampling[axis] * (8 / size)
    }

    fn placement(&self, c: usize, axis: usize, size: usize) -> Placement {
        let spread = match (size, interpolates(self.frame, c)[axis]) {
            (8, true) => Spread::Triangle,
            (8, false) => Spread::Repeat(self.step(c, axis, size)),
            _ => Spread::Reduced(self.step(c, axis, size)),
        };
        let samples = (self.frame.components[c].samples[axis] * size).div_ceil(8);
        Placement { axis: self.axes[axis].clone(), spread, samples }
    }

    fn pixel_placement(&self, axis: usize) -> Placement {
        let samples = self.frame.size[axis];
        Placement { axis: self.axes[axis].clone(), spread: Spread::Repeat(1), samples }
    }

    fn pixel_span(&self, axis: usize) -> Range<usize> {
        let span = self.pixel_placement(axis).span();
        span.start & !1..span.end
    }

    fn only_crops(&self) -> bool {
        !self.transposes
            && self.axes.iter().all(|axis| axis.crop.len() == axis.resized && !axis.reversed)
    }
}

/// Scratch memory for rendering.
#[derive(Debug, Default)]
pub(crate) struct Renderer {
    resizer: Resizer,
    full_size: [Plane; 4],
    resized: [Plane; 4],
    sums: Vec<u16>,
}

#[derive(Debug, Default)]
struct Resizer {
    taps: [Taps; 2],
    halfway: Plane,
}

impl Renderer {
    /// `planes` hold at least the route's spans, after IDCTs of `sizes`.
    pub fn render(
        &mut self,
        route: &Route,
        planes: &[Plane; 4],
        sizes: [usize; 4],
        isa: Isa,
        layout: Layout,
        out: &mut [u8],
    ) {
        let frame = route.frame;
        let channels = frame.components.len().min(3);
        if route.resizes_first {
            for c in 0..channels {
                let placements = [0, 1].map(|axis| route.placement(c, axis, sizes[c]));
                self.resizer.resize(
                    &planes[c],
                    &placements,
                    route.transposes,
                    isa,
                    &mut self.resized[c],
                );
            }
            convert(frame.colour, &mut self.resized, isa);
        } else {
            let spans = [0, 1].map(|axis| route.pixel_span(axis));
            for c in 0..frame.components.len() {
                isa.compile(
                    #[inline(always)]
                    || {
                        upsample(
                            frame,
                            c,
                            &planes[c],
                            &spans,
                            &mut self.sums,
                            &mut self.full_size[c],
                        )
                    },
                );
            }
            convert(frame.colour, &mut self.full_size, isa);
            if route.only_crops() {
                let origin = route.axes.each_ref().map(|axis| axis.crop.start + axis.window.start);
                return deliver(
                    &self.full_size[..channels],
                    origin,
                    route.axes[0].window.len(),
                    isa,
                    layout,
                    out,
                );
            }
            let placements = [0, 1].map(|axis| route.pixel_placement(axis));
            for c in 0..channels {
                self.resizer.resize(
                    &self.full_size[c],
                    &placements,
                    route.transposes,
                    isa,
                    &mut self.resized[c],
                );
            }
        }
        deliver(&self.resized[..channels], [0, 0], self.resized[0].size[0], isa, layout, out);
    }
}

impl Resizer {
    fn resize(
        &mut self,
        from: &Plane,
        placements: &[Placement; 2],
        transposes: bool,
        isa: Isa,
        to: &mut Plane,
    ) {
        for (taps, placement) in self.taps.iter_mut().zip(placements) {
            isa.compile(
                #[inline(always)]
                || taps.place(placement),
            );
        }
        let ([across, down], halfway) = (&self.taps, &mut self.halfway);
        isa.run(Resample {
            from,
            columns: placements[0].span(),
            taps: down,
            transpose: true,
            to: halfway,
        });
        let columns = 0..halfway.size[0];
        isa.run(Resample { from: halfway, columns, taps: across, transpose: !transposes, to });
    }
}

/// Converts planes of one shape to red, green and blue.
fn convert(colour: ColourSpace, planes: &mut [Plane; 4], isa: Isa) {
    let [first, second, third, black] = planes;
    let (stride, [width, height]) = (first.stride, first.size);
    if matches!(colour, ColourSpace::YCbCr | ColourSpace::Ycck) {
        for y in 0..height {
            let row = y * stride..y * stride + width.next_multiple_of(64);
            isa.run(YCbCrToRgb(
                [&mut *first, second, third].map(|plane| &mut plane.samples[row.clone()]),
            ));
        }
    }
    if matches!(colour, ColourSpace::Cmyk | ColourSpace::Ycck) {
        for channel in [first, second, third] {
            let channel = &mut channel.samples[..stride * height];
            isa.compile(
                #[inline(always)]
                || apply_black(channel, &black.samples, colour == ColourSpace::Cmyk),
            );
        }
    }
}

/// Copies rows of `width` pixels from one gray plane or three colour planes until `out` is full.
fn deliver(
    planes: &[Plane],
    [x, y]: [usize; 2],
    width: usize,
    isa: Isa,
    layout: Layout,
    out: &mut [u8],
) {
    let channels = [0, 1, 2].map(|c| planes[c % planes.len()].at(x, y));
    let stride = planes[0].stride;
    match layout {
        Layout::ChannelsLast => isa.run(Interleave { channels, stride, width, out }),
        Layout::ChannelsFirst => {
            for (out, channel) in out.chunks_exact_mut(out.len() / 3).zip(channels) {
                for (out, row) in out.chunks_exact_mut(width).zip(channel.chunks(stride)) {
                    out.copy_from_slice(&row[..width]);
                }
            }
        }
    }
}

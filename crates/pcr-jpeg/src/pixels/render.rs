//! From a frame's planes to one view's pixels.

use super::bilinear::{self, Bilinear};
use super::colour::{YCbCrToRgb, apply_black, luma};
use super::deliver::Deliver;
use super::resample::Resample;
use super::taps::{Placement, Taps};
use super::upsample::upsample;
use super::{Plane, ViewPlan};
use crate::syntax::ColourSpace;
use crate::{Isa, Layout};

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
    /// The same for [`Bilinear`], or empty where it cannot take them.
    groups: [Vec<bilinear::Group>; 2],
    halfway: Plane,
}

impl Renderer {
    /// `planes` hold at least the plan's spans, after IDCTs of `sizes`.
    pub fn render(
        &mut self,
        plan: &ViewPlan,
        planes: &[Plane; 4],
        sizes: [usize; 4],
        isa: Isa,
        layout: Layout,
        out: &mut [u8],
    ) {
        let frame = plan.frame;
        let channels = plan.components().min(3);
        let layout = (!plan.luma).then_some(layout);
        let resizes_first = isa.compile(
            #[inline(always)]
            || plan.resizes_first(planes, sizes),
        );
        if resizes_first {
            for c in 0..channels {
                let placements = [0, 1].map(|axis| plan.placement(c, axis, sizes[c]));
                self.resizer.resize(
                    &planes[c],
                    &placements,
                    plan.transposes,
                    isa,
                    &mut self.resized[c],
                );
            }
            if let (ColourSpace::YCbCr, 3, Some(layout)) = (frame.colour, channels, layout) {
                let Plane { stride, size: [width, _], .. } = self.resized[0];
                let channels = [0, 1, 2].map(|c| &*self.resized[c].samples);
                return isa.run(Deliver { channels, stride, width, converts: true, layout, out });
            }
            convert(plan, &mut self.resized, isa);
        } else {
            let spans = [0, 1].map(|axis| plan.pixel_span(axis));
            for c in 0..plan.components() {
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
            convert(plan, &mut self.full_size, isa);
            if plan.only_crops() {
                let origin = plan.axes.each_ref().map(|axis| axis.crop.start + axis.window.start);
                return deliver(
                    &self.full_size[..channels],
                    origin,
                    plan.axes[0].window.len(),
                    isa,
                    layout,
                    out,
                );
            }
            let placements = [0, 1].map(|axis| plan.pixel_placement(axis));
            for c in 0..channels {
                self.resizer.resize(
                    &self.full_size[c],
                    &placements,
                    plan.transposes,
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
        for ((taps, groups), placement) in
            self.taps.iter_mut().zip(&mut self.groups).zip(placements)
        {
            if !taps.is_placed(placement) {
                isa.compile(
                    #[inline(always)]
                    || {
                        taps.place(placement);
                        bilinear::split(taps, groups);
                    },
                );
            }
        }
        let (columns, Self { taps, groups, halfway }) = (placements[0].span(), self);
        if !transposes
            && groups.iter().all(|groups| !groups.is_empty())
            && columns.len() <= bilinear::MAX_COLUMNS
        {
            return isa.run(Bilinear { from, columns, taps, groups, halfway, to });
        }
        let [across, down] = &*taps;
        isa.run(Resample { from, columns, taps: down, transpose: true, to: halfway });
        let columns = 0..halfway.size[0];
        isa.run(Resample { from: halfway, columns, taps: across, transpose: !transposes, to });
    }
}

/// Converts planes of one shape to red, green and blue.
fn convert(plan: &ViewPlan, planes: &mut [Plane; 4], isa: Isa) {
    if plan.components() == 1 {
        return;
    }
    let colour = plan.frame.colour;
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
/// Without a layout, `out` gets their luma.
fn deliver(
    planes: &[Plane],
    [x, y]: [usize; 2],
    width: usize,
    isa: Isa,
    layout: Option<Layout>,
    out: &mut [u8],
) {
    let channels = [0, 1, 2].map(|c| planes[c % planes.len()].at(x, y));
    let stride = planes[0].stride;
    match layout {
        None if planes.len() == 1 => copy_rows(channels[0], stride, width, out),
        None => {
            for (y, out) in out.chunks_exact_mut(width).enumerate() {
                let [red, green, blue] = channels.map(|plane| &plane[y * stride..][..width]);
                for x in 0..width {
                    out[x] = luma([red[x], green[x], blue[x]]);
                }
            }
        }
        Some(layout) => isa.run(Deliver { channels, stride, width, converts: false, layout, out }),
    }
}

fn copy_rows(from: &[u8], stride: usize, width: usize, out: &mut [u8]) {
    for (out, row) in out.chunks_exact_mut(width).zip(from.chunks(stride)) {
        out.copy_from_slice(&row[..width]);
    }
}

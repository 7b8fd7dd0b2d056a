//! Affine warps: rotation, shear, scaling and translation.
//!
//! Each row of the result is a line through the source. The part of it inside the image is
//! sampled, and the rest is filled. Where that line is a row or column of the source, as in the
//! shears and translations of the policies, whole rows are shifted, which is much faster.

mod fade;
pub(crate) mod line;
mod sample;
mod scale;
mod ties;

use pcr_simd::Isa;

use crate::affine::Affine;
use crate::op::{Convention, Interpolation};
use crate::pixels::image::Image;
use crate::pixels::rows::{HALF, TapPair, WeightedSum, transpose};
use crate::pixels::warp::fade::fade_edges;
use crate::pixels::warp::line::ONE;
use crate::pixels::warp::sample::{BLOCK, Packed, Sample, unpack, weights};
use crate::pixels::warp::scale::scale;
use crate::pixels::warp::ties::Ties;

/// The longest side for which positions fit 32 bits.
pub(crate) const MAX_WARP_SIDE: usize = 1 << 14;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Warp {
    pub map: Affine,
    pub size: (usize, usize),
    pub interpolation: Interpolation,
    pub fill: Option<[u8; 3]>,
    pub convention: Convention,
}

/// Scratch memory for warping.
#[derive(Debug, Default)]
pub(crate) struct Warper {
    packed: Packed,
    sampled: Vec<[i32; BLOCK]>,
    padded_rows: Vec<u8>,
}

impl Warper {
    /// Warps `image` in place. `spare` is left holding anything.
    pub fn warp(&mut self, [image, spare]: [&mut Image; 2], warp: Warp, isa: Isa) {
        let [a, b, c, d, e, f] = warp.map.0;
        let moves_whole_pixels = (a, e, c.fract(), f.fract()) == (1.0, 1.0, 0.0, 0.0);
        let sums_steps =
            (warp.interpolation, warp.convention) == (Interpolation::Nearest, Convention::Pillow);
        if sums_steps && (b, d) == (0.0, 0.0) && !moves_whole_pixels {
            return scale([image, spare], warp.map, warp.size, warp.fill.unwrap_or_default(), isa);
        }
        let (map, size) = (Affine([e, d, f, b, a, c]), (warp.size.1, warp.size.0));
        let turned = Warp { map, size, ..warp };
        if !warp.shifts_rows() && turned.shifts_rows() {
            transpose(image, isa, spare);
            self.rows(spare, &turned, isa, image);
            transpose(image, isa, spare);
        } else {
            self.rows(image, &warp, isa, spare);
        }
        std::mem::swap(image, spare);
    }

    fn rows(&mut self, from: &Image, warp: &Warp, isa: Isa, to: &mut Image) {
        match warp.interpolation {
            Interpolation::Nearest => self.rows_with::<1>(from, warp, isa, to),
            Interpolation::Bilinear => self.rows_with::<2>(from, warp, isa, to),
            Interpolation::Bicubic => self.rows_with::<4>(from, warp, isa, to),
        }
    }

    fn rows_with<const TAPS: usize>(
        &mut self,
        from: &Image,
        warp: &Warp,
        isa: Isa,
        to: &mut Image,
    ) {
        to.reshape(warp.size, 3);
        let ((width, height), mut planes) = (warp.size, to.rgb_mut());
        let (shifts_rows, fill) = (warp.shifts_rows(), warp.fill.unwrap_or_default());
        let on_tensor = warp.convention != Convention::Pillow;
        let is_coarse = TAPS == 1 && !on_tensor;
        let fades = TAPS > 1 && on_tensor;
        for (plane, fill) in planes.iter_mut().zip(fill) {
            plane.fill(fill);
        }
        if !shifts_rows {
            isa.compile(
                #[inline(always)]
                || self.packed.fill(from),
            );
            self.sampled.resize(width.div_ceil(BLOCK), [0; BLOCK]);
        }
        for y in 0..height {
            let lines =
                if is_coarse { line::coarse(&warp.map, y) } else { line::exact(&warp.map, y) };
            let span = line::inside(lines, from.size(), if fades { ONE / 2 } else { 0 }, width);
            let mut rows = planes.each_mut().map(|plane| &mut plane[y * width..][..width]);
            let inside = rows.each_mut().map(|row| &mut row[span.clone()]);
            let from_span = lines.map(|line| line.from(span.start, 0));
            if shifts_rows && !span.is_empty() {
                self.shift::<TAPS>(from, from_span.map(|line| line.start), on_tensor, isa, inside);
            } else if !shifts_rows {
                let to = &mut self.sampled[..span.len().div_ceil(BLOCK)];
                isa.run(Sample::<TAPS> {
                    from: &self.packed,
                    lines: from_span,
                    round: on_tensor,
                    to,
                });
                let (sampled, [red, green, blue]) = (self.sampled.as_flattened(), inside);
                isa.compile(
                    #[inline(always)]
                    || {
                        unpack(sampled, 0, red);
                        unpack(sampled, 1, green);
                        unpack(sampled, 2, blue);
                    },
                );
            }
            if fades {
                fade_edges(lines, from.size(), span, warp.fill, rows);
            } else if on_tensor {
                let ties = Ties { from, map: &warp.map, size: warp.size, fill, y };
                isa.compile(
                    #[inline(always)]
                    || ties.settle(lines, rows),
                );
            }
        }
    }

    /// Samples at steps of one pixel to the right of `point`, which is on a pixel's centre along
    /// at least one axis.
    fn shift<const TAPS: usize>(
        &mut self,
        from: &Image,
        point: [i64; 2],
        round: bool,
        isa: Isa,
        rows: [&mut [u8]; 3],
    ) {
        let (width, height) = from.size();
        let first = point.map(|at| at - (TAPS as i64 - 1) * ONE / 2);
        let blends_down = first[1] % ONE != 0;
        let weights = weights::<TAPS>((first[usize::from(blends_down)] >> 16) as i32);
        let [x, y] = point.map(|at| at >> 32);
        let row_start = |y: i64| y.clamp(0, height as i64 - 1) as usize * width;
        let start = |tap: usize| match blends_down {
            true => row_start((first[1] >> 32) + tap as i64) + x as usize,
            false => ((first[0] >> 32) + 2) as usize + tap,
        };
        let taps = [0, 2].map(|tap| TapPair {
            starts: [start(tap), start(tap + 1)],
            weights: [weights[tap] as i16, weights[tap + 1] as i16],
        });
        let (mut sources, row) = (from.rgb(), row_start(y));
        if TAPS == 1 {
            for (source, to) in sources.into_iter().zip(rows) {
                to.copy_from_slice(&source[row + x as usize..][..to.len()]);
            }
            return;
        } else if !blends_down {
            self.padded_rows.resize(3 * (width + 4), 0);
            for (source, padded) in
                sources.iter_mut().zip(self.padded_rows.chunks_exact_mut(width + 4))
            {
                padded[..2].fill(source[row]);
                padded[2..][..width].copy_from_slice(&source[row..][..width]);
                padded[width + 2..][..2].fill(source[row + width - 1]);
                *source = padded;
            }
        }
        let rounding = if round { HALF } else { 0 };
        for (from, to) in sources.into_iter().zip(rows) {
            isa.run(WeightedSum { from, taps: &taps[..TAPS / 2], rounding, to });
        }
    }
}

impl Warp {
    /// Whether each row of the result is a row of the source moved sideways, or a blend of rows
    /// moved by whole pixels.
    fn shifts_rows(&self) -> bool {
        let [a, b, c, d, e, f] = self.map.0;
        let whole = |value: f64| value.fract() == 0.0;
        let along_one_axis =
            e == 1.0 && whole(f) || b == 0.0 && whole(c) && self.convention == Convention::Pillow;
        (a, d) == (1.0, 0.0) && (self.interpolation == Interpolation::Nearest || along_one_axis)
    }
}

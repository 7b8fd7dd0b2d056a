//! Points that fall between two pixels, when torchvision takes the nearest pixel of a tensor.
//!
//! It finds each point in single precision, so its rounding errors decide such ties, and round
//! angles and factors give many of them. They are worked out again here, in its arithmetic.

use crate::affine::Affine;
use crate::pixels::image::Image;
use crate::pixels::warp::line::Line;

const BLOCK: usize = 32;

/// Row `y` of a warp's result, which is `size` in all.
pub(super) struct Ties<'a> {
    pub from: &'a Image,
    pub map: &'a Affine,
    pub size: (usize, usize),
    pub fill: [u8; 3],
    pub y: usize,
}

impl Ties<'_> {
    /// Corrects the pixels of the row whose points, on `lines`, are close to a pixel's edge.
    #[inline(always)]
    pub fn settle(&self, lines: [Line; 2], mut rows: [&mut [u8]; 3]) {
        let side = self.from.width.max(self.from.height).max(self.size.0).max(self.size.1);
        // In 65536ths of a pixel: a few times the spacing of floats as large as the side.
        let tolerance = side as i32 / 32 + 2;
        for start in (0..self.size.0).step_by(BLOCK) {
            let (lines, mut ties) = ([lines[0].from(start, 0), lines[1].from(start, 0)], 0u32);
            for i in 0..BLOCK as u32 {
                let past = [lines[0].at_q16(i), lines[1].at_q16(i)];
                let [x, y] = past.map(|at| at.wrapping_add(tolerance) & 0xFFFF);
                ties |= u32::from(x.min(y) < 2 * tolerance) << i;
            }
            while ties != 0 {
                let x = start + ties.trailing_zeros() as usize;
                ties &= ties - 1;
                if x < self.size.0 {
                    for (row, value) in rows.iter_mut().zip(self.pixel(x)) {
                        row[x] = value;
                    }
                }
            }
        }
    }

    /// torchvision measures from the centres of both images, in halves of the source's side.
    fn pixel(&self, x: usize) -> [u8; 3] {
        let centre = (self.size.0 as f64 / 2.0, self.size.1 as f64 / 2.0);
        let (x, y) = ((x as f64 + 0.5 - centre.0) as f32, (self.y as f64 + 0.5 - centre.1) as f32);
        let nearest = |axis: usize, middle: f64, side: usize| {
            let half = side as f32 / 2.0;
            let terms = [self.map.0[3 * axis], self.map.0[3 * axis + 1], middle - f64::from(half)];
            let [across, down, offset] = terms.map(|term| term as f32 / half);
            let at = ((x * across + y * down + offset + 1.0) * half - 0.5).round_ties_even();
            (0.0..side as f32).contains(&at).then_some(at as usize)
        };
        let (middle, (width, height)) = (self.map.apply(centre), self.from.size());
        match (nearest(0, middle.0, width), nearest(1, middle.1, height)) {
            (Some(x), Some(y)) => self.from.rgb().map(|plane| plane[y * width + x]),
            _ => self.fill,
        }
    }
}

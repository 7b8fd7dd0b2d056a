//! Where one row of a warp's result lies in its source, in fixed point.

use std::ops::Range;

use crate::affine::Affine;

/// One pixel.
pub(super) const ONE: i64 = 1 << 32;

/// One coordinate of the source, along a row of the result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line {
    pub start: i64,
    pub step: i64,
}

/// The source's x and y at the centres of the pixels in row `y`.
pub(crate) fn exact(map: &Affine, y: usize) -> [Line; 2] {
    let fixed = |value: f64| (value * ONE as f64).round() as i64;
    let (x, y) = map.apply((0.5, y as f64 + 0.5));
    [(x, map.0[0]), (y, map.0[3])].map(|(at, step)| Line { start: fixed(at), step: fixed(step) })
}

/// The same with each coefficient rounded to 16 fraction bits. Pillow finds the nearest pixel so,
/// and the drift decides which pixel it takes near a boundary.
pub(super) fn coarse(map: &Affine, y: usize) -> [Line; 2] {
    let fixed = |value: f64| ((value * 65536.0 + 0.5).floor() as i64) << 16;
    [0, 3].map(|row| {
        let [across, down, offset] = [0, 1, 2].map(|column| map.0[row + column]);
        let corner = fixed(offset + across * 0.5 + down * 0.5);
        Line { start: corner + y as i64 * fixed(down), step: fixed(across) }
    })
}

/// The columns, of `width`, whose source is inside the image when that is grown by `margin`.
pub(crate) fn inside(
    lines: [Line; 2],
    size: (usize, usize),
    margin: i64,
    width: usize,
) -> Range<usize> {
    let (mut start, mut end) = (0, width as i64);
    for (Line { start: at, step }, len) in lines.into_iter().zip([size.0, size.1]) {
        // How far the line may go down and up from its start.
        let (down, up) = (at + margin, len as i64 * ONE + margin - 1 - at);
        let (behind, ahead) = if step < 0 { (up, down) } else { (down, up) };
        if step != 0 {
            start = start.max(-behind.div_euclid(step.abs()));
            end = end.min(ahead.div_euclid(step.abs()) + 1);
        } else if behind < 0 || ahead < 0 {
            end = 0;
        }
    }
    if start < end { start as usize..end as usize } else { 0..0 }
}

impl Line {
    #[inline(always)]
    pub fn at(self, column: usize) -> i64 {
        self.start + column as i64 * self.step
    }

    /// The line from this column on, moved by `offset`.
    #[inline(always)]
    pub fn from(self, column: usize, offset: i64) -> Self {
        Self { start: self.at(column) + offset, ..self }
    }

    /// `at(column) >> 16`, in the 32-bit arithmetic that vectors have. It wraps outside the image.
    #[inline(always)]
    pub fn at_q16(self, column: u32) -> i32 {
        let fraction = (self.start as u32 & 0xFFFF) + column * (self.step as u32 & 0xFFFF);
        let whole = column.wrapping_mul((self.step >> 16) as u32);
        ((self.start >> 16) as u32).wrapping_add(whole).wrapping_add(fraction >> 16) as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inside_has_exactly_the_columns_in_the_image() {
        let values = [-7 * ONE, -ONE, -ONE / 3, -1, 0, 1, ONE / 2, ONE, 5 * ONE - 1, 5 * ONE];
        for (start, step) in values.into_iter().flat_map(|start| values.map(|step| (start, step))) {
            let lines = [Line { start, step }, Line { start: 0, step: ONE / 2 }];
            let is_inside = |&x: &usize| (0..5 * ONE).contains(&lines[0].at(x)) && x < 18;
            assert!(inside(lines, (5, 9), 0, 20).eq((0..20).filter(is_inside)), "{start} {step}");
        }
    }
}

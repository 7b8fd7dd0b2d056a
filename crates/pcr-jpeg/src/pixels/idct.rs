//! The inverse DCT, at full size or reduced, and its plain twin.
//!
//! At full size it gives the bytes of libjpeg's accurate integer method: the constants are that
//! method's factors multiplied out. A reduced one transforms only the lowest frequencies.

use std::ops::Range;

use pcr_simd::{Kernel, Simd};

use super::quantiser::Quantiser;
use super::{Plane, idct_small, idct_vector};
use crate::coefficients::Coefficients;
use crate::syntax::ZIGZAG;

/// Output `i` takes these of inputs 0, 2, 4 and 6. They are also the whole 4-point transform.
pub(super) const EVEN: [[i16; 4]; 4] = [
    [8192, 10703, 8192, 4433],
    [8192, 4433, -8192, -10704],
    [8192, -4433, -8192, 10704],
    [8192, -10703, 8192, -4433],
];
/// Output `i` adds these of inputs 1, 3, 5 and 7, and output `7 - i` subtracts them.
pub(super) const ODD: [[i16; 4]; 4] = [
    [11363, 9633, 6437, 2260],
    [9633, -2259, -11362, -6436],
    [6437, -11362, 2261, 9633],
    [2260, -6436, 9633, -11363],
];

/// The rounding term and the shift of each pass. The second also adds the level shift.
pub(super) const PASSES: [(i32, i32); 2] = [(1 << 10, 11), ((1 << 17) + (128 << 18), 18)];

/// Transforms a rectangle of one component's blocks into `out`, which has its shape.
pub(crate) struct Idct<'a> {
    pub coefficients: &'a Coefficients,
    pub component: usize,
    /// Blocks in a whole row of the component.
    pub across: usize,
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    pub quantiser: &'a Quantiser,
    /// Samples on a block's side: 8, 4, 2 or 1.
    pub size: usize,
    pub out: &'a mut Plane,
}

impl Kernel for Idct<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        match self.size {
            8 => self.each_block::<8>(),
            4 => self.each_block::<4>(),
            2 => self.each_block::<2>(),
            _ => self.each_block::<1>(),
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        match self.size {
            8 | 4 => idct_vector::run(simd, self),
            2 => idct_small::run::<2>(self),
            _ => idct_small::run::<1>(self),
        }
    }
}

impl Idct<'_> {
    #[inline(always)]
    fn each_block<const N: usize>(self) {
        let plane = &self.coefficients.planes[self.component];
        let (stride, out) = (self.out.stride, &mut *self.out.samples);
        for (y, row) in self.rows.enumerate() {
            let first = row * self.across;
            let span = plane.span(first + self.columns.start..first + self.columns.end);
            for (x, block) in self.coefficients.values[span].chunks_exact(plane.stride).enumerate()
            {
                let mut rows = [[0; N]; N];
                for v in 0..N {
                    for u in 0..N {
                        let k = usize::from(ZIGZAG[8 * v + u]);
                        rows[v][u] = self.quantiser.restore(block.get(k).copied().unwrap_or(0), k);
                    }
                }
                let rows = pass(&pass(&rows, PASSES[0]), PASSES[1]);
                for (line, row) in rows.iter().enumerate() {
                    let out = &mut out[(y * N + line) * stride + x * N..][..N];
                    for u in 0..N {
                        out[u] = row[u].clamp(0, 255) as u8;
                    }
                }
            }
        }
    }
}

/// Transforms every column, and gives the result transposed.
#[inline(always)]
fn pass<const N: usize>(rows: &[[i16; N]; N], (round, shift): (i32, i32)) -> [[i16; N]; N] {
    let mut out = [[0; N]; N];
    for i in 0..N.div_ceil(2) {
        let mut halves = [[round; N], [0; N]];
        for v in 0..N {
            let factor = match N {
                8 if v % 2 == 1 => ODD[i][v / 2],
                8 => EVEN[i][v / 2],
                4 => EVEN[i][v],
                _ => 8192,
            };
            for u in 0..N {
                halves[v % 2][u] =
                    halves[v % 2][u].wrapping_add(i32::from(rows[v][u]) * i32::from(factor));
            }
        }
        let narrow = |sum: i32| (sum >> shift).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        for u in 0..N {
            out[u][i] = narrow(halves[0][u].wrapping_add(halves[1][u]));
            out[u][N - 1 - i] = narrow(halves[0][u].wrapping_sub(halves[1][u]));
        }
    }
    out
}

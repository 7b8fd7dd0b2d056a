//! The 1- and 2-point inverse DCTs, with one block in each element of a vector.
//!
//! They are only sums and differences, so plain loops over many blocks vectorise by themselves.

use super::idct::Idct;
use crate::syntax::ZIGZAG;

const BLOCKS: usize = 32;

#[inline(always)]
pub(super) fn run<const N: usize>(job: Idct) {
    let plane = &job.coefficients.planes[job.component];
    let (stride, out) = (job.out.stride, &mut *job.out.samples);
    for (y, row) in job.rows.enumerate() {
        let first = row * job.across;
        let span = plane.span(first + job.columns.start..first + job.columns.end);
        for (chunk, blocks) in
            job.coefficients.values[span].chunks(BLOCKS * plane.stride).enumerate()
        {
            let mut inputs = [[[0i16; BLOCKS]; 2]; 2];
            for (v, u) in [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().take(N * N) {
                let (k, values) = (usize::from(ZIGZAG[8 * v + u]), &mut inputs[v][u]);
                if plane.stride == 1 {
                    values[..blocks.len()].copy_from_slice(blocks);
                } else {
                    for (value, block) in values.iter_mut().zip(blocks.chunks_exact(plane.stride)) {
                        *value = block[k];
                    }
                }
                for value in values {
                    *value = job.quantiser.restore(*value, k);
                }
            }
            for (line, sign) in [1, -1].into_iter().enumerate().take(N) {
                let out = &mut out[(y * N + line) * stride + chunk * BLOCKS * N..][..BLOCKS * N];
                for (x, samples) in out.as_chunks_mut::<N>().0.iter_mut().enumerate() {
                    let left = first_pass(inputs[0][0][x], inputs[1][0][x], sign);
                    let right = first_pass(inputs[0][1][x], inputs[1][1][x], sign);
                    samples[N - 1] = second_pass(left - right);
                    samples[0] = second_pass(left + right);
                }
            }
        }
    }
}

#[inline(always)]
fn first_pass(upper: i16, lower: i16, sign: i32) -> i32 {
    (4 * (i32::from(upper) + sign * i32::from(lower))).clamp(i16::MIN.into(), i16::MAX.into())
}

#[inline(always)]
fn second_pass(sum: i32) -> u8 {
    (((sum + 16) >> 5) + 128).clamp(0, 255) as u8
}

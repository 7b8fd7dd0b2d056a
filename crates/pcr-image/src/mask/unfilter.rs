//! Undoes PNG's row filters, quickly where a row is mostly flat.
//!
//! Sub and Paeth predict each byte from the one before it, so a general decoder goes byte by byte.
//! In a mask nearly every residual is 0, and a block of those just repeats a pixel or the row above.

use crate::error::{Error, Result};

/// The bytes that are tested at once. It is a multiple of every pixel's size.
const BLOCK: usize = 16;

/// Restores a row of pixels of `N` bytes from its `residuals` and the row `above`.
pub(super) fn row<const N: usize>(
    filter: u8,
    residuals: &[u8],
    above: &[u8],
    out: &mut [u8],
) -> Result<()> {
    match filter {
        0 => out.copy_from_slice(residuals),
        1 => by_blocks::<N>(residuals, above, out, |left, _, _| left, |left, _, _| repeat(left)),
        2 => {
            let sums = residuals.iter().zip(above).map(|(&rest, &up)| rest.wrapping_add(up));
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
        }
        3 => by_blocks::<N>(residuals, above, out, |left, up, _| left.midpoint(up), flat),
        4 => by_blocks::<N>(residuals, above, out, paeth, paeth_block),
        _ => return Err(Error::damaged(format!("a row has the unknown filter {filter}"))),
    }
    Ok(())
}

/// `predict` takes the bytes to the left, above, and above the left one. `shortcut` takes the like
/// for a whole block without residuals, and gives that block if it can.
fn by_blocks<const N: usize>(
    residuals: &[u8],
    above: &[u8],
    out: &mut [u8],
    predict: impl Fn(u8, u8, u8) -> u8,
    shortcut: impl Fn([u8; N], &[u8; BLOCK], [u8; N]) -> Option<[u8; BLOCK]>,
) {
    let by_bytes = |residuals: &[u8], above: &[u8], out: &mut [u8], before: [[u8; N]; 2]| {
        let [mut left, mut corner] = before;
        let pixels = residuals.as_chunks::<N>().0.iter().zip(above.as_chunks::<N>().0);
        for (out, (residual, up)) in out.as_chunks_mut().0.iter_mut().zip(pixels) {
            left = std::array::from_fn(|at| {
                residual[at].wrapping_add(predict(left[at], up[at], corner[at]))
            });
            (*out, corner) = (left, *up);
        }
    };
    let last = |block: &[u8; BLOCK]| std::array::from_fn(|at| block[BLOCK - N + at]);
    let (residuals, above) = (residuals.as_chunks::<BLOCK>(), above.as_chunks::<BLOCK>());
    let (blocks, end) = out.as_chunks_mut::<BLOCK>();
    let (mut left, mut corner) = ([0; N], [0; N]);
    for (out, (residuals, up)) in blocks.iter_mut().zip(residuals.0.iter().zip(above.0)) {
        match (*residuals == [0; BLOCK]).then(|| shortcut(left, up, corner)).flatten() {
            Some(block) => *out = block,
            None => by_bytes(residuals, up, out, [left, corner]),
        }
        (left, corner) = (last(out), last(up));
    }
    by_bytes(residuals.1, above.1, end, [left, corner]);
}

fn repeat<const N: usize>(pixel: [u8; N]) -> Option<[u8; BLOCK]> {
    Some(std::array::from_fn(|at| pixel[at % N]))
}

/// The average of a pixel and itself is that pixel.
fn flat<const N: usize>(left: [u8; N], up: &[u8; BLOCK], _: [u8; N]) -> Option<[u8; BLOCK]> {
    repeat(left).filter(|block| block == up)
}

/// Paeth copies the row above while the last pixel equals the one above it, and repeats the last
/// pixel while the row above is flat.
fn paeth_block<const N: usize>(
    left: [u8; N],
    up: &[u8; BLOCK],
    corner: [u8; N],
) -> Option<[u8; BLOCK]> {
    if left == corner { Some(*up) } else { flat(corner, up, corner).and(repeat(left)) }
}

/// The neighbour that is nearest to `left + up - corner`.
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let (from_up, from_left) =
        (i16::from(left) - i16::from(corner), i16::from(up) - i16::from(corner));
    let from_corner = (from_up + from_left).abs();
    if from_left.abs() <= from_up.abs().min(from_corner) {
        left
    } else if from_up.abs() <= from_corner {
        up
    } else {
        corner
    }
}

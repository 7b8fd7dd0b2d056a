//! The marker level of JPEG (ITU-T T.81, annex B): frames, scans and the segments around them.

mod fitted;
mod frame;
pub(crate) mod marker;
mod metadata;
mod scan;
mod segments;
mod stream;
mod unstuff;

pub use fitted::is_fitted;
pub(crate) use fitted::{Fitted, Grain};
pub(crate) use frame::{ColourSpace, Component, Frame};
pub(crate) use metadata::Metadata;
pub(crate) use scan::{Progression, ScanSpec};
pub(crate) use segments::Segments;
pub(crate) use stream::{Scan, Stream};

/// For each place in zig-zag order, its place in the block: 8 × row + column.
pub(crate) const NATURAL: [u8; 64] = {
    let mut order = [0; 64];
    let (mut k, mut diagonal) = (0, 0);
    while diagonal < 15 {
        let mut step = 0;
        while step <= diagonal {
            let row = if diagonal % 2 == 1 { step } else { diagonal - step };
            if row < 8 && diagonal - row < 8 {
                order[k] = 8 * row + diagonal - row;
                k += 1;
            }
            step += 1;
        }
        diagonal += 1;
    }
    order
};

/// The inverse of [`NATURAL`].
pub(crate) const ZIGZAG: [u8; 64] = {
    let mut order = [0; 64];
    let mut k = 0;
    while k < 64 {
        order[NATURAL[k] as usize] = k as u8;
        k += 1;
    }
    order
};

/// The last coefficient, in zig-zag order, that an IDCT to `size` × `size` reads.
pub(crate) fn last_coefficient(size: usize) -> u8 {
    ZIGZAG[9 * (size - 1)]
}

//! The soft edge that torchvision gives a tensor in a bilinear warp.

use std::ops::Range;

use crate::pixels::warp::line::{self, Line, ONE};

/// On tensors, torchvision takes all that is outside the image as black, so a sample within half
/// a pixel of the edge is dimmed. With a fill, it then blends that with the fill by the same share.
pub(super) fn fade_edges(
    lines: [Line; 2],
    size: (usize, usize),
    span: Range<usize>,
    fill: Option<[u8; 3]>,
    mut rows: [&mut [u8]; 3],
) {
    let clear = line::inside(lines, size, -ONE / 2, span.end);
    for x in (span.start..clear.start).chain(clear.end.max(span.start)..span.end) {
        let cover = |line: Line, len: usize| {
            let at = line.at(x) as f32 / ONE as f32;
            (0.5 + at.min(len as f32 - at)).clamp(0.0, 1.0)
        };
        let share = cover(lines[0], size.0) * cover(lines[1], size.1);
        for (channel, row) in rows.iter_mut().enumerate() {
            let dimmed = share * f32::from(row[x]);
            let blend = |fill: [u8; 3]| share * dimmed + (1.0 - share) * f32::from(fill[channel]);
            row[x] = (fill.map_or(dimmed, blend) + 0.5) as u8;
        }
    }
}

//! Quantised DCT coefficients in zig-zag order, for a range of blocks of each component.

use std::ops::Range;

use pcr_simd::Aligned;

/// Where one component's blocks lie.
#[derive(Debug, Clone, Default)]
pub(crate) struct Plane {
    /// The blocks that are held, numbered row by row.
    pub blocks: Range<usize>,
    /// Coefficients kept per block: a power of two, and less than 64 where the rest are zero.
    pub stride: usize,
    offset: usize,
}

impl Plane {
    /// Where a block starts in [`Coefficients::values`].
    #[inline(always)]
    pub fn at(&self, block: usize) -> usize {
        self.offset + (block - self.blocks.start) * self.stride
    }

    #[inline(always)]
    pub fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.at(blocks.start)..self.at(blocks.end)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Coefficients {
    pub values: Aligned<i16>,
    pub planes: [Plane; 4],
}

impl Coefficients {
    /// The block at the start of `values` takes writes that belong nowhere, which saves a branch.
    pub const DISCARD: usize = 0;
    /// Kernels read whole groups of blocks, and so past the last one.
    const SLACK: usize = 4 * 64;

    /// Makes room for each component's blocks, at its stride. The values are stale.
    pub fn arrange(&mut self, shapes: impl Iterator<Item = (Range<usize>, usize)>) {
        let mut offset = 64;
        for (plane, (blocks, stride)) in self.planes.iter_mut().zip(shapes) {
            let len = (blocks.len() * stride).next_multiple_of(64);
            *plane = Plane { blocks, stride, offset };
            offset += len;
        }
        self.values.set_len(offset + Self::SLACK);
    }

    /// Every block of a component that was read whole.
    pub fn blocks(&self, component: usize) -> &[[i16; 64]] {
        let plane = &self.planes[component];
        debug_assert_eq!(plane.stride, 64);
        self.values[plane.span(plane.blocks.clone())].as_chunks().0
    }
}

//! The choice of a decoder for first passes.

use std::cell::Cell;

use pcr_simd::{Kernel, Simd};

use super::band::BandJob;
use super::effects::Effects;
use super::{Damaged, lanes, streams};

/// Scratch memory for the decoders.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    order: Vec<u64>,
    tables: Vec<Effects>,
}

/// Decodes `jobs`, in which those of one scan are neighbours.
pub(super) struct Bands<'a> {
    pub jobs: &'a [BandJob],
    pub scratch: &'a mut Scratch,
    pub data: &'a [u8],
    pub entries: &'a [i32],
    pub values: &'a mut [i16],
}

impl Kernel for Bands<'_> {
    type Output = Result<(), Damaged>;

    #[inline(always)]
    fn plain(self) -> Self::Output {
        let values = Cell::from_mut(self.values).as_slice_of_cells();
        for job in self.jobs {
            job.finish(self.data, self.entries, values)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) -> Self::Output {
        let Self { jobs, scratch, data, entries, values } = self;
        let values = Cell::from_mut(values).as_slice_of_cells();
        // Four lanes to a vector are too few to pay for the arithmetic that a table saves.
        if S::BYTES > 16 {
            lanes::decode(s, jobs, &mut scratch.order, data, entries, values)
        } else {
            streams::decode(jobs, &mut scratch.tables, data, entries, values)
        }
    }
}

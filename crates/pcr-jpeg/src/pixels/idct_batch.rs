//! The full-size inverse DCT, on batches of blocks sorted by the frequencies that they hold.
//!
//! Up to `standard`, about two blocks in three have only the lowest 4 × 4. Each step runs over a
//! whole batch, since short loops overlap better and keep their values in registers.

use std::hint::black_box;

use pcr_simd::{MAX_BYTES, Simd};

use super::idct::Idct;
use super::idct_vector::{Halves, ORDERS, corner, flat, full, restore};

/// Vectors of blocks in a batch. Their coefficients stay in the first-level cache.
const BATCH: usize = 64;
/// The coefficients of the first two chunks that lie in the 4 × 4 corner, in zig-zag order.
const CORNER: u64 = 0b1_1011_1111_1111;

/// Where a vector of blocks is among the coefficients, and where its samples go.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Place {
    from: u32,
    to: u32,
}

/// Blocks have `CHUNKS` chunks of eight coefficients.
#[inline(always)]
pub(super) fn run<S: Simd, const CHUNKS: usize>(s: S, job: Idct) {
    let (plane, quantiser) = (&job.coefficients.planes[job.component], job.quantiser);
    let (values, stride, out) = (&*job.coefficients.values, job.out.stride, &mut *job.out.samples);
    let (step, o) = (8 * CHUNKS, black_box(&ORDERS));
    let (vectors, len) = (job.columns.len().div_ceil(S::GROUPS), S::GROUPS * step);
    let [mut flats, mut corners, mut fulls] = [[Place { from: 0, to: 0 }; BATCH]; 3];
    let mut halfway: [Halves<S>; BATCH] = [[[s.splat32(0); 4]; 2]; BATCH];
    let (mut x, mut y) = (0, 0);
    while y < job.rows.len() {
        let (mut seen, mut flat_count, mut corner_count, mut full_count) = (0, 0, 0, 0);
        while seen < BATCH && y < job.rows.len() {
            let (count, column) = ((BATCH - seen).min(vectors - x), x * S::GROUPS);
            let from = plane.at((job.rows.start + y) * job.across + job.columns.start + column);
            let mut place = Place { from: from as u32, to: (8 * (y * stride + column)) as u32 };
            for blocks in values[from..][..count * len].chunks_exact(len) {
                let (is_flat, is_low) = classify::<S, CHUNKS>(s, blocks);
                // Every list takes it and one keeps it, which needs no branch.
                flats[flat_count % BATCH] = place;
                corners[corner_count % BATCH] = place;
                fulls[full_count % BATCH] = place;
                flat_count += usize::from(is_flat);
                corner_count += usize::from(is_low) - usize::from(is_flat);
                full_count += usize::from(!is_low);
                place =
                    Place { from: place.from + len as u32, to: place.to + 8 * S::GROUPS as u32 };
            }
            (seen, x) = (seen + count, x + count);
            if x == vectors {
                (x, y) = (0, y + 1);
            }
        }

        for place in &flats[..flat_count] {
            let [chunk] = restore(s, &values[place.from as usize..][..len], step, quantiser);
            flat(s, chunk, &mut out[place.to as usize..], stride);
        }

        for i in 0..corner_count.min(BATCH) {
            let blocks = &values[corners[i].from as usize..][..len];
            if CHUNKS == 1 {
                corner::columns(
                    s,
                    o,
                    &restore::<S, 1>(s, blocks, step, quantiser),
                    &mut halfway[i],
                );
            } else {
                corner::columns(
                    s,
                    o,
                    &restore::<S, 2>(s, blocks, step, quantiser),
                    &mut halfway[i],
                );
            }
        }
        for i in 0..corner_count.min(BATCH) {
            corner::rows(s, o, &halfway[i], &mut out[corners[i].to as usize..], stride);
        }

        let full_count = if CHUNKS == 1 { 0 } else { full_count.min(BATCH) };
        for i in 0..full_count {
            let blocks = &values[fulls[i].from as usize..][..len];
            halfway[i] = full::pick(s, &restore::<S, CHUNKS>(s, blocks, step, quantiser));
        }
        for halves in &mut halfway[..full_count] {
            full::columns(s, o, halves);
        }
        for i in 0..full_count {
            full::rows(s, o, &halfway[i], &mut out[fulls[i].to as usize..], stride);
        }
    }
}

/// Whether a vector of blocks has nothing but DC, and whether nothing outside [`CORNER`].
#[inline(always)]
fn classify<S: Simd, const CHUNKS: usize>(s: S, blocks: &[i16]) -> (bool, bool) {
    let (mut high, mut low) = (s.splat32(0), s.splat32(0));
    for vector in 0..CHUNKS {
        let at = vector * S::BYTES / 2;
        let values = s.load(&blocks[at..]);
        high = s.or(high, s.and(values, s.load(&const { mask(CHUNKS, !CORNER) }[at..])));
        low = s.or(low, s.and(values, s.load(&const { mask(CHUNKS, CORNER & !1) }[at..])));
    }
    (s.is_zero(s.or(high, low)), s.is_zero(high))
}

/// All ones for the coefficients in `kept`, in as many blocks as the widest vector takes.
const fn mask(chunks: usize, kept: u64) -> [i16; 4 * MAX_BYTES] {
    let (mut mask, mut at) = ([0; 4 * MAX_BYTES], 0);
    while at < mask.len() {
        mask[at] = -((kept >> (at % (8 * chunks)) & 1) as i16);
        at += 1;
    }
    mask
}

//! The inverse DCT with one block in each 16-byte group of a vector.

use pcr_simd::Simd;

use super::idct::{EVEN, Idct, ODD, PASSES};
use super::idct_batch;
use super::quantiser::Quantiser;
use crate::syntax::ZIGZAG;

/// Shuffles that pick a vector of eight places from each chunk of eight zig-zag coefficients.
struct Picks {
    indices: [[u8; 16]; 8],
    used: [bool; 8],
}

/// `places` are given as 8 × row + column.
const fn picks(places: [usize; 8]) -> Picks {
    let mut picks = Picks { indices: [[0x80; 16]; 8], used: [false; 8] };
    let mut slot = 0;
    while slot < 8 {
        let (chunk, word) = (ZIGZAG[places[slot]] as usize / 8, ZIGZAG[places[slot]] % 8);
        picks.indices[chunk][2 * slot] = 2 * word;
        picks.indices[chunk][2 * slot + 1] = 2 * word + 1;
        picks.used[chunk] = true;
        slot += 1;
    }
    picks
}

/// Four columns of rows `a` and `b`, zipped as a dot product wants them.
const fn row_pairs(a: usize, b: usize, column: usize) -> Picks {
    let (a, b) = (8 * a + column, 8 * b + column);
    picks([a, b, a + 1, b + 1, a + 2, b + 2, a + 3, b + 3])
}

macro_rules! pick {
    ($s:expr, $chunks:expr, $a:expr, $b:expr, $column:expr) => {
        apply($s, $chunks, &const { row_pairs($a, $b, $column) })
    };
}

#[inline(always)]
fn apply<S: Simd, const CHUNKS: usize>(s: S, chunks: &[S::V; CHUNKS], picks: &Picks) -> S::V {
    let mut picked = s.splat32(0);
    for chunk in 0..CHUNKS {
        if picks.used[chunk] {
            picked = s.or(picked, s.shuffle8(chunks[chunk], s.repeat(&picks.indices[chunk])));
        }
    }
    picked
}

/// Byte shuffles. Kernels take them through `black_box`: a compiler that sees one merges it with
/// the next step, into twice the instructions.
pub(super) struct Orders {
    /// Puts a row's columns in the pairs that `eight_point` takes.
    eight: [u8; 16],
    /// Gives columns (0, 2) of two rows of four, and then their columns (1, 3).
    four: [u8; 16],
    /// Transposes a 4 × 4 tile.
    tile: [u8; 16],
}

pub(super) static ORDERS: Orders = Orders {
    eight: [0, 1, 8, 9, 4, 5, 12, 13, 2, 3, 10, 11, 6, 7, 14, 15],
    four: [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15],
    tile: [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15],
};

#[inline(always)]
pub(super) fn run<S: Simd>(s: S, job: Idct) {
    // Chunks that are known to be zero fold away at compile time.
    match (job.size, job.coefficients.planes[job.component].stride) {
        (8, 8) => idct_batch::run::<S, 1>(s, job),
        (8, 16) => idct_batch::run::<S, 2>(s, job),
        (8, 32) => idct_batch::run::<S, 4>(s, job),
        (8, _) => idct_batch::run::<S, 8>(s, job),
        (_, 8) => halved::<S, 1>(s, job),
        (_, 16) => halved::<S, 2>(s, job),
        (_, _) => halved::<S, 4>(s, job),
    }
}

#[inline(always)]
fn halved<S: Simd, const CHUNKS: usize>(s: S, job: Idct) {
    let plane = &job.coefficients.planes[job.component];
    let (step, o) = (plane.stride, std::hint::black_box(&ORDERS));
    let (values, stride, out) = (&*job.coefficients.values, job.out.stride, &mut *job.out.samples);
    for (y, row) in job.rows.enumerate() {
        let first = plane.at(row * job.across + job.columns.start);
        for x in (0..job.columns.len()).step_by(S::GROUPS) {
            let blocks = &values[first + x * step..][..S::GROUPS * step];
            let chunks = restore::<S, CHUNKS>(s, blocks, step, job.quantiser);
            half(s, o, &chunks, &mut out[4 * (y * stride + x)..], stride);
        }
    }
}

#[inline(always)]
pub(super) fn restore<S: Simd, const CHUNKS: usize>(
    s: S,
    blocks: &[i16],
    step: usize,
    quantiser: &Quantiser,
) -> [S::V; CHUNKS] {
    let mut chunks = [s.splat32(0); CHUNKS];
    for chunk in 0..CHUNKS {
        let values = s.load_groups(&blocks[8 * chunk..], step);
        chunks[chunk] = s.mul16(values, s.repeat(&quantiser.steps[8 * chunk..]));
    }
    if quantiser.has_offsets {
        for chunk in 0..CHUNKS {
            let values = s.load_groups(&blocks[8 * chunk..], step);
            let signs = s.min16(s.max16(values, s.splat16(-1)), s.splat16(1));
            let offsets = s.mul16(signs, s.repeat(&quantiser.offsets[8 * chunk..]));
            chunks[chunk] = s.add16(chunks[chunk], offsets);
        }
        chunks[0] = s.add16(chunks[0], s.repeat(&[quantiser.dc_offset, 0, 0, 0, 0, 0, 0, 0]));
    }
    chunks
}

/// A sum of four inputs, given as pairs (0, 2) and (1, 3), times `factors`.
#[inline(always)]
fn weigh<S: Simd>(s: S, pairs: [S::V; 2], factors: [i16; 4]) -> [S::V; 2] {
    [
        s.dot16(pairs[0], s.splat_pair(factors[0], factors[2])),
        s.dot16(pairs[1], s.splat_pair(factors[1], factors[3])),
    ]
}

/// The 4-point transform of four lines, rounded but not yet shifted.
#[inline(always)]
fn four_point<S: Simd>(s: S, pairs: [S::V; 2], round: i32) -> [S::V; 4] {
    let mut out = [pairs[0]; 4];
    for i in 0..2 {
        let [even, odd] = weigh(s, pairs, EVEN[i]);
        let even = s.add32(even, s.splat32(round));
        (out[i], out[3 - i]) = (s.add32(even, odd), s.sub32(even, odd));
    }
    out
}

/// The 8-point transform of four lines, from their inputs (0, 4), (2, 6), (1, 5) and (3, 7).
#[inline(always)]
fn eight_point<S: Simd>(s: S, pairs: [S::V; 4], (round, shift): (i32, i32)) -> [S::V; 8] {
    let even = four_point(s, [pairs[0], pairs[1]], round);
    let mut out = [pairs[0]; 8];
    for i in 0..4 {
        let [first, second] = weigh(s, [pairs[2], pairs[3]], ODD[i]);
        let odd = s.add32(first, second);
        out[i] = s.sar32(s.add32(even[i], odd), shift);
        out[7 - i] = s.sar32(s.sub32(even[i], odd), shift);
    }
    out
}

/// The same where inputs 4 to 7 are zero, from inputs (0, 2) and (1, 3).
#[inline(always)]
fn low_eight_point<S: Simd>(s: S, pairs: [S::V; 2], (round, shift): (i32, i32)) -> [S::V; 8] {
    let mut out = [pairs[0]; 8];
    for i in 0..4 {
        let even =
            s.add32(s.dot16(pairs[0], s.splat_pair(EVEN[i][0], EVEN[i][1])), s.splat32(round));
        let odd = s.dot16(pairs[1], s.splat_pair(ODD[i][0], ODD[i][1]));
        out[i] = s.sar32(s.add32(even, odd), shift);
        out[7 - i] = s.sar32(s.sub32(even, odd), shift);
    }
    out
}

/// Turns four rows of four columns into the columns (0, 2) and (1, 3) of those rows.
#[inline(always)]
fn column_pairs<S: Simd>(s: S, o: &Orders, rows: &[S::V]) -> [S::V; 2] {
    let even = s.shuffle8(s.pack_i16(rows[0], rows[2]), s.repeat(&o.four));
    let odd = s.shuffle8(s.pack_i16(rows[1], rows[3]), s.repeat(&o.four));
    [s.zip_low32(even, odd), s.zip_high32(even, odd)]
}

/// Transposes four vectors of four 32-bit elements.
#[inline(always)]
fn transpose<S: Simd>(s: S, v: [S::V; 4]) -> [S::V; 4] {
    let (a, b) = (s.zip_low32(v[0], v[2]), s.zip_low32(v[1], v[3]));
    let (c, d) = (s.zip_high32(v[0], v[2]), s.zip_high32(v[1], v[3]));
    [s.zip_low32(a, b), s.zip_high32(a, b), s.zip_low32(c, d), s.zip_high32(c, d)]
}

/// Four columns of four rows as bytes, row by row.
#[inline(always)]
fn tile<S: Simd>(s: S, o: &Orders, columns: &[S::V]) -> S::V {
    let bytes = s.pack_u8(s.pack_i16(columns[0], columns[1]), s.pack_i16(columns[2], columns[3]));
    s.shuffle8(bytes, s.repeat(&o.tile))
}

/// Stores eight columns of four rows.
#[inline(always)]
fn store_rows<S: Simd>(s: S, o: &Orders, columns: [S::V; 8], out: &mut [u8], stride: usize) {
    let (left, right) = (tile(s, o, &columns[..4]), tile(s, o, &columns[4..]));
    s.store_halves(out, stride, s.zip_low32(left, right));
    s.store_halves(&mut out[2 * stride..], stride, s.zip_high32(left, right));
}

/// The full-size transform of blocks that have only DC.
#[inline(always)]
pub(super) fn flat<S: Simd>(s: S, mut value: S::V, out: &mut [u8], stride: usize) {
    for (round, shift) in PASSES {
        let sum = s.add32(s.dot16(value, s.splat_pair(EVEN[0][0], 0)), s.splat32(round));
        value = s.pack_i16(s.sar32(sum, shift), value);
    }
    let samples = s.shuffle8(s.pack_u8(value, value), s.splat32(0));
    for pair in 0..4 {
        s.store_halves(&mut out[2 * pair * stride..], stride, samples);
    }
}

/// A block between two steps of the full-size transform.
pub(super) type Halves<S> = [[<S as Simd>::V; 4]; 2];

/// The steps of the full-size transform, for blocks that have only the lowest 4 × 4 frequencies.
pub(super) mod corner {
    use super::*;

    #[inline(always)]
    pub fn columns<S: Simd, const CHUNKS: usize>(
        s: S,
        o: &Orders,
        c: &[S::V; CHUNKS],
        halves: &mut Halves<S>,
    ) {
        let rows = low_eight_point(s, [pick!(s, c, 0, 2, 0), pick!(s, c, 1, 3, 0)], PASSES[0]);
        for half in 0..2 {
            [halves[half][0], halves[half][1]] = column_pairs(s, o, &rows[4 * half..]);
        }
    }

    #[inline(always)]
    pub fn rows<S: Simd>(s: S, o: &Orders, halves: &Halves<S>, out: &mut [u8], stride: usize) {
        for half in 0..2 {
            let columns = low_eight_point(s, [halves[half][0], halves[half][1]], PASSES[1]);
            store_rows(s, o, columns, &mut out[4 * half * stride..], stride);
        }
    }
}

/// The steps of the full-size transform, for any block.
pub(super) mod full {
    use super::*;

    /// The left and right halves.
    #[inline(always)]
    pub fn pick<S: Simd, const CHUNKS: usize>(s: S, c: &[S::V; CHUNKS]) -> Halves<S> {
        [
            [
                pick!(s, c, 0, 4, 0),
                pick!(s, c, 2, 6, 0),
                pick!(s, c, 1, 5, 0),
                pick!(s, c, 3, 7, 0),
            ],
            [
                pick!(s, c, 0, 4, 4),
                pick!(s, c, 2, 6, 4),
                pick!(s, c, 1, 5, 4),
                pick!(s, c, 3, 7, 4),
            ],
        ]
    }

    /// Leaves the upper and lower halves, a row to a vector.
    #[inline(always)]
    pub fn columns<S: Simd>(s: S, o: &Orders, halves: &mut Halves<S>) {
        let (left, right) =
            (eight_point(s, halves[0], PASSES[0]), eight_point(s, halves[1], PASSES[0]));
        for row in 0..8 {
            halves[row / 4][row % 4] =
                s.shuffle8(s.pack_i16(left[row], right[row]), s.repeat(&o.eight));
        }
    }

    #[inline(always)]
    pub fn rows<S: Simd>(s: S, o: &Orders, halves: &Halves<S>, out: &mut [u8], stride: usize) {
        for half in 0..2 {
            let columns = eight_point(s, transpose(s, halves[half]), PASSES[1]);
            store_rows(s, o, columns, &mut out[4 * half * stride..], stride);
        }
    }
}

#[inline(always)]
fn half<S: Simd, const CHUNKS: usize>(
    s: S,
    o: &Orders,
    c: &[S::V; CHUNKS],
    out: &mut [u8],
    stride: usize,
) {
    let mut lines = four_point(s, [pick!(s, c, 0, 2, 0), pick!(s, c, 1, 3, 0)], PASSES[0].0);
    for line in &mut lines {
        *line = s.sar32(*line, PASSES[0].1);
    }
    let mut lines = four_point(s, column_pairs(s, o, &lines), PASSES[1].0);
    for line in &mut lines {
        *line = s.sar32(*line, PASSES[1].1);
    }
    let mut tiles = [0u8; 64];
    s.store(&mut tiles, tile(s, o, &lines));
    for row in 0..4 {
        let out = &mut out[row * stride..][..4 * S::GROUPS];
        for block in 0..S::GROUPS {
            out[4 * block..][..4].copy_from_slice(&tiles[16 * block + 4 * row..][..4]);
        }
    }
}

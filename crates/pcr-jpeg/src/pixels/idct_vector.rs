//! The inverse DCT with one block in each 16-byte group of a vector.

use pcr_simd::Simd;

use super::idct::{EVEN, Idct, ODD, PASSES};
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

/// Byte shuffles.
struct Orders {
    /// Puts a row's columns in the pairs that `eight_point` takes.
    eight: [u8; 16],
    /// Gives columns (0, 2) of two rows of four, and then their columns (1, 3).
    four: [u8; 16],
    /// Transposes a 4 × 4 tile.
    tile: [u8; 16],
}

static ORDERS: Orders = Orders {
    eight: [0, 1, 8, 9, 4, 5, 12, 13, 2, 3, 10, 11, 6, 7, 14, 15],
    four: [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15],
    tile: [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15],
};

#[inline(always)]
pub(super) fn run<S: Simd>(s: S, job: Idct) {
    // Chunks that are known to be zero fold away at compile time.
    match (job.size, job.coefficients.planes[job.component].stride) {
        (8, 8) => rows::<S, 8, 1>(s, job),
        (8, 16) => rows::<S, 8, 2>(s, job),
        (8, 32) => rows::<S, 8, 4>(s, job),
        (8, _) => rows::<S, 8, 8>(s, job),
        (_, 8) => rows::<S, 4, 1>(s, job),
        (_, 16) => rows::<S, 4, 2>(s, job),
        (_, _) => rows::<S, 4, 4>(s, job),
    }
}

#[inline(always)]
fn rows<S: Simd, const N: usize, const CHUNKS: usize>(s: S, job: Idct) {
    let plane = &job.coefficients.planes[job.component];
    let step = if N == 8 { 8 * CHUNKS } else { plane.stride };
    let (values, stride, out) = (&*job.coefficients.values, job.out.stride, &mut *job.out.samples);
    // If the compiler sees these, it merges each with the next step into twice the instructions.
    let o = std::hint::black_box(&ORDERS);
    for (y, row) in job.rows.enumerate() {
        let first = plane.at(row * job.across + job.columns.start);
        for x in (0..job.columns.len()).step_by(S::GROUPS) {
            let blocks = &values[first + x * step..][..S::GROUPS * step];
            let out = &mut out[(y * stride + x) * N..];
            if N == 4 {
                half(s, o, &restore::<S, CHUNKS>(s, blocks, step, job.quantiser), out, stride);
                continue;
            }
            let (high, low) = occupied::<S, CHUNKS>(s, blocks);
            if s.is_zero(s.or(high, low)) {
                flat(s, restore::<S, 1>(s, blocks, step, job.quantiser)[0], out, stride);
            } else if CHUNKS == 1 {
                corner(s, o, &restore::<S, 1>(s, blocks, step, job.quantiser), out, stride);
            } else if s.is_zero(high) {
                corner(s, o, &restore::<S, 2>(s, blocks, step, job.quantiser), out, stride);
            } else {
                full(s, o, &restore::<S, CHUNKS>(s, blocks, step, job.quantiser), out, stride);
            }
        }
    }
}

/// Two vectors. The first is zero if the blocks have nothing but what `corner` takes, and both are
/// if they have nothing but DC.
#[inline(always)]
fn occupied<S: Simd, const CHUNKS: usize>(s: S, blocks: &[i16]) -> (S::V, S::V) {
    /// The second chunk's coefficients that lie outside the 4 × 4 corner.
    const OUTSIDE: [i16; 8] = [0, 0, -1, 0, 0, -1, -1, -1];
    const AC: [i16; 8] = [0, -1, -1, -1, -1, -1, -1, -1];
    let (mut high, mut low) =
        (s.splat32(0), s.and(s.load_groups(blocks, 8 * CHUNKS), s.repeat(&AC)));
    for chunk in 1..CHUNKS {
        let values = s.load_groups(&blocks[8 * chunk..], 8 * CHUNKS);
        if chunk == 1 {
            (high, low) = (s.and(values, s.repeat(&OUTSIDE)), s.or(low, values));
        } else {
            high = s.or(high, values);
        }
    }
    (high, low)
}

#[inline(always)]
fn restore<S: Simd, const CHUNKS: usize>(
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
fn flat<S: Simd>(s: S, mut value: S::V, out: &mut [u8], stride: usize) {
    for (round, shift) in PASSES {
        let sum = s.add32(s.dot16(value, s.splat_pair(EVEN[0][0], 0)), s.splat32(round));
        value = s.pack_i16(s.sar32(sum, shift), value);
    }
    let samples = s.shuffle8(s.pack_u8(value, value), s.splat32(0));
    for pair in 0..4 {
        s.store_halves(&mut out[2 * pair * stride..], stride, samples);
    }
}

/// The full-size transform of blocks that have only their lowest 4 × 4 frequencies.
#[inline(always)]
fn corner<S: Simd, const CHUNKS: usize>(
    s: S,
    o: &Orders,
    c: &[S::V; CHUNKS],
    out: &mut [u8],
    stride: usize,
) {
    let rows = low_eight_point(s, [pick!(s, c, 0, 2, 0), pick!(s, c, 1, 3, 0)], PASSES[0]);
    store_rows(s, o, low_eight_point(s, column_pairs(s, o, &rows[..4]), PASSES[1]), out, stride);
    let out = &mut out[4 * stride..];
    store_rows(s, o, low_eight_point(s, column_pairs(s, o, &rows[4..]), PASSES[1]), out, stride);
}

#[inline(always)]
fn full<S: Simd, const CHUNKS: usize>(
    s: S,
    o: &Orders,
    c: &[S::V; CHUNKS],
    out: &mut [u8],
    stride: usize,
) {
    let left =
        [pick!(s, c, 0, 4, 0), pick!(s, c, 2, 6, 0), pick!(s, c, 1, 5, 0), pick!(s, c, 3, 7, 0)];
    let left = eight_point(s, left, PASSES[0]);
    let right =
        [pick!(s, c, 0, 4, 4), pick!(s, c, 2, 6, 4), pick!(s, c, 1, 5, 4), pick!(s, c, 3, 7, 4)];
    let right = eight_point(s, right, PASSES[0]);
    four_rows(s, o, &left[..4], &right[..4], out, stride);
    four_rows(s, o, &left[4..], &right[4..], &mut out[4 * stride..], stride);

    #[inline(always)]
    fn four_rows<S: Simd>(
        s: S,
        o: &Orders,
        left: &[S::V],
        right: &[S::V],
        out: &mut [u8],
        stride: usize,
    ) {
        let mut rows = [left[0]; 4];
        for row in 0..4 {
            rows[row] = s.shuffle8(s.pack_i16(left[row], right[row]), s.repeat(&o.eight));
        }
        store_rows(s, o, eight_point(s, transpose(s, rows), PASSES[1]), out, stride);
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

//! Rearrangements of bytes that several kernels need, built from the basic operations.

use crate::vector::Simd;

/// The bytes as 16-bit elements. `pack_u8` of the two gives them back.
#[doc(hidden)]
#[inline(always)]
pub fn widen8<S: Simd>(s: S, bytes: S::V) -> [S::V; 2] {
    [s.zip_low8(bytes, s.splat32(0)), s.zip_high8(bytes, s.splat32(0))]
}

/// Unsigned 16-bit elements as 32-bit ones. `pack_i16` of the two gives them back.
#[doc(hidden)]
#[inline(always)]
pub fn widen16<S: Simd>(s: S, words: S::V) -> [S::V; 2] {
    [s.zip_low16(words, s.splat32(0)), s.zip_high16(words, s.splat32(0))]
}

/// For each third of 16 pixels' bytes and each channel, the shuffle that places its samples.
const PLACES: [[[u8; 16]; 3]; 3] = {
    let mut places = [[[0x80; 16]; 3]; 3];
    let mut byte = 0;
    while byte < 48 {
        places[byte / 16][byte % 3][byte % 16] = (byte / 3) as u8;
        byte += 1;
    }
    places
};

/// Stores three vectors of bytes as triples.
#[doc(hidden)]
#[inline(always)]
pub fn store_interleaved<S: Simd>(s: S, to: &mut [u8], channels: [S::V; 3]) {
    for third in 0..3 {
        let mut bytes = s.splat32(0);
        for channel in 0..3 {
            bytes = s.or(bytes, s.shuffle8(channels[channel], s.repeat(&PLACES[third][channel])));
        }
        s.store_groups(&mut to[16 * third..], 48, bytes);
    }
}

/// Transposes each 16 × 16 tile of bytes, where a tile is one group of every row.
#[doc(hidden)]
#[inline(always)]
pub fn transpose_tiles<S: Simd>(s: S, rows: [S::V; 16]) -> [S::V; 16] {
    zip_rows(s, zip_rows(s, zip_rows(s, zip_rows(s, rows))))
}

#[inline(always)]
fn zip_rows<S: Simd>(s: S, rows: [S::V; 16]) -> [S::V; 16] {
    let mut out = rows;
    for i in 0..8 {
        out[2 * i] = s.zip_low8(rows[i], rows[i + 8]);
        out[2 * i + 1] = s.zip_high8(rows[i], rows[i + 8]);
    }
    out
}

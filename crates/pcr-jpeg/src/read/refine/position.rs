//! Where a lane is in a scan's data.

/// A power of two, so that a mask stands in for a bounds check.
pub(super) const DATA_BYTES: usize = 1 << 20;

/// Copies of the restart intervals that are being decoded, with the bits of each byte reversed.
/// The first bit is then the lowest, like the first coefficient of a mask.
pub(super) type Data = [u8; DATA_BYTES + 64];

/// The place of the next bit, and how many blocks from the current one on an earlier end-of-band
/// code covers. They share a word so that a code changes both with one addition: the place is in
/// the low half, and the negative of the count in the high half.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Position(pub i64);

/// What a 64-bit load at a byte boundary is sure to hold.
pub(super) const WINDOW_BITS: u32 = 57;

impl Position {
    /// What to add for `bits` more bits read, and `covered` more blocks covered.
    #[inline(always)]
    pub const fn advance(bits: u32, covered: i32) -> i64 {
        bits as i64 - ((covered as i64) << 32)
    }

    #[inline(always)]
    pub fn bit(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn is_covered(self) -> bool {
        self.0 < 0
    }

    /// At least [`WINDOW_BITS`] of `data` from here on, with the first one lowest.
    #[inline(always)]
    pub fn window(self, data: &Data) -> u64 {
        let word = data[self.bit() / 8 % DATA_BYTES..].first_chunk().expect("the data is padded");
        u64::from_le_bytes(*word) >> (self.bit() % 8)
    }
}

//! Reading bits from entropy-coded data that has been unstuffed.

use crate::huffman::Entry;

/// Reads zeros past the end of the data. Callers compare [`Self::position`] with the end of their
/// restart interval once, when they are done.
pub(crate) struct Bits<'a> {
    data: &'a [u8],
    next_byte: usize,
    /// The next bits, from the top down.
    pub window: u64,
    available: u32,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    pub fn at(data: &'a [u8], position: usize) -> Self {
        let mut bits = Self { data, next_byte: position / 8, window: 0, available: 0 };
        bits.refill();
        bits.skip(position as u32 % 8);
        bits
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        8 * self.next_byte - self.available as usize
    }

    /// Makes at least 56 bits available, without a branch on how many there were.
    #[inline(always)]
    pub fn refill(&mut self) {
        if let Some(word) = self.data.get(self.next_byte..).and_then(|rest| rest.first_chunk()) {
            self.window |= u64::from_be_bytes(*word) >> self.available;
        }
        self.next_byte += (self.available as usize ^ 63) >> 3;
        self.available |= 56;
    }

    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.window <<= count;
        self.available -= count;
    }

    /// Takes from 0 up to all of the available bits.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u64 {
        let bits = self.window >> 1 >> (63 - count);
        self.skip(count);
        bits
    }

    /// Takes a code and its extra bits, and gives the signed value that those stand for.
    #[inline(always)]
    pub fn value(&mut self, entry: Entry) -> i32 {
        let extra = self.window << entry.code_bits();
        self.skip(entry.total_bits());
        // A leading zero means negative, with the magnitude's bits inverted.
        let negative = !(extra as i64 >> 63);
        let magnitude = (extra ^ negative as u64) >> 1 >> (63 - entry.extra_bits());
        (magnitude as i32 ^ negative as i32) - negative as i32
    }

    /// Takes an end-of-band code, and gives the count of blocks that it ends.
    #[inline(always)]
    pub fn ended_blocks(&mut self, entry: Entry) -> usize {
        self.skip(entry.code_bits());
        (1 << entry.extra_bits()) + self.take(entry.extra_bits()) as usize
    }
}

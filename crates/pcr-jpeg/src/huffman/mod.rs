//! Huffman tables: as a file states them, as a decoder looks them up, and as an encoder picks them.

mod lookup;
mod optimal;
mod standard;

pub(crate) use lookup::{Coding, Entry, Lookup, Lookups, SHORT_BITS};

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Dc,
    Ac,
}

/// The contents of a DHT segment for one table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Table {
    /// How many codes have 1, 2, ... 16 bits.
    counts: [u8; 16],
    symbols: [u8; 256],
}

/// A symbol, and the low `len` bits of `bits` that stand for it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Code {
    pub symbol: u8,
    pub len: u32,
    pub bits: u32,
}

impl Table {
    /// `bytes` holds sixteen counts, then as many symbols as they add up to.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (counts, symbols) = bytes.split_at(16);
        let space: usize = (0..16).map(|i| usize::from(counts[i]) << (15 - i)).sum();
        if symbols.len() > 256 || space > 1 << 16 {
            return Err(Error::Corrupt("a Huffman table has more codes than fit"));
        }
        let mut table = Self { counts: [0; 16], symbols: [0; 256] };
        table.counts.copy_from_slice(counts);
        table.symbols[..symbols.len()].copy_from_slice(symbols);
        Ok(table)
    }

    /// The length of the table that `bytes` start with, by its sixteen counts.
    pub fn stored_len(bytes: &[u8]) -> Option<usize> {
        Some(16 + bytes.get(..16)?.iter().map(|&count| usize::from(count)).sum::<usize>())
    }

    /// Whether [`parse`](Self::parse) makes this table of `bytes`.
    pub fn is_stored_as(&self, bytes: &[u8]) -> bool {
        bytes.strip_prefix(&self.counts).is_some_and(|symbols| self.symbols.starts_with(symbols))
    }

    /// The code at the top of `window`. This needs no lookup table, and is slow.
    pub fn code_at(&self, window: u64) -> Option<Code> {
        let (mut first, mut index) = (0, 0);
        for (len, &count) in (1..).zip(&self.counts) {
            let bits = (window >> (64 - len)) as u32;
            if bits - first < count.into() {
                return Some(Code {
                    symbol: self.symbols[(index + bits - first) as usize],
                    len,
                    bits,
                });
            }
            (first, index) = ((first + u32::from(count)) << 1, index + u32::from(count));
        }
        None
    }

    pub fn write(&self, class: Class, slot: usize, out: &mut Vec<u8>) {
        out.push((class as u8) << 4 | slot as u8);
        out.extend(self.counts);
        self.for_each_code(|code| out.push(code.symbol));
    }

    /// Visits the codes in ascending order.
    #[inline]
    pub fn for_each_code(&self, mut visit: impl FnMut(Code)) {
        let (mut bits, mut symbols) = (0, self.symbols.iter());
        for (len, &count) in (1..).zip(&self.counts) {
            for &symbol in symbols.by_ref().take(usize::from(count)) {
                visit(Code { symbol, len, bits });
                bits += 1;
            }
            bits <<= 1;
        }
    }
}

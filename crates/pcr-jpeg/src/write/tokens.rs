//! A scan's symbols, held until their counts have decided the Huffman tables.

use crate::huffman::Class;

/// Four tables of 256 symbols, then [`RAW`], rounded up so that no token can index past it.
pub(super) const ALPHABET: usize = 2048;
/// The symbol with an empty code, for bits that go out as they are.
pub(super) const RAW: u32 = 1024;

pub(super) fn table_base(class: Class, slot: usize) -> u32 {
    (2 * class as u32 + slot as u32) << 8
}

/// A symbol and up to 16 bits that follow its code.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Token(u32);

/// The token of every value, with its size as the symbol. One load takes a third of the instructions
/// that working it out does, and the few small values that are common stay in the cache.
static VALUES: [Token; 1 << 16] = {
    let (mut tokens, mut index) = ([Token(0); 1 << 16], 0);
    while index < tokens.len() {
        let value = index as i16 as i32;
        let size = 32 - value.unsigned_abs().leading_zeros();
        // A negative value has its magnitude's bits inverted.
        tokens[index] = Token::new(size, size, (value + (value >> 31)) as u32 & ((1 << size) - 1));
        index += 1;
    }
    tokens
};

impl Token {
    #[inline(always)]
    pub const fn new(symbol: u32, count: u32, bits: u32) -> Self {
        Self(symbol << 21 | count << 16 | bits)
    }

    /// The token of a value without the low `al` bits of its magnitude. Its symbol is the size.
    #[inline(always)]
    pub fn of_value(value: i16, al: u8) -> Self {
        let towards_zero = i32::from(value) + (i32::from(value) >> 31 & ((1 << al) - 1));
        VALUES[usize::from((towards_zero >> al) as u16)]
    }

    /// The union of two tokens' bits.
    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn symbol(self) -> usize {
        (self.0 >> 21) as usize
    }

    #[inline(always)]
    pub fn count(self) -> u32 {
        self.0 >> 16 & 31
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        u64::from(self.0 as u16)
    }
}

#[derive(Debug, Default)]
pub(super) struct Tokens {
    /// Longer than what is in use.
    pub storage: Vec<Token>,
    /// Where each restart interval ends in `storage`.
    pub ends: Vec<usize>,
}

/// Room for one block's tokens. A byte indexes it, so pushing needs no check.
pub(super) struct BlockTokens<'a> {
    slots: &'a mut [Token; 256],
    pub used: u8,
}

impl BlockTokens<'_> {
    #[inline(always)]
    pub fn push(&mut self, token: Token) {
        self.slots[usize::from(self.used)] = token;
        self.used = self.used.wrapping_add(1);
    }
}

impl Tokens {
    #[inline(always)]
    pub fn room(&mut self, at: usize) -> BlockTokens<'_> {
        if self.storage.len() < at + 256 {
            self.grow(at);
        }
        BlockTokens { slots: &mut self.storage[at..at + 256].as_chunks_mut().0[0], used: 0 }
    }

    #[cold]
    fn grow(&mut self, at: usize) {
        self.storage.resize(at + (1 << 14), Token::default());
    }

    pub fn frequencies(&self) -> [u32; ALPHABET] {
        // Two tallies, since counting the same symbol twice in a row waits for the first store.
        let (mut even, mut odd) = ([0; ALPHABET], [0; ALPHABET]);
        let (pairs, last) = self.storage[..self.ends.last().map_or(0, |&end| end)].as_chunks();
        for [first, second] in pairs {
            even[first.symbol()] += 1;
            odd[second.symbol()] += 1;
        }
        last.iter().for_each(|token| even[token.symbol()] += 1);
        even.iter_mut().zip(&odd).for_each(|(even, odd)| *even += odd);
        even
    }
}

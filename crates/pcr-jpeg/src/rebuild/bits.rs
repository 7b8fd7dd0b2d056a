//! Huffman codes by symbol, and a writer for them.

use crate::huffman::Table;
use crate::read::Bits;
use crate::write::Token;

pub(super) const END_OF_BLOCK: u8 = 0x00;
pub(super) const SIXTEEN_ZEROS: u8 = 0xF0;

/// The low `len` bits of `bits`, of which there are at most 32.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub bits: u32,
    pub len: u32,
}

impl Word {
    /// This word followed by `len` more bits.
    #[inline(always)]
    pub fn then(self, bits: u32, len: u32) -> Self {
        Self { bits: self.bits << len | bits, len: self.len + len }
    }

    /// This word with `bits` set as well.
    #[inline(always)]
    pub fn with(self, bits: u32) -> Self {
        Self { bits: self.bits | bits, ..self }
    }
}

/// A table, and the code of each symbol, with zeros after it in place of its value's bits. A symbol that the table lacks has an empty code.
pub(super) struct Codes {
    pub table: Table,
    by_symbol: [Word; 256],
}

impl Codes {
    pub fn new(table: Table) -> Self {
        let mut by_symbol = [Word::default(); 256];
        table.for_each_code(|code| {
            let word = &mut by_symbol[usize::from(code.symbol)];
            if word.len == 0 {
                *word =
                    Word { bits: code.bits, len: code.len }.then(0, u32::from(code.symbol & 15));
            }
        });
        Self { table, by_symbol }
    }

    #[inline(always)]
    pub fn of(&self, symbol: u8) -> Word {
        self.by_symbol[usize::from(symbol)]
    }

    /// The code of a run of zeros and a value without its low `al` bits, and then that value.
    #[inline(always)]
    pub fn value(&self, run: u32, value: i16, al: u8) -> Word {
        let token = Token::of_value(value, al);
        self.of((run << 4 | token.symbol() as u32) as u8).with(token.bits() as u32)
    }

    /// Reads a code and the value's bits after it. Gives the symbol and all those bits.
    fn read(&self, bits: &mut Bits) -> Option<(u8, Word)> {
        bits.refill();
        let code = self.table.code_at(bits.window)?;
        let len = code.len + u32::from(code.symbol & 15);
        Some((code.symbol, Word { bits: bits.take(len) as u32, len }))
    }
}

/// The tables of one component of a scan. A table that the scan does not use is `None`.
pub(super) struct Tables {
    pub dc: Option<Codes>,
    pub ac: Option<Codes>,
}

impl Tables {
    /// Appends the words of one block of a sequential or DC scan, and gives its DC difference.
    pub fn read_block(&self, bits: &mut Bits, words: &mut Vec<Word>) -> Option<i16> {
        let Some(dc) = &self.dc else {
            bits.refill();
            words.push(Word { bits: bits.take(1) as u32, len: 1 });
            return Some(0);
        };
        let (symbol, first) = dc.read(bits)?;
        words.push(first);
        let mut k = 1;
        while let Some(ac) = self.ac.as_ref().filter(|_| k < 64) {
            let (symbol, word) = ac.read(bits)?;
            words.push(word);
            k += if symbol & 15 == 0 && symbol != SIXTEEN_ZEROS { 64 } else { (symbol >> 4) + 1 };
        }
        // A value whose first bit is zero is negative.
        let ones = (1 << (symbol & 15)) - 1;
        let value = first.bits as i32 & ones;
        Some(if value > ones / 2 { value } else { value - ones } as i16)
    }
}

/// More than any block takes, at 32 bits for each coefficient.
const BLOCK_BYTES: usize = 512;

/// Writes bits to the start of a buffer, without byte stuffing.
pub(super) struct BitWriter<'a> {
    /// Longer than what is in use.
    bytes: &'a mut Vec<u8>,
    len: usize,
    /// The low `pending` bits of `word` are not yet in a whole byte.
    word: u64,
    pending: u32,
}

/// Room for one block's bits. Its size is known, so writing needs no check.
pub(super) struct Room<'a> {
    bytes: &'a mut [u8; BLOCK_BYTES + 8],
    used: usize,
    word: u64,
    pending: u32,
}

impl<'a> BitWriter<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { bytes, len: 0, word: 0, pending: 0 }
    }

    /// The number of bits written.
    #[inline(always)]
    pub fn position(&self) -> usize {
        8 * self.len + self.pending as usize
    }

    /// Lets `write` add up to a block's worth of bits.
    #[inline(always)]
    pub fn block<T>(&mut self, write: impl FnOnce(&mut Room) -> T) -> T {
        if self.bytes.len() < self.len + BLOCK_BYTES + 8 {
            grow(self.bytes, self.len);
        }
        let bytes = &mut self.bytes[self.len..][..BLOCK_BYTES + 8].as_chunks_mut().0[0];
        let mut room = Room { bytes, used: 0, word: self.word, pending: self.pending };
        let result = write(&mut room);
        (self.len, self.word, self.pending) = (self.len + room.used, room.word, room.pending);
        result
    }

    /// Fills the last byte with the low bits of `padding`, and gives all the bytes.
    #[inline(always)]
    pub fn finish(self, padding: u8) -> &'a [u8] {
        if self.pending > 0 {
            self.bytes[self.len] =
                (self.word << (8 - self.pending)) as u8 | padding & 0xFF >> self.pending;
        }
        &self.bytes[..self.len + usize::from(self.pending > 0)]
    }
}

#[cold]
fn grow(bytes: &mut Vec<u8>, used: usize) {
    bytes.resize(used + 8 * BLOCK_BYTES, 0);
}

impl Room<'_> {
    /// Every call stores eight bytes, which is cheaper than a branch that cannot be predicted.
    #[inline(always)]
    pub fn put(&mut self, word: Word) {
        self.word = self.word << word.len | u64::from(word.bits);
        self.pending += word.len;
        let at = self.used % BLOCK_BYTES;
        self.bytes[at..at + 8].copy_from_slice(&self.word.rotate_right(self.pending).to_be_bytes());
        self.used += self.pending as usize / 8;
        self.pending %= 8;
    }
}

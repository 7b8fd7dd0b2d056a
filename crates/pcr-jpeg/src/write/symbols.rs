//! From coefficients to the symbols of a scan (annexes F and G of the standard).

use std::ops::Range;

use pcr_simd::{Kernel, Masks, Plain, Simd};

use super::table_slot;
use super::tokens::{BlockTokens, RAW, Token, Tokens, table_base};
use crate::coefficients::Coefficients;
use crate::huffman::Class;
use crate::syntax::{Frame, ScanSpec};

const SIXTEEN_ZEROS: u32 = 0xF0;
const MAX_ENDED_BLOCKS: u32 = 0x7FFF;

pub(super) struct Symbols<'a> {
    pub frame: &'a Frame,
    pub coefficients: &'a Coefficients,
    pub spec: &'a ScanSpec,
    pub mcus: usize,
    pub interval: usize,
    pub tokens: &'a mut Tokens,
}

impl Kernel for Symbols<'_> {
    /// Whether every value fits the 15 bits that a symbol can state.
    type Output = bool;

    #[inline(always)]
    fn plain(self) -> bool {
        self.run(Plain)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> bool {
        if simd.has_fast_deposit() { self.run(simd) } else { self.plain() }
    }
}

impl Symbols<'_> {
    #[inline(always)]
    fn run<M: Masks>(mut self, masks: M) -> bool {
        self.tokens.ends.clear();
        let (mut len, mut magnitudes) = (0, 0);
        for start in (0..self.mcus).step_by(self.interval) {
            let mcus = start..self.mcus.min(start + self.interval);
            len = match self.spec.ss {
                0 => self.interleaved(masks, mcus, len, &mut magnitudes),
                _ => self.band(masks, mcus, len, &mut magnitudes),
            };
            self.tokens.ends.push(len);
        }
        magnitudes < 1 << 15
    }

    /// Adds tokens at `len`, and gives the new length.
    #[inline(always)]
    fn interleaved<M: Masks>(
        &mut self,
        masks: M,
        mcus: Range<usize>,
        mut len: usize,
        magnitudes: &mut u32,
    ) -> usize {
        let (frame, spec) = (self.frame, self.spec);
        let mut sources: [(&[[i16; 64]], usize); 4] = Default::default();
        for (place, c) in spec.indices().enumerate() {
            sources[place] = (self.coefficients.blocks(c), table_slot(frame, spec, c));
        }
        let mut predictions = [0i16; 4];
        frame.walk(
            spec,
            mcus,
            #[inline(always)]
            |place, index| {
                let (blocks, slot) = sources[place];
                let block = index.map(|index| &blocks[index]);
                // A padding block repeats the last DC, which is the cheapest to code.
                let dc = block.map_or(predictions[place], |block| block[0] >> spec.al);
                let mut room = self.tokens.room(len);
                if spec.ah > 0 {
                    room.push(Token::new(RAW, 1, dc as u32 & 1));
                } else {
                    let change = dc.wrapping_sub(std::mem::replace(&mut predictions[place], dc));
                    room.push(value_token(table_base(Class::Dc, slot), change, 0, magnitudes));
                }
                if spec.se > 0 {
                    let (table, block) = (table_base(Class::Ac, slot), block.unwrap_or(&[0; 64]));
                    let coded = masks.magnitude_has(block, u16::MAX) & !1;
                    first_pass(&mut room, table, block, coded, (1, 0), magnitudes);
                    if coded >> 63 == 0 {
                        room.push(Token::new(table, 0, 0));
                    }
                }
                len += usize::from(room.used);
            },
        );
        len
    }

    #[inline(always)]
    fn band<M: Masks>(
        &mut self,
        masks: M,
        blocks: Range<usize>,
        mut len: usize,
        magnitudes: &mut u32,
    ) -> usize {
        let (spec, table) = (*self.spec, table_base(Class::Ac, 0));
        let band = spec.band();
        // One token ends a run of blocks, and stands at its start: it is rewritten as the run grows.
        let (mut ended, mut ended_at) = (0u32, 0);
        for block in &self.coefficients.blocks(spec.component())[blocks] {
            let mut room = self.tokens.room(len);
            let (coded, mut corrections);
            if spec.ah == 0 {
                coded = masks.magnitude_has(block, u16::MAX << spec.al) & band;
                corrections = Corrections::default();
                first_pass(&mut room, table, block, coded, (spec.ss, spec.al), magnitudes);
            } else {
                let known = masks.magnitude_has(block, u16::MAX << spec.ah) & band;
                let ones = masks.magnitude_has(block, 1 << spec.al) & band;
                coded = ones & !known;
                corrections = Corrections {
                    bits: masks.extract(ones, known).reverse_bits(),
                    left: known.count_ones(),
                };
                let signs = masks.negative(block);
                refine(masks, &mut room, spec.ss, [band & !known, coded, signs], &mut corrections);
            }
            let open = coded >> spec.se == 0;
            if coded != 0 || ended == MAX_ENDED_BLOCKS {
                ended = 0;
            }
            let starts = open & (ended == 0);
            ended_at = if starts { len + usize::from(room.used) } else { ended_at };
            room.used += u8::from(starts);
            if corrections.left > 0 {
                corrections.push(&mut room, RAW, (0, 0), corrections.left);
            }
            len += usize::from(room.used);
            if open {
                ended += 1;
                let size = ended.ilog2();
                self.tokens.storage[ended_at] =
                    Token::new(table | size << 4, size, ended ^ 1 << size);
            }
        }
        len
    }
}

/// The token for a value without its low `al` bits. `symbol` lacks only the size.
#[inline(always)]
fn value_token(symbol: u32, value: i16, al: u8, magnitudes: &mut u32) -> Token {
    let magnitude = u32::from(value.unsigned_abs()) >> al;
    *magnitudes |= magnitude;
    let size = 32 - magnitude.leading_zeros();
    Token::new(symbol | size, size, (magnitude ^ (value >> 15) as u32) & ((1 << size) - 1))
}

#[inline(always)]
fn first_pass(
    room: &mut BlockTokens,
    table: u32,
    block: &[i16; 64],
    mut coded: u64,
    (ss, al): (u8, u8),
    magnitudes: &mut u32,
) {
    let mut next = u32::from(ss);
    while coded != 0 {
        let k = coded.trailing_zeros();
        let mut run = k - next;
        while run > 15 {
            room.push(Token::new(table | SIXTEEN_ZEROS, 0, 0));
            run -= 16;
        }
        room.push(value_token(table | run << 4, block[k as usize], al, magnitudes));
        next = k + 1;
        coded &= coded - 1;
    }
}

/// Codes each newly nonzero coefficient, with the corrections of the older ones before it.
#[inline(always)]
fn refine<M: Masks>(
    masks: M,
    room: &mut BlockTokens,
    ss: u8,
    [mut zeros, mut new, signs]: [u64; 3],
    corrections: &mut Corrections,
) {
    let (table, mut next) = (table_base(Class::Ac, 0), u32::from(ss));
    while new != 0 {
        let mut k = new.trailing_zeros();
        let run = (zeros & (new ^ (new - 1))).count_ones() - 1;
        if run > 15 {
            k = masks.nth_bit(zeros, 15).trailing_zeros();
            corrections.push(room, table | SIXTEEN_ZEROS, (0, 0), k - next - 15);
        } else {
            let positive = (!signs >> k & 1) as u32;
            corrections.push(room, table | run << 4 | 1, (1, positive), k - next - run);
            new &= new - 1;
        }
        zeros &= !1 << k;
        next = k + 1;
    }
}

/// A block's correction bits that have not gone out, from the top of `bits` down.
#[derive(Default)]
struct Corrections {
    bits: u64,
    left: u32,
}

impl Corrections {
    /// Pushes `symbol`, a sign bit if there is one, and the next `count` corrections.
    #[inline(always)]
    fn push(
        &mut self,
        room: &mut BlockTokens,
        mut symbol: u32,
        (mut signs, mut sign): (u32, u32),
        mut count: u32,
    ) {
        self.left -= count;
        while count > 15 {
            room.push(Token::new(symbol, signs + 15, sign << 15 | self.take(15)));
            (symbol, signs, sign, count) = (RAW, 0, 0, count - 15);
        }
        room.push(Token::new(symbol, signs + count, sign << count | self.take(count)));
    }

    #[inline(always)]
    fn take(&mut self, count: u32) -> u32 {
        let taken = self.bits >> 1 >> (63 - count);
        self.bits <<= count;
        taken as u32
    }
}

//! From coefficients to the symbols of a scan (annexes F and G of the standard).

use std::hint::select_unpredictable as select;
use std::ops::Range;

use pcr_simd::{Kernel, LoopedDeposit, Masks, Plain, Simd};

use super::table_slot;
use super::tokens::{BlockTokens, RAW, Token, Tokens, table_base};
use crate::coefficients::Coefficients;
use crate::huffman::Class;
use crate::syntax::{Frame, ScanSpec};

const SIXTEEN_ZEROS: u32 = 0xF0;
const MAX_ENDED_BLOCKS: u32 = 0x7FFF;
/// Blocks whose masks are made together.
const CHUNK: usize = 32;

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
        if simd.has_fast_deposit() { self.run(simd) } else { self.run(LoopedDeposit(simd)) }
    }
}

impl Symbols<'_> {
    #[inline(always)]
    fn run<M: Masks>(mut self, masks: M) -> bool {
        self.tokens.ends.clear();
        let (mut len, mut sizes) = (0, Token::default());
        for start in (0..self.mcus).step_by(self.interval) {
            let mcus = start..self.mcus.min(start + self.interval);
            len = match *self.spec {
                ScanSpec { se: 0, .. } if self.spec.components().len() == 1 => {
                    self.dc(mcus, len, &mut sizes)
                }
                ScanSpec { ss: 0, .. } => self.interleaved(masks, mcus, len, &mut sizes),
                ScanSpec { ah: 0, .. } => self.band::<M, false>(masks, mcus, len, &mut sizes),
                _ => self.band::<M, true>(masks, mcus, len, &mut sizes),
            };
            self.tokens.ends.push(len);
        }
        sizes.count() < 16
    }

    /// Adds tokens at `len`, and gives the new length.
    #[inline(always)]
    fn interleaved<M: Masks>(
        &mut self,
        masks: M,
        mcus: Range<usize>,
        mut len: usize,
        sizes: &mut Token,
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
                    room.push(value_token(table_base(Class::Dc, slot), change, 0, sizes));
                }
                if spec.se > 0 {
                    let (table, block) = (table_base(Class::Ac, slot), block.unwrap_or(&[0; 64]));
                    let coded = masks.magnitude_has(block, u16::MAX) & !1;
                    first_pass(&mut room, table, block, coded, (1, 0), sizes);
                    if coded >> 63 == 0 {
                        room.push(Token::new(table, 0, 0));
                    }
                }
                len += usize::from(room.used);
            },
        );
        len
    }

    /// A DC scan of one component, whose blocks lie in coding order.
    #[inline(always)]
    fn dc(&mut self, blocks: Range<usize>, mut len: usize, sizes: &mut Token) -> usize {
        let (spec, mut prediction) = (self.spec, 0);
        for chunk in self.coefficients.blocks(spec.component())[blocks].chunks(16) {
            let (mut room, values) = (self.tokens.room(len), chunk.iter().map(|b| b[0] >> spec.al));
            if spec.ah > 0 {
                let bits = values.fold(0, |bits, dc| bits << 1 | dc as u32 & 1);
                room.push(Token::new(RAW, chunk.len() as u32, bits));
            } else {
                for dc in values {
                    let change = dc.wrapping_sub(std::mem::replace(&mut prediction, dc));
                    room.push(value_token(table_base(Class::Dc, 0), change, 0, sizes));
                }
            }
            len += usize::from(room.used);
        }
        len
    }

    #[inline(always)]
    fn band<M: Masks, const REFINES: bool>(
        &mut self,
        masks: M,
        blocks: Range<usize>,
        mut len: usize,
        sizes: &mut Token,
    ) -> usize {
        let (spec, table) = (*self.spec, table_base(Class::Ac, 0));
        // One token ends a run of blocks, and stands at its start: it is rewritten as the run grows.
        let (mut ended, mut ended_at) = (0u32, 0);
        let mut bands = [Band::default(); CHUNK];
        // Two loops, so that the one that mispredicts has no masks to wait for afterwards.
        for chunk in self.coefficients.blocks(spec.component())[blocks].chunks(CHUNK) {
            for (band, block) in bands.iter_mut().zip(chunk) {
                band.fill::<M, REFINES>(masks, block, &spec);
            }
            for (band, block) in bands.iter().zip(chunk) {
                let (mut room, mut corrections) = (self.tokens.room(len), band.corrections);
                if REFINES {
                    let parts = [band.zeros, band.coded, band.signs];
                    refine(masks, &mut room, spec.ss, parts, &mut corrections);
                } else {
                    first_pass(&mut room, table, block, band.coded, (spec.ss, spec.al), sizes);
                }
                let open = band.coded >> spec.se == 0;
                ended = select((band.coded != 0) | (ended == MAX_ENDED_BLOCKS), 0, ended);
                let starts = open & (ended == 0);
                ended_at = select(starts, len + usize::from(room.used), ended_at);
                room.used += u8::from(starts);
                if REFINES {
                    let left = corrections.left;
                    corrections.push(&mut room, RAW, (0, 0), left);
                    room.used -= u8::from(left == 0);
                }
                len += usize::from(room.used);
                // A block that is not open writes past the last token, which saves a branch.
                ended += u32::from(open);
                // `ilog2` would compile to `bsr`, which is slow on AMD processors.
                let size = 32 - (ended >> 1).leading_zeros();
                self.tokens.storage[select(open, ended_at, len)] =
                    Token::new(table | size << 4, size, ended ^ 1 << size);
            }
        }
        len
    }
}

/// One block's band, as masks. A first pass needs only `coded`.
#[derive(Clone, Copy, Default)]
struct Band {
    /// The coefficients that this scan makes nonzero.
    coded: u64,
    /// Those that were zero before it.
    zeros: u64,
    signs: u64,
    corrections: Corrections,
}

impl Band {
    #[inline(always)]
    fn fill<M: Masks, const REFINES: bool>(
        &mut self,
        masks: M,
        block: &[i16; 64],
        spec: &ScanSpec,
    ) {
        if !REFINES {
            self.coded = masks.magnitude_has(block, u16::MAX << spec.al) & spec.band();
            return;
        }
        let known = masks.magnitude_has(block, u16::MAX << spec.ah) & spec.band();
        let ones = masks.magnitude_has(block, 1 << spec.al) & spec.band();
        (self.coded, self.zeros) = (ones & !known, spec.band() & !known);
        self.signs = masks.negative(block);
        self.corrections = Corrections {
            bits: masks.extract(ones, known).reverse_bits(),
            left: known.count_ones(),
        };
    }
}

/// The token for a value without its low `al` bits. `symbol` lacks only the size, which is noted in `sizes`.
#[inline(always)]
fn value_token(symbol: u32, value: i16, al: u8, sizes: &mut Token) -> Token {
    let token = Token::of_value(value, al);
    *sizes = sizes.with(token);
    token.with(Token::new(symbol, 0, 0))
}

#[inline(always)]
fn first_pass(
    room: &mut BlockTokens,
    table: u32,
    block: &[i16; 64],
    mut coded: u64,
    (ss, al): (u8, u8),
    sizes: &mut Token,
) {
    let mut next = u32::from(ss);
    while coded != 0 {
        let k = coded.trailing_zeros();
        let mut run = k - next;
        while run > 15 {
            room.push(Token::new(table | SIXTEEN_ZEROS, 0, 0));
            run -= 16;
        }
        room.push(value_token(table | run << 4, block[k as usize], al, sizes));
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
#[derive(Clone, Copy, Default)]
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

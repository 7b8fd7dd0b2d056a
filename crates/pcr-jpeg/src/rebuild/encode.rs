//! Encodes one scan as its source did (annexes F and G of the standard).
//!
//! The coefficients and tables decide nearly every bit. Where an encoder was free to choose, this
//! one asks [`Choices`]: the source when a file is described, and the description when it is rebuilt.

use std::ops::Range;

use pcr_simd::{Kernel, LoopedDeposit, Masks, Plain, Simd};

use super::bits::{BitWriter, Codes, END_OF_BLOCK, Room, SIXTEEN_ZEROS, Tables, Word};
use super::steps::{BandEnd, IntervalEnd, Scan};
use crate::coefficients::Coefficients;
use crate::syntax::Frame;
use crate::syntax::marker::RST0;

const LONGEST_RUN: usize = 0x7FFF;

/// What the coefficients do not say. Each `position` counts the bits of the restart interval so far.
pub(super) trait Choices {
    /// Appends the words of a block that only pads an MCU, and gives its DC difference.
    fn padding_block(
        &mut self,
        position: usize,
        usual: Word,
        tables: &Tables,
        words: &mut Vec<Word>,
    ) -> i16;

    /// How a block ends that has `zeros` coefficients left, when `usual` blocks would end together.
    fn band_end(&mut self, position: usize, codes: &Codes, zeros: u32, usual: usize) -> BandEnd;

    fn interval_end(&mut self, position: usize) -> IntervalEnd<'_>;
}

pub(super) struct ScanEncoder<'a> {
    pub frame: &'a Frame,
    pub coefficients: &'a Coefficients,
    pub scan: &'a Scan<'a>,
    /// For each component of the scan.
    pub tables: &'a [Tables],
    pub choices: &'a mut dyn Choices,
    pub unstuffed: &'a mut Vec<u8>,
    pub out: &'a mut Vec<u8>,
}

impl Kernel for ScanEncoder<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        self.run(Plain);
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        if simd.has_fast_deposit() { self.run(simd) } else { self.run(LoopedDeposit(simd)) }
    }
}

impl ScanEncoder<'_> {
    #[inline(always)]
    fn run<M: Masks>(mut self, masks: M) {
        let mut unstuffed = std::mem::take(self.unstuffed);
        let mcus = self.frame.mcus(&self.scan.spec).iter().product();
        let interval = if self.scan.interval == 0 { mcus } else { self.scan.interval };
        for (index, start) in (0..mcus).step_by(interval).enumerate() {
            if index > 0 {
                self.out.extend([0xFF, RST0 + ((index - 1) % 8) as u8]);
            }
            let (mcus, mut writer) =
                (start..mcus.min(start + interval), BitWriter::new(&mut unstuffed));
            match &self.tables[0].ac {
                Some(codes) if self.scan.spec.ss > 0 => self.band(masks, mcus, codes, &mut writer),
                _ => self.interleaved(masks, mcus, &mut writer),
            }
            let end = self.choices.interval_end(writer.position());
            crate::write::stuff(writer.finish(end.padding), self.out);
            self.out.extend_from_slice(end.stray);
        }
        *self.unstuffed = unstuffed;
    }

    /// A sequential scan, a DC scan or a DC refinement.
    #[inline(always)]
    fn interleaved<M: Masks>(&mut self, masks: M, mcus: Range<usize>, writer: &mut BitWriter) {
        let (spec, tables, choices) = (&self.scan.spec, self.tables, &mut *self.choices);
        let mut planes: [&[[i16; 64]]; 4] = Default::default();
        for (place, c) in spec.indices().enumerate() {
            planes[place] = self.coefficients.blocks(c);
        }
        let (mut predictions, mut words) = ([0i16; 4], Vec::new());
        self.frame.walk(
            spec,
            mcus,
            #[inline(always)]
            |place, index| {
                let (tables, previous) = (&tables[place], predictions[place]);
                let block = index.map(|index| &planes[place][index]);
                let dc = block.map_or(previous, |block| block[0] >> spec.al);
                let first = match &tables.dc {
                    Some(codes) => codes.value(0, dc.wrapping_sub(previous), 0),
                    None => Word { bits: dc as u32 & 1, len: 1 },
                };
                let Some(block) = block else {
                    let end = tables.ac.as_ref().map_or(Word::default(), |ac| ac.of(END_OF_BLOCK));
                    let usual = first.then(end.bits, end.len);
                    words.clear();
                    let change =
                        choices.padding_block(writer.position(), usual, tables, &mut words);
                    predictions[place] = previous.wrapping_add(change);
                    writer.block(|room| words.iter().for_each(|&word| room.put(word)));
                    return;
                };
                predictions[place] = dc;
                let Some(codes) = &tables.ac else {
                    return writer.block(
                        #[inline(always)]
                        |room| room.put(first),
                    );
                };
                let coded = masks.magnitude_has(block, u16::MAX) & !1;
                let next = writer.block(
                    #[inline(always)]
                    |room| {
                        room.put(first);
                        first_pass(room, codes, block, coded, 1, 0)
                    },
                );
                if next < 64 {
                    let end = choices.band_end(writer.position(), codes, 64 - next, 1);
                    end_band(writer, codes, end, 64 - next);
                }
            },
        );
    }

    /// An AC scan.
    #[inline(always)]
    fn band<M: Masks>(
        &mut self,
        masks: M,
        range: Range<usize>,
        codes: &Codes,
        writer: &mut BitWriter,
    ) {
        let spec = self.scan.spec;
        let (blocks, band) = (&self.coefficients.blocks(spec.component())[range], spec.band());
        let earlier = if spec.ah == 0 { 0 } else { u16::MAX << spec.ah };
        let longest_run = if self.scan.has_runs { LONGEST_RUN } else { 1 };
        let (mut at, mut next_coded) = (0, 0);
        while at < blocks.len() {
            let block = &blocks[at];
            let mut known = masks.magnitude_has(block, earlier) & band;
            let coded = masks.magnitude_has(block, u16::MAX << spec.al) & band & !known;
            let ones = masks.magnitude_has(block, 1 << spec.al);
            let next = writer.block(
                #[inline(always)]
                |room| match spec.ah {
                    0 => first_pass(room, codes, block, coded, spec.ss.into(), spec.al),
                    _ => {
                        let zeros = band & !known;
                        refine(masks, room, codes, block, [zeros, coded, ones], &mut known);
                        (64 - coded.leading_zeros()).max(spec.ss.into())
                    }
                },
            );
            at += 1;
            if next > spec.se.into() {
                continue;
            }
            next_coded = next_coded.max(at);
            while let Some(block) = blocks.get(next_coded)
                && masks.magnitude_has(block, u16::MAX << spec.al)
                    & !masks.magnitude_has(block, earlier)
                    & band
                    == 0
            {
                next_coded += 1;
            }
            // A refinement has no use for needless runs of sixteen zeros, so it is offered none.
            let zeros = if spec.ah == 0 { u32::from(spec.se) + 1 - next } else { 0 };
            let usual = longest_run.min(next_coded - at + 1);
            let end = self.choices.band_end(writer.position(), codes, zeros, usual);
            let others = end_band(writer, codes, end, zeros);
            if spec.ah > 0 {
                writer.block(
                    #[inline(always)]
                    |room| correct(masks, room, ones, known),
                );
                for block in &blocks[at..at + others] {
                    let known = masks.magnitude_has(block, earlier) & band;
                    let ones = masks.magnitude_has(block, 1 << spec.al);
                    writer.block(
                        #[inline(always)]
                        |room| correct(masks, room, ones, known),
                    );
                }
            }
            at += others;
        }
    }
}

/// Writes the end of a block, and gives the number of later blocks that end with it.
#[inline(always)]
fn end_band(writer: &mut BitWriter, codes: &Codes, end: BandEnd, zeros: u32) -> usize {
    writer.block(
        #[inline(always)]
        |room| {
            for _ in 0..end.zero_runs {
                room.put(codes.of(SIXTEEN_ZEROS));
            }
            if end.zero_runs > 0 && 16 * end.zero_runs >= zeros {
                return 0;
            }
            let size = end.blocks.ilog2();
            room.put(codes.of((size << 4) as u8).then(end.blocks as u32 ^ 1 << size, size));
            end.blocks - 1
        },
    )
}

/// Writes the `coded` coefficients from `next` on, and gives the place after the last.
#[inline(always)]
fn first_pass(
    room: &mut Room,
    codes: &Codes,
    block: &[i16; 64],
    mut coded: u64,
    mut next: u32,
    al: u8,
) -> u32 {
    while coded != 0 {
        let k = coded.trailing_zeros();
        let mut run = k - next;
        while run > 15 {
            room.put(codes.of(SIXTEEN_ZEROS));
            run -= 16;
        }
        room.put(codes.value(run, block[k as usize], al));
        next = k + 1;
        coded &= coded - 1;
    }
    next
}

/// Writes each newly nonzero coefficient, with the corrections of the `known` ones before it.
/// Those are taken out of `known`.
#[inline(always)]
fn refine<M: Masks>(
    masks: M,
    room: &mut Room,
    codes: &Codes,
    block: &[i16; 64],
    [mut zeros, mut new, ones]: [u64; 3],
    known: &mut u64,
) {
    while new != 0 {
        let mut k = new.trailing_zeros();
        let run = (zeros & ((1 << k) - 1)).count_ones();
        if run > 15 {
            k = masks.nth_bit(zeros, 15).trailing_zeros();
            room.put(codes.of(SIXTEEN_ZEROS));
        } else {
            room.put(codes.of((run << 4 | 1) as u8).with(u32::from(block[k as usize] > 0)));
            new &= new - 1;
        }
        correct(masks, room, ones, *known & ((1 << k) - 1));
        zeros &= !1 << k;
        *known &= !1 << k;
    }
}

/// Writes the bit of `ones` for each coefficient in `known`, from the lowest up.
#[inline(always)]
fn correct<M: Masks>(masks: M, room: &mut Room, ones: u64, known: u64) {
    let (mut bits, mut len) = (masks.extract(ones, known).reverse_bits(), known.count_ones());
    if len > 32 {
        room.put(Word { bits: (bits >> 32) as u32, len: 32 });
        (bits, len) = (bits << 32, len - 32);
    }
    room.put(Word { bits: (bits >> 1 >> (63 - len)) as u32, len });
}

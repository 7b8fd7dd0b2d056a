//! Takes an encoder's choices from a description.

use super::MALFORMED;
use super::bits::{Codes, Tables, Word};
use super::encode::Choices;
use super::steps::{BandEnd, IntervalEnd, Reader, Scan};
use crate::Result;
use crate::read::Bits;

pub(super) struct Replay<'a> {
    padding: u8,
    /// With zeros after them, since [`Bits`] loads whole words.
    padding_blocks: Vec<u8>,
    padding_bytes: usize,
    padding_position: usize,
    band_ends: Exceptions<'a>,
    interval_ends: Exceptions<'a>,
    /// After a fault the scan is finished with the usual choices, and then refused.
    is_malformed: bool,
}

/// A list of the choices that were not the usual one.
struct Exceptions<'a> {
    list: Reader<'a>,
    /// The usual choices before the next entry, if there is one.
    usual: Option<usize>,
}

impl<'a> Exceptions<'a> {
    fn new(list: &'a [u8]) -> Self {
        let mut list = Reader(list);
        Self { usual: list.number(), list }
    }

    /// `None` for a usual choice, and otherwise what `read` makes of its entry.
    #[inline]
    fn next<T>(&mut self, read: impl FnOnce(&mut Reader<'a>) -> T) -> Option<T> {
        let usual = self.usual.as_mut()?;
        if *usual > 0 {
            *usual -= 1;
            return None;
        }
        let entry = read(&mut self.list);
        self.usual = self.list.number();
        Some(entry)
    }

    fn is_used_up(&self) -> bool {
        self.usual.is_none() && self.list.0.is_empty()
    }
}

impl<'a> Replay<'a> {
    pub fn new(scan: &Scan<'a>) -> Self {
        Self {
            padding: scan.padding,
            padding_blocks: [scan.padding_blocks, &[0; 16]].concat(),
            padding_bytes: scan.padding_blocks.len(),
            padding_position: 0,
            band_ends: Exceptions::new(scan.band_ends),
            interval_ends: Exceptions::new(scan.interval_ends),
            is_malformed: false,
        }
    }

    /// Checks that the scan took all that its step holds, and no more.
    pub fn finish(self) -> Result<()> {
        let is_used_up = self.padding_position.div_ceil(8) == self.padding_bytes
            && self.band_ends.is_used_up()
            && self.interval_ends.is_used_up();
        if is_used_up && !self.is_malformed { Ok(()) } else { Err(MALFORMED) }
    }
}

impl Choices for Replay<'_> {
    fn padding_block(
        &mut self,
        _: usize,
        usual: Word,
        tables: &Tables,
        words: &mut Vec<Word>,
    ) -> i16 {
        if self.padding_bytes == 0 {
            words.push(usual);
            return 0;
        }
        let mut bits = Bits::at(&self.padding_blocks, self.padding_position);
        let difference = tables.read_block(&mut bits, words);
        self.padding_position = bits.position();
        self.is_malformed |= difference.is_none();
        difference.unwrap_or(0)
    }

    fn band_end(&mut self, _: usize, _: &Codes, zeros: u32, usual: usize) -> BandEnd {
        let entry = self.band_ends.next(|list| {
            let end = BandEnd { zero_runs: list.byte()?.into(), blocks: list.number()? };
            (end.zero_runs <= zeros.div_ceil(16) && (1..=usual).contains(&end.blocks))
                .then_some(end)
        });
        self.is_malformed |= matches!(entry, Some(None));
        entry.flatten().unwrap_or(BandEnd { zero_runs: 0, blocks: usual })
    }

    fn interval_end(&mut self, _: usize) -> IntervalEnd<'_> {
        let entry = (self.interval_ends)
            .next(|list| Some(IntervalEnd { padding: list.byte()?, stray: list.bytes()? }));
        self.is_malformed |= matches!(entry, Some(None));
        entry.flatten().unwrap_or(IntervalEnd { padding: self.padding, stray: &[] })
    }
}

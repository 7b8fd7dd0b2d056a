//! Finds the choices that a source's encoder made, by reading its data in step with our own encoder.
//!
//! Nothing here notices when the two fall out of step. The rebuild that follows does.

use super::bits::{BitWriter, Codes, SIXTEEN_ZEROS, Tables, Word};
use super::encode::Choices;
use super::steps::{BandEnd, IntervalEnd, Writer};
use crate::read::Bits;
use crate::syntax::marker::{RST0, RST7};
use crate::syntax::{Scan, Stream};

pub(super) struct Observer<'a> {
    source: &'a Stream,
    scan: &'a Scan,
    /// The scan's data as it is in the file, from the current restart interval on.
    stuffed: &'a [u8],
    padding_blocks: Vec<Word>,
    has_unusual_padding_block: bool,
    band_ends: Writer,
    usual_band_ends: usize,
    /// The end of each interval so far, and a mask of the bits that pad it.
    interval_ends: Vec<(IntervalEnd<'a>, u8)>,
}

/// The parts of a scan's step that come from observing it.
pub(super) struct Observed {
    pub padding: u8,
    pub padding_blocks: Vec<u8>,
    pub band_ends: Vec<u8>,
    pub interval_ends: Vec<u8>,
}

impl Default for Observed {
    /// What libjpeg and most other encoders choose.
    fn default() -> Self {
        Self { padding: 0xFF, padding_blocks: vec![], band_ends: vec![], interval_ends: vec![] }
    }
}

impl<'a> Observer<'a> {
    pub fn new(source: &'a Stream, scan: &'a Scan, stuffed: &'a [u8]) -> Self {
        Self {
            source,
            scan,
            stuffed,
            padding_blocks: Vec::new(),
            has_unusual_padding_block: false,
            band_ends: Writer::default(),
            usual_band_ends: 0,
            interval_ends: Vec::new(),
        }
    }

    pub fn finish(self) -> Observed {
        let mut scratch = Vec::new();
        let mut blocks = BitWriter::new(&mut scratch);
        for &word in self.padding_blocks.iter().filter(|_| self.has_unusual_padding_block) {
            blocks.block(|room| room.put(word));
        }
        let is_usual = |padding: u8, (end, mask): &(IntervalEnd, u8)| {
            end.padding == padding & mask && end.stray.is_empty()
        };
        let count =
            |padding| self.interval_ends.iter().filter(|end| is_usual(padding, end)).count();
        let padding = if count(0) > count(0xFF) { 0 } else { 0xFF };
        let (mut interval_ends, mut usual) = (Writer::default(), 0);
        for end in &self.interval_ends {
            if is_usual(padding, end) {
                usual += 1;
                continue;
            }
            interval_ends.number(std::mem::take(&mut usual));
            interval_ends.0.push(end.0.padding);
            interval_ends.bytes(end.0.stray);
        }
        Observed {
            padding,
            padding_blocks: blocks.finish(0).into(),
            band_ends: self.band_ends.0,
            interval_ends: interval_ends.0,
        }
    }

    /// Where the current restart interval starts in the source's unstuffed data, in bits.
    fn start(&self) -> usize {
        self.source.bits(self.scan, self.interval_ends.len()).start
    }

    fn bits(&self, position: usize) -> Bits<'a> {
        Bits::at(&self.source.data, self.start() + position)
    }
}

impl Choices for Observer<'_> {
    fn padding_block(
        &mut self,
        position: usize,
        usual: Word,
        tables: &Tables,
        words: &mut Vec<Word>,
    ) -> i16 {
        let difference = tables.read_block(&mut self.bits(position), words).unwrap_or(0);
        let is_usual = words.iter().map(|word| word.len).sum::<u32>() == usual.len
            && self.bits(position).take(usual.len) == usual.bits.into();
        self.has_unusual_padding_block |= !is_usual || difference != 0;
        self.padding_blocks.extend_from_slice(words);
        difference
    }

    fn band_end(&mut self, position: usize, codes: &Codes, zeros: u32, usual: usize) -> BandEnd {
        let (mut bits, mut end) = (self.bits(position), BandEnd { zero_runs: 0, blocks: usual });
        while let Some(code) = codes.table.code_at(bits.window) {
            bits.skip(code.len);
            bits.refill();
            if code.symbol != SIXTEEN_ZEROS || zeros == 0 {
                let size = u32::from(code.symbol >> 4);
                end.blocks = usual.min(1 << size | bits.take(size) as usize);
                break;
            }
            end.zero_runs += 1;
            if 16 * end.zero_runs >= zeros {
                break;
            }
        }
        if end == (BandEnd { zero_runs: 0, blocks: usual }) {
            self.usual_band_ends += 1;
        } else {
            self.band_ends.number(std::mem::take(&mut self.usual_band_ends));
            self.band_ends.0.push(end.zero_runs as u8);
            self.band_ends.number(end.blocks);
        }
        end
    }

    fn interval_end(&mut self, position: usize) -> IntervalEnd<'_> {
        let start = self.start() / 8;
        let data = self.source.data.get(start..start + position.div_ceil(8)).unwrap_or_default();
        let mask = !(0xFF << (position.next_multiple_of(8) - position));
        let padding = data.last().map_or(0, |last| last & mask);
        let stuffed_len = data.len() + memchr::memchr_iter(0xFF, data).count();
        let rest = self.stuffed.get(stuffed_len..).unwrap_or_default();
        let marker = rest.windows(2).position(|pair| matches!(pair, [0xFF, RST0..=RST7]));
        let end = IntervalEnd { padding, stray: &rest[..marker.unwrap_or(rest.len())] };
        self.stuffed = marker.map_or(&[], |at| &rest[at + 2..]);
        self.interval_ends.push((end, mask));
        end
    }
}

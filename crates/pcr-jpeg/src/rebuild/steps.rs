//! The bytes of a description.

use std::ops::Range;
use std::sync::LazyLock;

use super::MALFORMED;
use super::bits::{Codes, Tables};
use crate::error::MAX_BYTES;
use crate::huffman::{Class, Table};
use crate::syntax::ScanSpec;
use crate::syntax::marker::{self, DHT};
use crate::{Error, Result};

const FORM: u8 = 1;

/// The low bits of a step's first number. The others are a length, or a scan's flags.
const KIND_BITS: usize = 3;
const LITERAL: usize = 0;
const SCAN: usize = 4;
const PADS_WITH_ZEROS: usize = 1;
const HAS_NO_RUNS: usize = 2;

/// The standard's example tables, as the four segments that libjpeg writes.
pub(super) static STANDARD_TABLES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = Vec::new();
    for (class, slot) in [(Class::Dc, 0), (Class::Ac, 0), (Class::Dc, 1), (Class::Ac, 1)] {
        let table = Table::standard(class, slot == 1);
        marker::write(&mut bytes, DHT, |out| table.write(class, slot, out));
    }
    bytes
});

pub(super) enum Step<'a> {
    Literal(&'a [u8]),
    Copy(Origin, Range<usize>),
    Scan(Scan<'a>),
}

/// What a step can copy from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Metadata = 1,
    FirstLevel = 2,
    StandardTables = 3,
}

/// How one scan's data was encoded.
pub(super) struct Scan<'a> {
    pub spec: ScanSpec,
    /// MCUs in each restart interval, or 0 for no restarts.
    pub interval: usize,
    /// For each component, where its DC and AC tables start, counted back from the scan's data.
    /// 0 and 1 are the standard's tables for luma and chroma.
    pub distances: [[usize; 2]; 4],
    /// Whether one code usually ends as many blocks as it can, rather than one.
    pub has_runs: bool,
    /// What usually fills an interval's last byte: 0 or 0xFF.
    pub padding: u8,
    /// The bits of all blocks that only pad an MCU. Empty if each repeats the last DC, without AC.
    pub padding_blocks: &'a [u8],
    /// Each unusual [`BandEnd`], after the count of usual ones before it.
    pub band_ends: &'a [u8],
    /// The same, for each [`IntervalEnd`].
    pub interval_ends: &'a [u8],
}

/// How a block ends whose last coefficients are zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BandEnd {
    /// Needless codes for sixteen zeros. If they cover the band, no end-of-band code follows.
    pub zero_runs: u32,
    /// The blocks that the end-of-band code ends, this one included.
    pub blocks: usize,
}

/// What follows the last code of a restart interval.
#[derive(Clone, Copy)]
pub(super) struct IntervalEnd<'a> {
    /// Its low bits fill the last byte.
    pub padding: u8,
    /// The bytes between that and the next marker, as they are in the file.
    pub stray: &'a [u8],
}

impl Scan<'_> {
    /// Whether the scan has a table of each class.
    pub fn classes(spec: &ScanSpec) -> [Option<Class>; 2] {
        [(spec.ss == 0 && spec.ah == 0).then_some(Class::Dc), (spec.se > 0).then_some(Class::Ac)]
    }

    /// The tables of each component. `before` is the file up to the scan's data.
    pub fn tables(&self, before: &[u8]) -> Result<Vec<Tables>> {
        let table = |class, distance| {
            if distance < 2 {
                return Some(Table::standard(class, distance == 1));
            }
            let bytes = &before[before.len().checked_sub(distance)?..];
            Table::parse(bytes.get(..Table::stored_len(bytes)?)?).ok()
        };
        let codes = |class: Option<Class>, distance| {
            class.map(|class| table(class, distance).map(Codes::new).ok_or(MALFORMED)).transpose()
        };
        let [dc, ac] = Self::classes(&self.spec);
        let distances = self.distances[..self.spec.components().len()].iter();
        distances.map(|at| Ok(Tables { dc: codes(dc, at[0])?, ac: codes(ac, at[1])? })).collect()
    }
}

/// A description whose steps are yet to be read.
pub(crate) struct Description<'a> {
    pub digest: blake3::Hash,
    /// The length of the file.
    pub len: usize,
    steps: Reader<'a>,
}

impl<'a> Description<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let Some((&FORM, rest)) = bytes.split_first() else {
            return Err(Error::Misuse(
                "this version of PCR does not know how the original is stored; upgrade it".into(),
            ));
        };
        let (digest, rest) = rest.split_first_chunk().ok_or(MALFORMED)?;
        let mut steps = Reader(rest);
        let len = steps.number().filter(|&len| len <= MAX_BYTES).ok_or(MALFORMED)?;
        Ok(Self { digest: (*digest).into(), len, steps })
    }

    pub(super) fn next_step(&mut self) -> Result<Option<Step<'a>>> {
        if self.steps.0.is_empty() {
            Ok(None)
        } else {
            self.steps.step().map(Some).ok_or(MALFORMED)
        }
    }
}

/// Gives `None` for whatever is cut short or out of range.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// An unsigned LEB128 number of at most five bytes.
    pub fn number(&mut self) -> Option<usize> {
        let len = self.0.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let bytes = self.0.split_off(..len)?.iter().rev();
        bytes.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7F)).try_into().ok()
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// A number, and that many bytes.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        self.0.split_off(..len)
    }

    fn step(&mut self) -> Option<Step<'a>> {
        let first = self.number()?;
        let (kind, rest) = (first % (1 << KIND_BITS), first >> KIND_BITS);
        match kind {
            LITERAL => self.0.split_off(..rest).map(Step::Literal),
            SCAN if rest <= PADS_WITH_ZEROS | HAS_NO_RUNS => self.scan(rest).map(Step::Scan),
            _ => {
                let origins = [Origin::Metadata, Origin::FirstLevel, Origin::StandardTables];
                let origin = origins.into_iter().find(|&origin| origin as usize == kind)?;
                let start = self.number()?;
                Some(Step::Copy(origin, start..start.checked_add(rest)?))
            }
        }
    }

    fn scan(&mut self, flags: usize) -> Option<Scan<'a>> {
        let components = self.bytes().filter(|list| (1..=4).contains(&list.len()))?;
        let (band, bits) = ((self.byte()?, self.byte()?), self.byte()?);
        let spec =
            ScanSpec::new(components.iter().map(|&c| c.into()), band, (bits >> 4, bits & 15));
        let interval = self.number().filter(|&mcus| mcus <= 0xFFFF)?;
        let mut distances = [[0; 2]; 4];
        for pair in &mut distances[..components.len()] {
            for class in Scan::classes(&spec).into_iter().flatten() {
                pair[class as usize] = self.number()?;
            }
        }
        (!spec.is_sequential() || bits == 0).then_some(Scan {
            spec,
            interval,
            distances,
            has_runs: flags & HAS_NO_RUNS == 0,
            padding: if flags & PADS_WITH_ZEROS == 0 { 0xFF } else { 0 },
            padding_blocks: self.bytes()?,
            band_ends: self.bytes()?,
            interval_ends: self.bytes()?,
        })
    }
}

#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    /// Starts the description of a file.
    pub fn new(digest: &blake3::Hash, len: usize) -> Self {
        let mut writer = Self([&[FORM], &digest.as_bytes()[..]].concat());
        writer.number(len);
        writer
    }

    pub fn number(&mut self, mut number: usize) {
        while number > 0x7F {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    pub fn step(&mut self, step: &Step<'_>) {
        match step {
            Step::Literal(bytes) => {
                self.number(bytes.len() << KIND_BITS | LITERAL);
                self.0.extend_from_slice(bytes);
            }
            Step::Copy(origin, range) => {
                self.number(range.len() << KIND_BITS | *origin as usize);
                self.number(range.start);
            }
            Step::Scan(scan) => self.scan(scan),
        }
    }

    fn scan(&mut self, scan: &Scan<'_>) {
        let spec = &scan.spec;
        let flags = (usize::from(scan.padding == 0) * PADS_WITH_ZEROS)
            | (usize::from(!scan.has_runs) * HAS_NO_RUNS);
        self.number(flags << KIND_BITS | SCAN);
        self.bytes(spec.components());
        self.0.extend([spec.ss, spec.se, spec.ah << 4 | spec.al]);
        self.number(scan.interval);
        for pair in &scan.distances[..spec.components().len()] {
            for class in Scan::classes(spec).into_iter().flatten() {
                self.number(pair[class as usize]);
            }
        }
        for list in [scan.padding_blocks, scan.band_ends, scan.interval_ends] {
            self.bytes(list);
        }
    }
}

//! Decoding tables in which one load finds any code, so that vector lanes need no second step.
//!
//! Codes up to [`SHORT_BITS`] long are indexed by that many bits. Longer ones all lie at the top
//! of the code space, and that part follows, indexed by all 16 bits. The right index is the
//! larger of the two.

use super::Table;

pub(crate) const SHORT_BITS: u32 = 10;
const DROPPED_BITS: u32 = 16 - SHORT_BITS;

/// What a table's symbols mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coding {
    Dc,
    SequentialAc,
    FirstAc,
}

/// From the low byte up: bits taken in all, the code's length, the count of extra bits, and the
/// run of zeros. The sign bit marks an end of band.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry(pub i32);

impl Entry {
    /// Its run leaves any block, so that one test finds both faults.
    const INVALID: Self = Self::new(1, 0, 127);
    const END_OF_BAND: u32 = 128;

    const fn new(len: u32, extra: u32, run: u32) -> Self {
        Self(((len + extra) | len << 8 | extra << 16 | run << 24) as i32)
    }

    fn of(symbol: u8, len: u32, coding: Coding) -> Self {
        let (run, size) = (u32::from(symbol >> 4), u32::from(symbol & 15));
        match (coding, run, size) {
            (Coding::Dc, 1.., _) => Self::INVALID,
            (Coding::SequentialAc, ..15, 0) => Self::new(len, 0, Self::END_OF_BAND),
            (Coding::FirstAc, ..15, 0) => Self::new(len, run, Self::END_OF_BAND),
            _ => Self::new(len, size, run),
        }
    }

    #[inline(always)]
    pub fn total_bits(self) -> u32 {
        self.0 as u32 & 0xFF
    }

    #[inline(always)]
    pub fn code_bits(self) -> u32 {
        self.0 as u32 >> 8 & 0xFF
    }

    #[inline(always)]
    pub fn extra_bits(self) -> u32 {
        self.0 as u32 >> 16 & 0xFF
    }

    /// Meaningless for an end of band.
    #[inline(always)]
    pub fn run(self) -> usize {
        (self.0 as u32 >> 24) as usize
    }

    #[inline(always)]
    pub fn ends_band(self) -> bool {
        self.0 < 0
    }

    #[inline(always)]
    pub fn is_invalid(self) -> bool {
        self.0 == Self::INVALID.0
    }
}

/// Where one table lies in [`Lookups`]: what to add to a short index and to a 16-bit one.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lookup {
    pub short: i32,
    pub long: i32,
}

/// The tables of several scans in one array, so that one gather can reach them all.
#[derive(Debug, Default)]
pub(crate) struct Lookups {
    pub entries: Vec<i32>,
}

impl Lookups {
    pub fn add(&mut self, table: &Table, coding: Coding) -> Lookup {
        let entries = &mut self.entries;
        let start = entries.len();
        let mut first_long = None;
        table.for_each_code(|code| {
            let index_bits = if code.len <= SHORT_BITS { SHORT_BITS } else { 16 };
            if code.len > SHORT_BITS {
                first_long.get_or_insert(entries.len() - start);
            }
            let copies = 1 << (index_bits - code.len);
            entries.resize(entries.len() + copies, Entry::of(code.symbol, code.len, coding).0);
        });
        let short_entries = first_long.unwrap_or(1 << SHORT_BITS);
        let shift = (short_entries << DROPPED_BITS) - short_entries;
        entries.resize(start + (1 << 16) - shift, Entry::INVALID.0);
        Lookup { short: start as i32, long: start as i32 - shift as i32 }
    }
}

impl Lookup {
    /// The entry for the code at the top of `window`.
    #[inline(always)]
    pub fn find(self, entries: &[i32], window: u64) -> Entry {
        let short = (window >> (64 - SHORT_BITS)) as isize + self.short as isize;
        let long = (window >> 48) as isize + self.long as isize;
        // A rarely taken branch keeps the comparison out of the chain from code to code.
        if long > short {
            find_long(entries, long as usize)
        } else {
            Entry(entries[short as usize])
        }
    }
}

#[cold]
fn find_long(entries: &[i32], index: usize) -> Entry {
    Entry(entries[index])
}

//! The list of finished records that lets an interrupted run go on.
//!
//! It is only a hint, and is never synced: each entry is checked against the source and the record
//! before it is used.

use pcr_format::{Manifest, Packing, Record};

/// How far a run has come through its shuffled samples.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// The samples taken so far, packed or not.
    pub samples: u64,
    /// How many of them were shrunk, which a record does not tell.
    pub shrunk: u64,
    /// How many of them lost their transparency, which a record does not tell either.
    pub dropped_transparency: u64,
    /// A hash of the options and of those samples.
    pub chain: blake3::Hash,
}

impl Mark {
    pub fn new(fingerprint: blake3::Hash) -> Self {
        Self { samples: 0, shrunk: 0, dropped_transparency: 0, chain: fingerprint }
    }

    pub fn advance(&mut self, fingerprint: blake3::Hash) {
        self.samples += 1;
        self.chain = blake3::hash([*self.chain.as_bytes(), *fingerprint.as_bytes()].as_flattened());
    }
}

/// A finished record, and the mark at its end.
pub(crate) struct Entry {
    pub mark: Mark,
    pub record: Record,
}

impl Entry {
    /// The record is wrapped in a manifest of its own, which has a checksum and a careful parser.
    pub fn to_bytes(&self) -> pcr_format::Result<Vec<u8>> {
        let Mark { samples, shrunk, dropped_transparency, chain } = self.mark;
        let mut any_ladder = Packing::new("", u8::MAX, 1);
        // The seed is otherwise unused, so a journal from before this count still parses.
        any_ladder.seed = dropped_transparency;
        let manifest = Manifest::new(any_ladder, vec![], vec![self.record.clone()])?.to_bytes();
        let numbers = [samples, shrunk, manifest.len() as u64].map(u64::to_le_bytes);
        Ok([chain.as_bytes(), numbers.as_flattened(), &manifest].concat())
    }

    /// Takes one entry from the front of `rest`, unless that is torn or empty.
    pub fn parse(rest: &mut &[u8]) -> Option<Self> {
        let chain = blake3::Hash::from_slice(rest.split_off(..32)?).ok()?;
        let mut number = || Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
        let (samples, shrunk, len) = (number()?, number()?, number()?);
        let manifest = Manifest::parse(rest.split_off(..usize::try_from(len).ok()?)?).ok()?;
        let record = manifest.records().first()?.clone();
        let dropped_transparency = manifest.packing().seed;
        Some(Self { mark: Mark { samples, shrunk, dropped_transparency, chain }, record })
    }
}

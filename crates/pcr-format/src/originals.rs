//! What a record holds of its samples' source files, as the manifest tells it.

use crate::header::Header;
use crate::wire::Reader;
use crate::{Digest, Record, Result, Section};

/// Totals over a record's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Originals {
    /// The samples whose source file can be given back.
    pub kept: u32,
    /// Those of them that have a piece of [`Section::Original`].
    pub whole: u32,
    /// The bytes of those samples' levels, which a read at `full` passes over.
    pub replaced_bytes: u64,
}

impl Originals {
    /// The totals of a record whose samples are all alike. Other records have a row in the manifest.
    pub fn implied(header: &Header, reencoded: u32) -> Self {
        let has = |section| header.column(section).is_some();
        let levels =
            header.end_of(Section::Level(u8::MAX).into()) - header.end_of(Section::Level(0).into());
        match (has(Section::Original), has(Section::Rebuild)) {
            (true, _) => Self { kept: header.samples, whole: reencoded, replaced_bytes: levels },
            (false, true) => Self { kept: header.samples, ..Self::default() },
            (false, false) => Self::default(),
        }
    }

    /// Counts a sample, by the length of each of its pieces.
    pub fn add(&mut self, pieces: impl Iterator<Item = (Section, u64)>) {
        let (mut is_whole, mut is_rebuilt, mut level_bytes) = (false, false, 0);
        for (section, len) in pieces {
            match section {
                Section::Original => is_whole = len > 0,
                Section::Rebuild => is_rebuilt = len > 0,
                Section::Level(_) => level_bytes += len,
                _ => {}
            }
        }
        self.kept += u32::from(is_whole || is_rebuilt);
        self.whole += u32::from(is_whole);
        self.replaced_bytes += if is_whole { level_bytes } else { 0 };
    }

    /// The body of the manifest's section: a row for each record whose totals are not implied.
    pub fn rows(records: &[Record]) -> Vec<u8> {
        let mut out = Vec::new();
        for Record { digest, header, reencoded, originals, .. } in records {
            if *originals != Self::implied(header, *reencoded) {
                out.extend(digest.0);
                out.extend([originals.kept, originals.whole].map(u32::to_le_bytes).as_flattened());
                out.extend(originals.replaced_bytes.to_le_bytes());
            }
        }
        out
    }

    pub fn read_row(reader: &mut Reader<'_>) -> Result<(Digest, Self)> {
        let digest = Digest(reader.array()?);
        Ok((
            digest,
            Self { kept: reader.u32()?, whole: reader.u32()?, replaced_bytes: reader.u64()? },
        ))
    }

    /// Whether a row can be true of `record`.
    pub fn fits(&self, record: &Record) -> bool {
        self.whole <= self.kept
            && self.kept <= record.samples()
            && self.replaced_bytes <= record.level_end(u8::MAX) - record.head_end()
    }
}

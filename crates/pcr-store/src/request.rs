use std::ops::Range;

/// A range of bytes in one record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The record's position in the manifest.
    pub record: usize,
    /// The bytes, counted from the start of its file.
    pub range: Range<u64>,
}

impl Request {
    /// The number of bytes asked for.
    pub fn bytes(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }
}

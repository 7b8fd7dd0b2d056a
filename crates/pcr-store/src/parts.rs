//! Which sections of a sample are read.

use pcr_format::{Entry, Field, Manifest, Record, Section};

/// What is read of each sample: its image at one level, and some fields.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Parts<'a> {
    /// The last level that is read.
    pub level: u8,
    /// Whether a sample that has a [`Section::Original`] gives that, and none of its levels.
    pub takes_originals: bool,
    /// The fields that are read after the image.
    pub fields: &'a [Field],
}

impl<'a> Parts<'a> {
    /// For decoding at `level`. At `full`, an original stands in for the levels.
    pub fn pixels(manifest: &Manifest, level: u8, fields: &'a [Field]) -> Self {
        let takes_originals = level == manifest.levels();
        Self { level, takes_originals, fields }
    }

    /// For a JPEG at `level`, which is always made of levels.
    pub fn jpeg(level: u8, fields: &'a [Field]) -> Self {
        Self { level, takes_originals: false, fields }
    }

    /// Whether this sample's image comes from its original.
    #[inline]
    pub fn takes_original(&self, entry: &Entry<'_>) -> bool {
        self.takes_originals && !entry.range(Section::Original).is_empty()
    }

    /// Whether the image of any sample of `record` comes from its original.
    pub fn takes_originals_in(&self, record: &Record) -> bool {
        self.takes_originals && !record.section_range(Section::Original).is_empty()
    }

    /// The sections to read of a sample, in the order in which their pieces are passed on.
    #[inline]
    pub fn of(&self, entry: &Entry<'_>) -> impl Iterator<Item = Section> + use<'a> {
        let is_original = self.takes_original(entry);
        let levels = (1..=if is_original { 0 } else { self.level }).map(Section::Level);
        let image = levels.chain(is_original.then_some(Section::Original));
        image.chain(self.fields.iter().map(Field::section))
    }

    /// How much is read of `record` for all its samples, with its head. It is never 0.
    pub fn bytes_in(&self, record: &Record) -> u64 {
        let past_head = |field: &Field| {
            let range = record.section_range(field.section());
            range.end.saturating_sub(range.start.max(record.head_end()))
        };
        let images =
            if self.takes_originals { record.full_bytes() } else { record.level_end(self.level) };
        images + self.fields.iter().map(past_head).sum::<u64>()
    }

    /// The same for the average sample of a dataset.
    pub fn mean_bytes(&self, manifest: &Manifest) -> f64 {
        let all: u64 = manifest.records().iter().map(|record| self.bytes_in(record)).sum();
        all as f64 / manifest.samples() as f64
    }
}

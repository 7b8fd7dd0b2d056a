//! One field's values for all samples.

use pcr_format::Value;
use pcr_store::{Cancel, Piece};

use super::Dataset;
use super::lease::HeadLeases;
use super::read::SampleBytes;
use crate::error::Result;

impl Dataset {
    /// Every sample's value of the field `name`, by id. It takes at most two reads of each record.
    pub fn column(&self, name: &str) -> Result<Vec<Option<Value>>> {
        let (manifest, cancel) = (self.manifest(), &Cancel::default());
        let (field, records) = (manifest.field(name)?, 0..manifest.records().len());
        if self.keeps_heads {
            self.read_heads(records.clone(), cancel)?;
        }
        let mut values = Vec::new();
        for record in records {
            let head = &self.leased_head(&HeadLeases::default().lease(record), cancel)?;
            let piece = |slot| Piece { record, head, slot, section: field.section() };
            let pieces: Vec<_> = (0..manifest.records()[record].samples()).map(piece).collect();
            for (id, piece) in manifest.ids(record).zip(self.reader.pieces(&pieces, cancel)?) {
                let (sample, buffers) = (self.sample_in(id, head)?, &[piece]);
                let bytes = SampleBytes { sample, is_original: false, buffers };
                values.push(bytes.value(0, std::slice::from_ref(field), 0)?);
            }
        }
        Ok(values)
    }
}

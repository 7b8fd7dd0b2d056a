//! Read and write Progressive Compressed Records. `docs/format.md` gives the bytes.
//!
//! [`Dataset`] reads a local folder through memory maps:
//!
//! ```
//! use pcr_format::{Dataset, Level};
//! # std::env::set_current_dir("../pcr-loader/tests/data/v1").unwrap();
//!
//! let data = Dataset::open("dataset.pcr")?;
//! let jpeg = data.sample(17)?.jpeg(Level::Standard)?;
//! assert!(jpeg.starts_with(&[0xFF, 0xD8]));
//! # Ok::<(), pcr_format::Error>(())
//! ```
//!
//! The types under it do no I/O. To read from other storage, ask them which byte ranges a read
//! needs, and fetch those yourself:
//!
//! ```
//! use pcr_format::{MANIFEST_NAME, Manifest, Section};
//! # std::env::set_current_dir("../pcr-loader/tests/data/v1/dataset.pcr").unwrap();
//! # fn fetch_all(name: &str) -> Vec<u8> { std::fs::read(name).unwrap() }
//! # fn fetch(name: &str, range: std::ops::Range<u64>) -> Vec<u8> {
//! #     fetch_all(name)[range.start as usize..range.end as usize].to_vec()
//! # }
//!
//! let manifest = Manifest::parse(&fetch_all(MANIFEST_NAME))?;
//! let (record, slot) = manifest.locate(17)?;
//! let record = &manifest.records()[record];
//! let range = record.index_range(slot..slot + 1);
//! let index = fetch(record.name(), range.clone());
//! let entry = record.entry(slot, &index, range.start)?;
//! let piece = fetch(record.name(), entry.range(Section::Level(1)));
//! entry.check(Section::Level(1), &piece)?;
//! # Ok::<(), pcr_format::Error>(())
//! ```

mod checksum;
mod dataset;
mod editor;
mod entry;
mod error;
mod field;
mod header;
mod history;
mod jpeg;
mod level;
mod manifest;
mod manifest_bytes;
mod map;
mod originals;
mod record;
mod wire;
mod writer;

pub use checksum::Digest;
pub use dataset::{Dataset, Sample};
pub use editor::RecordEditor;
pub use entry::Entry;
pub use error::{Error, Result};
pub use field::{
    BOX_LABELS_FIELD, Field, FieldType, LABELS_FIELD, List, MAX_FIELD_BYTES, MAX_FIELDS, Value,
};
pub use header::Section;
pub use history::Earlier;
pub use jpeg::assemble_jpeg;
pub use level::Level;
pub use manifest::{MANIFEST_NAME, Manifest, Packing, Part};
pub use record::Record;
pub use writer::{MAX_KEY_BYTES, NewSample, RecordWriter};

/// The version of the format that this crate writes. It reads every version up to this one.
pub const FORMAT_VERSION: u16 = 1;
const READABLE_VERSIONS: std::ops::RangeInclusive<u16> = 1..=FORMAT_VERSION;

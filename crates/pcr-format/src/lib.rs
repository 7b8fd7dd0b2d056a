//! Read and write Progressive Compressed Records. `docs/format.md` gives the bytes.
//!
//! [`Dataset`] reads a local folder through memory maps:
//!
//! ```no_run
//! use pcr_format::{Dataset, Level};
//!
//! let data = Dataset::open("train.pcr")?;
//! let jpeg = data.sample(17)?.jpeg(Level::Standard)?;
//! # Ok::<(), pcr_format::Error>(())
//! ```
//!
//! Everything under it does no I/O, so a reader of any other storage fetches the ranges that it is told to:
//!
//! ```no_run
//! use pcr_format::{MANIFEST_NAME, Manifest, Section};
//! # fn fetch_all(_: &str) -> Vec<u8> { Vec::new() }
//! # fn fetch(_: &str, _: std::ops::Range<u64>) -> Vec<u8> { Vec::new() }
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
mod entry;
mod error;
mod field;
mod header;
mod jpeg;
mod level;
mod manifest;
mod manifest_bytes;
mod map;
mod record;
mod wire;
mod writer;

pub use checksum::Digest;
pub use dataset::{Dataset, RecordFiles, Sample};
pub use entry::Entry;
pub use error::{Error, Result};
pub use field::{Field, FieldType, List, MAX_FIELD_BYTES, MAX_FIELDS, Value};
pub use header::Section;
pub use jpeg::assemble_jpeg;
pub use level::Level;
pub use manifest::{MANIFEST_NAME, Manifest, Packing, Part};
pub use record::Record;
pub use writer::{MAX_KEY_BYTES, NewSample, RecordWriter};

/// The version of the format that this crate reads and writes.
pub const FORMAT_VERSION: u16 = 1;

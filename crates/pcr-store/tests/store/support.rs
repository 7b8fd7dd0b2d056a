//! Reading a site's dataset through a store, with or without a cache.

use std::path::Path;
use std::sync::Arc;

use pcr_format::Section;
use pcr_store::{Bytes, Cache, Cancel, Options, Piece, PieceReader, Result, Store};
use pcr_testkit::site::{Location, Site};

pub fn open(location: &Location) -> Result<Arc<dyn Store>> {
    pcr_store::open_with(&location.url, &Options::from_iter(location.options.clone()))
}

#[cfg(feature = "remote")]
pub fn read_head(store: &dyn Store) -> Result<Bytes> {
    let (range, mut out) = (0..store.manifest().records()[0].head_end(), Vec::new());
    store.read(&[pcr_store::Request { record: 0, range }], &mut out, &Cancel::default())?;
    Ok(out.remove(0))
}

pub fn uncached(site: &Site) -> PieceReader {
    PieceReader::new(open(&site.local()).unwrap())
}

pub fn cached(site: &Site, folder: &Path, limit: u64) -> PieceReader {
    uncached(site).with_cache(&Cache::new(Some(folder.into()), Some(limit)).unwrap()).unwrap()
}

/// Every level of every sample.
pub fn read_all(reader: &PieceReader, cancel: &Cancel) -> Result<Vec<Bytes>> {
    let (manifest, mut all) = (reader.store().manifest(), Vec::new());
    for (record, whole) in manifest.records().iter().enumerate() {
        let head = &reader.heads(&[record], cancel)?[0];
        let levels = |slot| {
            let sections = (1..=manifest.levels()).map(Section::Level);
            sections.map(move |section| Piece { record, head, slot, section })
        };
        let pieces: Vec<_> = (0..whole.samples()).flat_map(levels).collect();
        all.extend(reader.pieces(&pieces, cancel)?);
    }
    Ok(all)
}

/// The bytes that one more pass over the dataset reads from storage.
pub fn epoch_bytes(reader: &PieceReader) -> u64 {
    let before = reader.stats().bytes_read;
    read_all(reader, &Cancel::default()).unwrap();
    reader.stats().bytes_read - before
}

pub fn second_epoch_bytes(reader: &PieceReader) -> u64 {
    epoch_bytes(reader);
    epoch_bytes(reader)
}

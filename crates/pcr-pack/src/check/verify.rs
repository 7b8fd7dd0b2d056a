//! Is every byte of a dataset as it was written?

use std::num::NonZero;

use pcr_format::{Dataset, Record, Section};
use pcr_jpeg::Transcoder;
use pcr_store::Store;

use crate::check::reader::{not_rebuilt, read_one, store_of};
use crate::error::Result;
use crate::parallel::{map_in_order, thread_count};
use crate::progress::{Meter, Stage, Watcher};

/// For the records that are being checked at once. A larger one is checked alone.
const MAX_BYTES_AT_ONCE: u64 = 1 << 30;

/// As [`verify_store`], for a local dataset that is already open.
pub fn verify(dataset: &Dataset, watcher: &mut dyn Watcher) -> Result<Vec<pcr_format::Error>> {
    let of_format = |fault| match fault {
        pcr_store::Error::Format(fault) => Ok(fault),
        other => Err(other.into()),
    };
    verify_store(&*store_of(dataset)?, watcher)?.into_iter().map(of_format).collect()
}

/// Checks every byte of every record, on all cores. Returns one error for each record that is damaged,
/// missing or unreadable. A server that refuses or keeps failing ends the whole check.
///
/// Opening the store has already checked its manifest.
///
/// ```
/// # let scratch = pcr_testkit::Scratch::with_pets(2);
/// # std::env::set_current_dir(scratch.path(""))?;
/// # pcr_pack::Packer::new("train.pcr").pack_paths(&["src"])?;
/// let store = pcr_store::open("train.pcr")?;
/// assert!(pcr_pack::verify_store(&*store, &mut ())?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify_store(store: &dyn Store, watcher: &mut dyn Watcher) -> Result<Vec<pcr_store::Error>> {
    check_records(store, false, watcher)
}

/// As [`verify_store`], and also rebuilds each source JPEG, and checks it against its digest.
///
/// A file in any other format is stored as it is, so its record's digest covers it.
pub fn verify_originals(
    store: &dyn Store,
    watcher: &mut dyn Watcher,
) -> Result<Vec<pcr_store::Error>> {
    check_records(store, true, watcher)
}

fn check_records(
    store: &dyn Store,
    rebuilds: bool,
    watcher: &mut dyn Watcher,
) -> Result<Vec<pcr_store::Error>> {
    let records = store.manifest().records();
    let largest = records.iter().map(Record::file_len).max().unwrap_or(1);
    let threads = ((MAX_BYTES_AT_ONCE / largest) as usize).clamp(1, thread_count(None));
    let check = |transcoder: &mut Transcoder, position, record: &Record| -> pcr_store::Result<()> {
        let bytes = read_one(store, position, 0..record.file_len())?;
        let checked = record.verify(&bytes).and_then(|()| match rebuilds {
            true => rebuild_all(transcoder, record, &bytes, store.manifest().levels()),
            false => Ok(()),
        });
        Ok(checked.map_err(|error| error.within(store.location()))?)
    };
    let mut meter = Meter::new(watcher, Stage::Verifying, Some(records.len() as u64));
    let mut faults = Vec::new();
    map_in_order(
        NonZero::new(threads),
        records.iter().enumerate().map(Ok),
        |transcoder, (position, record)| Ok(check(transcoder, position, record).err()),
        |fault| {
            match fault {
                Some(error @ pcr_store::Error::Remote { .. }) => return Err(error.into()),
                fault => faults.extend(fault),
            }
            meter.step()
        },
    )?;
    Ok(faults)
}

fn rebuild_all(
    transcoder: &mut Transcoder,
    record: &Record,
    bytes: &[u8],
    levels: u8,
) -> pcr_format::Result<()> {
    for slot in 0..record.samples() {
        let entry = record.entry(slot, bytes, 0)?;
        let piece = |section| entry.piece(section, bytes, 0);
        let description = piece(Section::Rebuild)?;
        if description.is_empty() {
            continue;
        }
        let pieces = (1..=levels).map(Section::Level).map(piece).collect::<Result<Vec<_>, _>>()?;
        if let Err(error) = transcoder.rebuild(&pieces, piece(Section::Metadata)?, description) {
            return Err(not_rebuilt(record, entry.key(bytes, 0)?, &error));
        }
    }
    Ok(())
}

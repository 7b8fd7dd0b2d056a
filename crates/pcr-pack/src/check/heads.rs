//! Goes through the heads of a dataset's records, which have every sample's key and label.

use pcr_format::Entry;
use pcr_store::{Cancel, Request, Store};

use crate::error::Result;
use crate::progress::{Meter, Stage, Watcher};

/// A server answers this many requests at once, which hides most of its latency.
const HEADS_AT_ONCE: usize = 16;

/// Gives `visit` the id, key and index entry of every sample.
pub(crate) fn for_each_head_entry(
    store: &dyn Store,
    cancel: &Cancel,
    watcher: &mut dyn Watcher,
    mut visit: impl FnMut(u64, &str, &Entry<'_>),
) -> Result<()> {
    let (manifest, mut heads) = (store.manifest(), Vec::new());
    let records = manifest.records();
    let head = |record: usize| Request { record, range: 0..records[record].head_end() };
    let mut meter = Meter::new(watcher, Stage::Indexing, Some(records.len() as u64));
    for requests in Vec::from_iter((0..records.len()).map(head)).chunks(HEADS_AT_ONCE) {
        store.read(requests, &mut heads, cancel)?;
        for (request, head) in requests.iter().zip(heads.drain(..)) {
            let record = &records[request.record];
            let mut visit_all = || {
                record.check_header(&head)?;
                (0..).zip(manifest.ids(request.record)).try_for_each(|(slot, id)| {
                    let entry = record.entry(slot, &head, 0)?;
                    entry.key(&head, 0).map(|key| visit(id, key, &entry))
                })
            };
            visit_all().map_err(|error| error.within(store.location()))?;
            meter.step()?;
        }
    }
    Ok(())
}

use pcr_format::Dataset;

use crate::error::Result;
use crate::parallel::map_in_order;
use crate::progress::{Meter, Stage, Watcher};

/// Checks every byte of every record, on all cores. Returns one error for each bad record.
///
/// Opening the dataset has already checked its manifest.
pub fn verify(dataset: &Dataset, watcher: &mut dyn Watcher) -> Result<Vec<pcr_format::Error>> {
    let records = dataset.manifest().records();
    let mut meter = Meter::new(watcher, Stage::Verifying, Some(records.len() as u64));
    let mut faults = Vec::new();
    map_in_order(
        None,
        records.iter().map(Ok),
        |_: &mut (), record| Ok(dataset.verify_record(record).err()),
        |fault| {
            faults.extend(fault);
            meter.step()
        },
    )?;
    Ok(faults)
}

//! Sorting a dataset's samples into the buckets of a loader's transform.

use std::sync::Arc;

use pcr_store::Cancel;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::options::Tail;
use crate::plan::{Assignment, Kind, Schedule};
use crate::recipe::Recipe;

/// Reads every sample's size, if the recipe has buckets.
pub(super) fn assign(dataset: &Dataset, recipe: &Recipe) -> Result<Option<Arc<Assignment>>> {
    let Some(shapes) = recipe.buckets() else { return Ok(None) };
    let (config, cancel) = (&recipe.config, Cancel::default());
    let pass_over = |error| if config.skips(&error) { Ok(()) } else { Err(error) };
    let sizes = || dataset.read_sizes(config.options.apply_orientation, &cancel, pass_over);
    Ok(Some(Arc::new(Assignment::new(shapes, sizes)?)))
}

/// Other buckets drop another tail in each epoch, but one that fills no batch is never loaded.
pub(super) fn warn_of_unfilled(schedule: &Schedule) {
    let (Kind::Buckets(buckets), Tail::Drop) = (&schedule.kind, schedule.tail) else { return };
    let global = schedule.global_batch();
    let unfilled = buckets.assignment.shapes.iter().zip(buckets.slots());
    let unfilled: Vec<_> = unfilled
        .filter(|(_, slots)| (1..global).contains(slots))
        .map(|((width, height), slots)| {
            format!("{slots} in the one {height} high and {width} wide")
        })
        .collect();
    if !unfilled.is_empty() {
        log::warn!(
            "some buckets have too few samples for a global batch of {global}, so those are never \
             loaded: {}. Leave these buckets out, or set the option `tail` to pad",
            unfilled.join(", ")
        );
    }
}

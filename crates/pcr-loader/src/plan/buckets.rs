//! Sorting samples into buckets by aspect ratio.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use super::selection::Selection;
use crate::error::{Error, Result};
use crate::options::within;
use crate::random::digest;

const MAX_BUCKETS: usize = 1024;

/// The bucket of each sample of a dataset.
#[derive(Debug)]
pub(crate) struct Assignment {
    /// Each bucket's width and height.
    pub shapes: Vec<(u32, u32)>,
    pub(super) of_id: Vec<u16>,
}

impl Assignment {
    /// Checks the shapes, and only then asks for each sample's width and height.
    pub fn new(
        shapes: Vec<(u32, u32)>,
        sizes: impl FnOnce() -> Result<Vec<(u16, u16)>>,
    ) -> Result<Self> {
        within("number of buckets", shapes.len(), MAX_BUCKETS)?;
        let mut by_aspect: Vec<_> = (0..shapes.len()).collect();
        by_aspect.sort_by(|&a, &b| compare(ratio(shapes[a]), ratio(shapes[b])));
        let is_tie =
            |pair: &&[usize]| compare(ratio(shapes[pair[0]]), ratio(shapes[pair[1]])).is_eq();
        if let Some(&[first, second]) = by_aspect.windows(2).find(is_tie) {
            let problem = format!(
                "buckets {first} and {second} have the same aspect ratio, so the later one would get \
                 no samples; leave one out"
            );
            return Err(Error::option("buckets", problem));
        }
        let nearest = |(width, height): (u16, u16)| {
            let aspect = (u128::from(width), u128::from(height));
            let wider = by_aspect.partition_point(|&at| compare(ratio(shapes[at]), aspect).is_lt());
            let neighbours = &by_aspect[wider.saturating_sub(1)..by_aspect.len().min(wider + 1)];
            let distance = |at: usize| distance(ratio(shapes[at]), aspect);
            let nearer =
                |&&a: &&usize, &&b: &&usize| compare(distance(a), distance(b)).then(a.cmp(&b));
            neighbours.iter().min_by(nearer).map_or(0, |&at| at as u16)
        };
        let of_id = sizes()?.into_iter().map(nearest).collect();
        Ok(Self { shapes, of_id })
    }

    /// How a saved state recognises the buckets of the first `samples`.
    pub fn digest(&self, samples: u64) -> String {
        digest(self.of_id[..samples as usize].iter().copied().map(u64::from))
    }
}

/// A numerator and a denominator. Whole numbers make every machine choose the same bucket.
type Ratio = (u128, u128);

fn ratio((width, height): (u32, u32)) -> Ratio {
    (width.into(), height.into())
}

fn compare(a: Ratio, b: Ratio) -> Ordering {
    (a.0 * b.1).cmp(&(b.0 * a.1))
}

/// The factor from the smaller to the larger, so that portraits and landscapes are treated alike.
fn distance(a: Ratio, b: Ratio) -> Ratio {
    let (one, other) = (a.0 * b.1, b.0 * a.1);
    (one.max(other), one.min(other))
}

/// An epoch's samples, bucket by bucket.
pub(crate) struct Buckets {
    pub assignment: Arc<Assignment>,
    pub(super) selections: Vec<Arc<Selection>>,
    /// The number of whole global batches in each bucket and those before it.
    pub(super) step_ends: Vec<u64>,
    /// Each bucket's number, and how many of its slots are left over.
    ///
    /// The longest come first, so that a rank which a kept tail does not reach has finished.
    pub(super) tails: Vec<(u16, u64)>,
}

impl Buckets {
    pub(super) fn new(assignment: Arc<Assignment>, all: &Selection, global_batch: u64) -> Self {
        let selections = all.split(&assignment.of_id, assignment.shapes.len());
        let mut end = 0;
        let step_ends = selections.iter().map(|selection| {
            end += selection.slots() / global_batch;
            end
        });
        let mut tails: Vec<_> = (0..)
            .zip(selections.iter().map(|selection| selection.slots() % global_batch))
            .collect();
        tails.sort_by_key(|&(_, len)| Reverse(len));
        let step_ends = step_ends.collect();
        Self {
            assignment,
            selections: selections.into_iter().map(Arc::new).collect(),
            step_ends,
            tails,
        }
    }

    pub(super) fn whole_steps(&self) -> u64 {
        self.step_ends.last().copied().unwrap_or(0)
    }

    /// The number of slots in each bucket.
    pub fn slots(&self) -> impl Iterator<Item = u64> {
        self.selections.iter().map(|selection| selection.slots())
    }
}

//! Which samples make up an epoch, before any ordering: subsets and weights.

use std::sync::Arc;

use super::apportion::apportion;
use crate::error::{Error, Result};
use crate::random::{Random, digest};

/// Weights are held in fixed point, so that every machine draws the same samples.
const FRACTION_BITS: u32 = 32;

/// An epoch as a row of slots, each of which holds one sample.
pub(crate) struct Selection {
    slots: u64,
    subset: Option<Arc<Vec<u64>>>,
    /// Where each sample's stretch of the row ends, in slots. Its length follows its weight.
    stretch_ends: Option<Vec<u64>>,
}

impl Selection {
    pub fn all(samples: u64) -> Self {
        Self { slots: samples, subset: None, stretch_ends: None }
    }

    /// Keeps only `ids`, in the order given.
    pub fn subset(ids: impl Into<Arc<Vec<u64>>>, samples: u64) -> Result<Self> {
        let ids = ids.into();
        let mut seen = vec![false; samples as usize];
        for &id in ids.iter() {
            let Some(seen) = seen.get_mut(id as usize) else {
                let problem = format!("there is no sample {id} among the dataset's {samples}");
                return Err(Error::option("subset", problem));
            };
            if std::mem::replace(seen, true) {
                let problem = format!("it names sample {id} twice; use weights to repeat samples");
                return Err(Error::option("subset", problem));
            }
        }
        Ok(Self { slots: ids.len() as u64, subset: Some(ids), stretch_ends: None })
    }

    /// Fills `slots` slots with samples in proportion to `weights`, which are indexed by id.
    pub fn weighted(self, weights: &[f64], slots: Option<u64>) -> Result<Self> {
        if let Some(id) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let problem = format!("sample {id} has {}; give finite values from 0 up", weights[id]);
            return Err(Error::option("weights", problem));
        }
        let chosen = || (0..self.slots as usize).map(|index| weights[self.id(index) as usize]);
        let total: f64 = chosen().sum();
        if !(total.is_finite() && total > 0.0) {
            let problem = format!("they add up to {total}; the sum must be finite and above 0");
            return Err(Error::option("weights", problem));
        }
        let slots = slots.unwrap_or(self.slots);
        if !(1..1 << 31).contains(&slots) {
            return Err(Error::option("epoch size", format!("{slots} is not from 1 to 2^31 - 1")));
        }
        let row = (slots << FRACTION_BITS) as f64;
        let mut sum = 0.0;
        let ends = chosen().map(|weight| {
            sum += weight;
            (sum / total * row).round() as u64
        });
        Ok(Self { slots, stretch_ends: Some(ends.collect()), ..self })
    }

    pub fn slots(&self) -> u64 {
        self.slots
    }

    /// The number of samples that the slots are filled from.
    pub fn members(&self) -> u64 {
        self.stretch_ends.as_ref().map_or(self.slots, |ends| ends.len() as u64)
    }

    pub fn has_weight(&self, member: usize) -> bool {
        self.weight(member) > 0
    }

    /// Whether some sample is expected more than once in an epoch.
    pub fn has_repeats(&self) -> bool {
        // Equal weights come out a rounding error away from one slot each.
        let once = (1 << FRACTION_BITS) + (1 << (FRACTION_BITS - 10));
        self.stretch_ends.is_some() && (0..self.members() as usize).any(|m| self.weight(m) > once)
    }

    /// The length of a member's stretch of the row.
    fn weight(&self, member: usize) -> u64 {
        let Some(ends) = &self.stretch_ends else { return 1 << FRACTION_BITS };
        ends[member] - member.checked_sub(1).map_or(0, |previous| ends[previous])
    }

    /// Divides the members into `groups`, where the sample `id` goes to `group_of[id]`.
    ///
    /// Each group gets a fixed share of the slots, so that all epochs have the same length.
    pub fn split(&self, group_of: &[u16], groups: usize) -> Vec<Self> {
        let (mut ids, mut sums) = (vec![Vec::new(); groups], vec![Vec::new(); groups]);
        for member in 0..self.members() as usize {
            let (id, group) = (self.id(member), usize::from(group_of[self.id(member) as usize]));
            ids[group].push(id);
            if self.stretch_ends.is_some() {
                let before = sums[group].last().copied().unwrap_or(0);
                sums[group].push(before + self.weight(member));
            }
        }
        let unweighted = |ids: Vec<u64>| Self {
            slots: ids.len() as u64,
            subset: Some(ids.into()),
            stretch_ends: None,
        };
        if self.stretch_ends.is_none() {
            return ids.into_iter().map(unweighted).collect();
        }
        let totals: Vec<_> = sums.iter().map(|sums| sums.last().copied().unwrap_or(0)).collect();
        let shares = apportion(self.slots, &totals).into_iter().zip(totals);
        let weighted = |((ids, sums), (slots, total)): ((_, Vec<u64>), (u64, u64))| {
            let (row, total) = (u128::from(slots << FRACTION_BITS), u128::from(total.max(1)));
            let ends = sums.into_iter().map(|sum| (u128::from(sum) * row / total) as u64);
            Self { slots, stretch_ends: Some(ends.collect()), ..unweighted(ids) }
        };
        ids.into_iter().zip(sums).zip(shares).map(weighted).collect()
    }

    /// The id in each slot in turn. It is faster than asking for each [`sample`](Self::sample).
    pub fn ids(&self, random: Random) -> impl Iterator<Item = u64> {
        let mut member = 0;
        (0..self.slots).map(move |slot| {
            let Some(ends) = &self.stretch_ends else { return self.id(slot as usize) };
            let here = point(slot, random);
            member += ends[member..].iter().take_while(|&&end| end <= here).count();
            self.id(member)
        })
    }

    /// The id in `slot`, and how many earlier slots hold the same sample.
    pub fn sample(&self, slot: u64, random: Random) -> (u64, u64) {
        let (member, occurrence) = self.member(slot, random);
        (self.id(member), occurrence)
    }

    /// As [`sample`](Self::sample), with the sample's place among the members instead of its id.
    ///
    /// With weights, each slot takes the sample at a random point inside it. That is stratified
    /// sampling: it needs no table for the epoch, and a count is within two of its expectation.
    pub fn member(&self, slot: u64, random: Random) -> (usize, u64) {
        let Some(ends) = &self.stretch_ends else { return (slot as usize, 0) };
        let here = point(slot, random);
        let index = ends.partition_point(|&end| end <= here);
        let start = index.checked_sub(1).map_or(0, |previous| ends[previous]);
        let shared_slot = start >> FRACTION_BITS;
        let first_slot = shared_slot + u64::from(point(shared_slot, random) < start);
        (index, slot - first_slot)
    }

    /// The first slot whose id is `id` or higher. The subset must be sorted.
    pub fn first_slot_from(&self, id: u64, random: Random) -> u64 {
        let (mut low, mut high) = (0, self.slots);
        while low < high {
            let middle = low.midpoint(high);
            if self.sample(middle, random).0 < id { low = middle + 1 } else { high = middle }
        }
        low
    }

    pub fn subset_digest(&self) -> Option<String> {
        self.subset.as_ref().map(|ids| digest(ids.iter().copied()))
    }

    pub fn weights_digest(&self) -> Option<String> {
        self.stretch_ends.as_ref().map(|ends| digest(ends.iter().copied()))
    }

    pub fn id(&self, index: usize) -> u64 {
        self.subset.as_ref().map_or(index as u64, |ids| ids[index])
    }
}

/// The random point inside `slot` that chooses its sample.
fn point(slot: u64, random: Random) -> u64 {
    slot << FRACTION_BITS | random.with(slot).below(1 << FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    #[test]
    fn counts_follow_weights_and_occurrences_count_up() {
        let weights = [0.0, 1.0, 0.25, 9.0, 7.5, 0.0, 1.25, 0.0];
        let subset = Selection::subset(vec![0, 1, 2, 4, 5, 6, 7], 8).unwrap();
        let selection = subset.weighted(&weights, Some(7)).unwrap();
        let mut totals = [0; 8];
        for epoch in 0..4000 {
            let mut counts = [0; 8];
            for slot in 0..selection.slots() {
                let (id, occurrence) = selection.sample(slot, Random::new(Purpose::Weights, epoch));
                let id = id as usize;
                assert_eq!(occurrence, counts[id]);
                counts[id] += 1;
                totals[id] += 1;
            }
        }
        assert_eq!([totals[0], totals[3], totals[5], totals[7]], [0; 4]);
        for id in [1, 2, 4, 6] {
            assert!(
                (f64::from(totals[id]) / 4000.0 - weights[id] * 0.7).abs() < 0.04,
                "{totals:?}"
            );
        }
    }

    #[test]
    fn refuses_unusable_weights_and_subsets() {
        for weights in [[0.0, 0.0], [1.0, -1.0], [f64::NAN, 1.0], [f64::MAX, f64::MAX]] {
            assert!(Selection::all(2).weighted(&weights, None).is_err(), "{weights:?}");
        }
        assert!(Selection::subset(vec![1, 1], 2).is_err());
        assert!(Selection::subset(vec![2], 2).is_err());
    }
}

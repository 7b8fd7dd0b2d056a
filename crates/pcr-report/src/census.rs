//! Counting every sample's label, and choosing the samples to measure.

use std::collections::BTreeMap;

use pcr_loader::{Dataset, Result};

use crate::report::ClassCount;

/// The count of each label, named classes without samples included, and of unlabelled samples.
pub fn count_classes(dataset: &Dataset) -> Result<(Vec<ClassCount>, u64)> {
    let names = dataset.manifest().classes();
    let mut counts: BTreeMap<i64, u64> = (0..names.len() as i64).map(|label| (label, 0)).collect();
    let mut unlabelled = 0;
    for sample in dataset.samples()? {
        match sample?.label() {
            Some(label) => *counts.entry(label).or_default() += 1,
            None => unlabelled += 1,
        }
    }
    let class =
        |(label, samples)| ClassCount { label, name: class_name(dataset, Some(label)), samples };
    Ok((counts.into_iter().map(class).collect(), unlabelled))
}

pub fn class_name(dataset: &Dataset, label: Option<i64>) -> Option<String> {
    dataset.manifest().classes().get(usize::try_from(label?).ok()?).cloned()
}

/// One seeded id from each of `count` equal ranges, so that appended parts get their fair share.
pub fn choose(samples: u64, count: u64, seed: u64) -> Vec<u64> {
    let count = count.min(samples);
    let start =
        |stratum: u64| (u128::from(stratum) * u128::from(samples) / u128::from(count)) as u64;
    let pick = |stratum: u64| {
        let mut word = [0; 8];
        let mut hasher = blake3::Hasher::new();
        hasher.update(&seed.to_le_bytes()).update(&stratum.to_le_bytes());
        hasher.finalize_xof().fill(&mut word);
        start(stratum) + u64::from_le_bytes(word) % (start(stratum + 1) - start(stratum))
    };
    (0..count).map(pick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_distinct_spread_and_seeded() {
        assert_eq!(choose(4, 500, 0), [0, 1, 2, 3]);
        let ids = choose(1_000_000, 500, 0);
        assert!(ids.iter().map(|id| id / 2000).eq(0..500));
        assert_eq!(ids, choose(1_000_000, 500, 0));
        assert_ne!(ids, choose(1_000_000, 500, 1));
    }
}

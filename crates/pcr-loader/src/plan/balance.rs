//! Evening out the ranks' batches with few transfers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Some of one rank's surplus, for a rank that is short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    pub from: usize,
    pub to: usize,
    /// Which of the giver's samples, counted from its first. They lie past those that it keeps.
    pub samples: Range<usize>,
}

/// Matches the largest surplus with the largest deficit until none is left. The lower rank wins a tie.
///
/// Each transfer settles at least one rank and the last settles two, so there are fewer than ranks.
pub(super) fn balance(owned: &[usize], quota: impl Fn(usize) -> usize) -> Vec<Transfer> {
    let gaps = |gap: &dyn Fn(usize) -> usize| -> BinaryHeap<_> {
        (0..owned.len()).map(|rank| (gap(rank), Reverse(rank))).filter(|gap| gap.0 > 0).collect()
    };
    let mut surpluses = gaps(&|rank| owned[rank].saturating_sub(quota(rank)));
    let mut deficits = gaps(&|rank| quota(rank).saturating_sub(owned[rank]));
    let mut transfers = Vec::new();
    while let Some(((surplus, from), (deficit, to))) = surpluses.pop().zip(deficits.pop()) {
        let (count, start) = (surplus.min(deficit), owned[from.0] - surplus);
        transfers.push(Transfer { from: from.0, to: to.0, samples: start..start + count });
        surpluses.extend((surplus > count).then_some((surplus - count, from)));
        deficits.extend((deficit > count).then_some((deficit - count, to)));
    }
    transfers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_surplus_meets_the_largest_deficit_and_ties_go_to_the_lower_rank() {
        let transfers = balance(&[6, 1, 7, 3, 4, 3], |_| 4);
        let listed: Vec<_> = transfers.into_iter().map(|t| (t.from, t.to, t.samples)).collect();
        assert_eq!(listed, [(2, 1, 4..7), (0, 3, 4..5), (0, 5, 5..6)]);
    }
}

//! Dividing a whole number in proportion to weights.

use std::cmp::Reverse;

/// Shares that add up to `total`, each its exact share rounded up or down.
///
/// The largest remainders are rounded up, and the earlier wins a tie. Without any weight, all get 0.
pub(super) fn apportion(total: u64, weights: &[u64]) -> Vec<u64> {
    let sum: u128 = weights.iter().copied().map(u128::from).sum();
    if sum == 0 {
        return vec![0; weights.len()];
    }
    let scaled = |at: usize| u128::from(total) * u128::from(weights[at]);
    let mut places: Vec<_> = (0..weights.len()).collect();
    let mut shares: Vec<_> = places.iter().map(|&at| (scaled(at) / sum) as u64).collect();
    let missing = total - shares.iter().sum::<u64>();
    places.sort_by_key(|&at| Reverse(scaled(at) % sum));
    places[..missing as usize].iter().for_each(|&at| shares[at] += 1);
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_remainders_are_rounded_up() {
        assert_eq!(apportion(10, &[1, 0, 1, 1]), [4, 0, 3, 3]);
        assert_eq!(apportion(7, &[53, 21, 26]), [4, 1, 2]);
    }
}

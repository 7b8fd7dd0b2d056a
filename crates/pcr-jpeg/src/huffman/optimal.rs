//! The shortest codes for known symbol counts, within JPEG's rules.

use super::Table;

/// Every symbol, and one placeholder.
const LEAVES: usize = 257;

impl Table {
    pub fn optimal(frequencies: &[u32]) -> Self {
        // The placeholder comes first, as the rarest. It takes the code of all ones, which
        // JPEG forbids because padding looks the same.
        let mut leaves = [0u64; LEAVES];
        let mut count = 1;
        for (symbol, &frequency) in frequencies.iter().enumerate() {
            if frequency > 0 {
                leaves[count] = u64::from(frequency) << 8 | (255 - symbol as u64);
                count += 1;
            }
        }
        let leaves = &mut leaves[..count];
        leaves.sort_unstable();

        let mut lengths = count_lengths(leaves);
        limit_lengths(&mut lengths[..count.max(17)]);
        if let Some(longest) = lengths.iter_mut().rfind(|codes| **codes > 0) {
            *longest -= 1;
        }
        let mut symbols = [0; 256];
        for (slot, &leaf) in symbols.iter_mut().zip(leaves[1..].iter().rev()) {
            *slot = 255 - leaf as u8;
        }
        Self { counts: std::array::from_fn(|i| lengths[i + 1] as u8), symbols }
    }
}

/// How many leaves of Huffman's tree lie at each depth. Sorted leaves need no heap, since merged
/// nodes arise in order of weight too.
fn count_lengths(leaves: &[u64]) -> [u16; LEAVES] {
    let count = leaves.len();
    let mut weights = [0u64; 2 * LEAVES];
    let mut parents = [0u16; 2 * LEAVES];
    for (weight, leaf) in weights.iter_mut().zip(leaves) {
        *weight = leaf >> 8;
    }
    let (mut leaf, mut merged) = (0, count);
    let root = 2 * count - 2;
    for node in count..=root {
        for _ in 0..2 {
            let take_leaf = leaf < count && (merged == node || weights[leaf] <= weights[merged]);
            let child = if take_leaf { &mut leaf } else { &mut merged };
            weights[node] += weights[*child];
            parents[*child] = node as u16;
            *child += 1;
        }
    }
    let mut depths = [0u16; 2 * LEAVES];
    for node in (0..root).rev() {
        depths[node] = depths[usize::from(parents[node])] + 1;
    }
    let mut lengths = [0; LEAVES];
    for &depth in &depths[..count] {
        lengths[usize::from(depth)] += 1;
    }
    lengths
}

/// Annex K.2: while codes exceed 16 bits, lift one of a deepest pair and hang the other beside
/// a shallower leaf.
fn limit_lengths(lengths: &mut [u16]) {
    for deep in (17..lengths.len()).rev() {
        while lengths[deep] > 0 {
            let Some(shallow) = (1..deep - 1).rfind(|&len| lengths[len] > 0) else { return };
            lengths[deep] -= 2;
            lengths[deep - 1] += 1;
            lengths[shallow] -= 1;
            lengths[shallow + 1] += 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(frequencies: &[u32]) -> Vec<u32> {
        let mut lengths = vec![0; frequencies.len()];
        Table::optimal(frequencies).for_each_code(|code| {
            assert!(code.bits + 1 < 1 << code.len, "a code is all ones");
            lengths[usize::from(code.symbol)] = code.len;
        });
        lengths
    }

    #[test]
    fn frequent_symbols_get_short_codes() {
        assert_eq!(lengths(&[2, 8, 0, 4, 1]), [3, 1, 0, 2, 4]);
        assert_eq!(lengths(&[0, 7]), [0, 1]);
    }

    #[test]
    fn no_code_exceeds_sixteen_bits() {
        let doubling: Vec<u32> = (0..30).map(|power| 1 << power).collect();
        let lengths = lengths(&doubling);
        assert!(lengths.iter().all(|len| (1..=16).contains(len)));
        assert_eq!((lengths[0], lengths[29]), (16, 1));
    }
}

//! Seeded permutations that can be read at any position.

use crate::random::{Random, mix, scale_to};

/// Small sets get an exactly uniform shuffle, since a Feistel network mixes tiny halves poorly.
const LARGEST_TABLE: u64 = 4096;
const ROUND_PAIRS: usize = 4;

/// A permutation of `0..len`. Its memory and set-up time do not grow with `len`.
pub(crate) enum Shuffle {
    Table(Vec<u16>),
    Network(Feistel),
}

impl Shuffle {
    pub fn new(len: u64, mut random: Random) -> Self {
        if len > LARGEST_TABLE {
            let rows = len.isqrt();
            let keys = [(); ROUND_PAIRS].map(|()| (random.next_u64(), random.next_u64()));
            return Self::Network(Feistel { len, rows, columns: len.div_ceil(rows), keys });
        }
        let mut table: Vec<u16> = (0..len as u16).collect();
        for last in (1..table.len()).rev() {
            table.swap(last, random.below(last as u64 + 1) as usize);
        }
        Self::Table(table)
    }

    pub fn get(&self, position: u64) -> u64 {
        match self {
            Self::Table(table) => table[position as usize].into(),
            Self::Network(network) => network.get(position),
        }
    }

    /// Replaces each position by its value, faster than one at a time.
    pub fn get_each(&self, positions: &mut [u64]) {
        let rest = match self {
            Self::Table(_) => positions,
            Self::Network(network) => {
                let (groups, rest) = positions.as_chunks_mut();
                groups.iter_mut().for_each(|group| network.get_group(group));
                rest
            }
        };
        rest.iter_mut().for_each(|position| *position = self.get(*position));
    }
}

/// Permutes the cells of a nearly square grid by rotating its rows and columns in turn.
pub(crate) struct Feistel {
    len: u64,
    rows: u64,
    columns: u64,
    keys: [(u64, u64); ROUND_PAIRS],
}

impl Feistel {
    fn get(&self, position: u64) -> u64 {
        let (mut row, mut column) = (position / self.columns, position % self.columns);
        // The grid has a few spare cells. Walking on from one keeps the mapping one-to-one.
        loop {
            for (row_key, column_key) in self.keys {
                row = rotate(row, column ^ row_key, self.rows);
                column = rotate(column, row ^ column_key, self.columns);
            }
            let cell = row * self.columns + column;
            if cell < self.len {
                return cell;
            }
        }
    }

    /// One position's rounds wait for each other, so the processor is given several to overlap.
    fn get_group(&self, positions: &mut [u64; 8]) {
        let mut cells = positions.map(|at| (at / self.columns, at % self.columns));
        for (row_key, column_key) in self.keys {
            for (row, column) in &mut cells {
                *row = rotate(*row, *column ^ row_key, self.rows);
            }
            for (row, column) in &mut cells {
                *column = rotate(*column, *row ^ column_key, self.columns);
            }
        }
        for (position, (row, column)) in positions.iter_mut().zip(cells) {
            let cell = row * self.columns + column;
            *position = if cell < self.len { cell } else { self.get(cell) };
        }
    }
}

fn rotate(value: u64, key: u64, modulus: u64) -> u64 {
    let sum = value + scale_to(mix(key), modulus);
    sum.min(sum.wrapping_sub(modulus))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    fn shuffled(len: u64, seed: u64) -> impl Iterator<Item = u64> {
        let shuffle = Shuffle::new(len, Random::new(Purpose::Shuffle, seed));
        (0..len).map(move |position| shuffle.get(position))
    }

    /// Whether counts are as even as chance makes them: within five deviations of chi-squared.
    fn looks_uniform(counts: &[u32]) -> bool {
        let cells = counts.len() as f64;
        let mean = f64::from(counts.iter().sum::<u32>()) / cells;
        let chi2: f64 = counts.iter().map(|&n| (f64::from(n) - mean).powi(2) / mean).sum();
        (chi2 - (cells - 1.0)).abs() < 5.0 * (2.0 * cells).sqrt()
    }

    #[test]
    fn keeps_its_values() {
        assert_eq!(shuffled(10, 0).collect::<Vec<_>>(), [7, 2, 6, 8, 0, 1, 5, 9, 3, 4]);
        assert_eq!(
            shuffled(1_281_167, 0).take(4).collect::<Vec<_>>(),
            [497664, 665326, 942059, 678254]
        );
    }

    #[test]
    fn gives_the_same_values_in_bulk() {
        for len in [750, 4097, 50_021] {
            let mut values: Vec<_> = (0..len).collect();
            Shuffle::new(len, Random::new(Purpose::Shuffle, 1)).get_each(&mut values);
            assert!(values.into_iter().eq(shuffled(len, 1)), "{len}");
        }
    }

    #[test]
    fn is_a_permutation() {
        for len in [0, 1, 2, 750, 4096, 4097, 4225, 4226, 50_021] {
            let mut values: Vec<_> = shuffled(len, len).collect();
            values.sort_unstable();
            assert!(values.into_iter().eq(0..len), "{len}");
        }
    }

    #[test]
    fn neighbours_are_independent_and_uniform() {
        for len in [20, 5000, 1_000_000] {
            let mut counts = [0; 100];
            for seed in 0..20_000 {
                let mut tenths = shuffled(len, seed).map(|value| (value * 10 / len) as usize);
                let (a, b) = (tenths.next().unwrap(), tenths.next().unwrap());
                counts[a * 10 + b] += 1;
            }
            // Two values from one tenth are rarer, because a permutation cannot repeat one.
            let apart: Vec<_> = (0..100).filter(|i| i / 10 != i % 10).map(|i| counts[i]).collect();
            assert!(looks_uniform(&apart), "{len}: {counts:?}");
        }
    }
}

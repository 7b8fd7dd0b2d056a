//! Random numbers whose values never change between releases or platforms.

/// 2^64 divided by the golden ratio. Its multiples lie evenly round a circle of that length.
pub(crate) const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// What a stream of numbers is for, so that no two uses of one seed share values.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Shuffle = 1,
    Weights = 2,
    Crop = 3,
    Digest = 4,
    Records = 5,
    Window = 6,
    Level = 7,
    Probe = 8,
    StandIn = 9,
    Bucket = 10,
    Source = 11,
    Pass = 12,
    Listing = 13,
}

/// The SplitMix64 generator of Steele, Lea and Flood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub fn new(purpose: Purpose, seed: u64) -> Self {
        Self(purpose as u64).with(seed)
    }

    /// The stream of one occurrence of a sample in an epoch. Each view has its own within it.
    pub fn for_sample(seed: u64, epoch: u64, id: u64, occurrence: u64) -> Self {
        Self::new(Purpose::Crop, seed).with(epoch).with(id).with(occurrence)
    }

    /// The independent stream that belongs to `word` within this one.
    pub fn with(mut self, word: u64) -> Self {
        Self(mix(self.next_u64() ^ word))
    }

    /// The number that `pcr_augment` continues this stream from.
    pub fn key(self) -> u64 {
        self.0
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// Uniform in `0..bound`, with a bias of at most `bound` in 2^64.
    pub fn below(&mut self, bound: u64) -> u64 {
        scale_to(self.next_u64(), bound)
    }

    /// Uniform in `low..high`.
    #[cfg(test)]
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        let unit = (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        low + (high - low) * unit
    }
}

/// A bijection in which every input bit affects every output bit.
pub(crate) fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Maps a uniform 64-bit word to `0..bound` without a division.
pub(crate) fn scale_to(word: u64, bound: u64) -> u64 {
    ((u128::from(word) * u128::from(bound)) >> 64) as u64
}

/// A short name for a list of numbers, by which a saved state recognises it.
pub(crate) fn digest(words: impl IntoIterator<Item = u64>) -> String {
    let mut stream = words.into_iter().fold(Random::new(Purpose::Digest, 0), Random::with);
    format!("{:016x}", stream.next_u64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_published_splitmix64_values() {
        let mut random = Random(1_234_567);
        let values = [(); 3].map(|()| random.next_u64());
        assert_eq!(values, [6457827717110365317, 3203168211198807973, 9817491932198370423]);
    }

    #[test]
    fn derived_streams_keep_their_values() {
        assert_eq!(Random::new(Purpose::Crop, 7).with(3).with(11).next_u64(), 9524049762753673767);
        assert_eq!(digest([1, 2, 3]), "037a8ebdb8cdda1d");
    }

    #[test]
    fn swapping_seed_and_epoch_gives_another_stream() {
        let first = |seed, epoch| Random::new(Purpose::Shuffle, seed).with(epoch).next_u64();
        let all: std::collections::HashSet<_> = (0..2500).map(|i| first(i / 50, i % 50)).collect();
        assert_eq!(all.len(), 2500);
    }
}

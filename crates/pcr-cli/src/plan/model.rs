//! An epoch's time on a cluster. Its stages overlap, so the slowest one sets it.

use std::f64::consts::TAU;

/// The search for the end of scaling goes no further.
const MAX_RANKS: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    NoCache,
    /// The `global` order, with each cached sample fetched from its owner.
    DistributedCache,
    /// The `locality` order, with moved samples read from storage.
    Locality,
    LocalityWithPeers,
}

impl Strategy {
    pub const ALL: [Self; 4] =
        [Self::NoCache, Self::DistributedCache, Self::Locality, Self::LocalityWithPeers];

    pub fn name(self) -> &'static str {
        match self {
            Self::NoCache => "no_cache",
            Self::DistributedCache => "distributed_cache",
            Self::Locality => "locality",
            Self::LocalityWithPeers => "locality_with_peers",
        }
    }

    pub fn label(self) -> String {
        self.name().replace('_', " ")
    }
}

/// One level of a dataset on one kind of cluster. A rate that is no limit is infinite.
pub struct Model {
    pub level: u8,
    pub samples: u64,
    pub bytes: f64,
    pub batch_size: u64,
    /// Bytes a second, for all ranks together.
    pub storage_bandwidth: f64,
    pub network_bandwidth: f64,
    /// For each rank.
    pub cache_size: f64,
    pub decode_rate: f64,
    pub train_rate: f64,
}

pub struct Estimate {
    pub storage_bytes: f64,
    pub network_bytes: f64,
    /// How long each stage would take alone.
    pub stages: [(&'static str, f64); 4],
    pub bottleneck: &'static str,
    pub seconds: f64,
}

/// The share of a global batch that the `locality` order moves.
pub fn moved_share(ranks: u64, batch_size: u64) -> f64 {
    ((1.0 - 1.0 / ranks as f64) / (TAU * batch_size as f64)).sqrt()
}

impl Model {
    pub fn cached_share(&self, ranks: u64) -> f64 {
        (ranks as f64 * self.cache_size / self.bytes).min(1.0)
    }

    pub fn estimate(&self, strategy: Strategy, ranks: u64) -> Estimate {
        let (cached, moved) = (self.cached_share(ranks), moved_share(ranks, self.batch_size));
        let (storage, network) = match strategy {
            Strategy::NoCache => (1.0, 0.0),
            Strategy::DistributedCache => (1.0 - cached, cached * (1.0 - 1.0 / ranks as f64)),
            Strategy::Locality => (1.0 - cached + cached * moved, 0.0),
            Strategy::LocalityWithPeers => (1.0 - cached, cached * moved),
        };
        let (storage_bytes, network_bytes) = (storage * self.bytes, network * self.bytes);
        let each = self.samples as f64 / ranks as f64;
        let stages = [
            ("storage", storage_bytes / self.storage_bandwidth),
            ("network", network_bytes / self.network_bandwidth),
            ("decode", each / self.decode_rate),
            ("training", each / self.train_rate),
        ];
        let slower = |a: (_, f64), b: (_, f64)| if b.1 >= a.1 { b } else { a };
        let (bottleneck, seconds) = stages.into_iter().fold(stages[0], slower);
        Estimate { storage_bytes, network_bytes, stages, bottleneck, seconds }
    }

    /// With more ranks, the dataset would not fill one global batch.
    pub fn max_ranks(&self) -> u64 {
        (self.samples / self.batch_size).clamp(1, MAX_RANKS)
    }

    /// The fewest ranks with the shortest epoch, or none if it shortens for as long as ranks can be added.
    pub fn scaling_limit(&self, strategy: Strategy) -> Option<u64> {
        let seconds = |ranks| self.estimate(strategy, ranks).seconds;
        let best = self.rank_counts(1000).min_by(|&a, &b| seconds(a).total_cmp(&seconds(b)))?;
        (best < self.max_ranks()).then_some(best)
    }

    /// From one rank to the most, in steps of one part in `fineness`.
    pub fn rank_counts(&self, fineness: u64) -> impl Iterator<Item = u64> {
        let most = self.max_ranks();
        let next = move |&at: &u64| (at < most).then(|| (at + (at / fineness).max(1)).min(most));
        std::iter::successors(Some(1), next)
    }
}

//! The object that `pcr plan --json` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::model::{Model, Strategy, moved_share};

#[derive(Serialize)]
pub struct Plan {
    samples: u64,
    ranks: u64,
    batch_size: u64,
    moved_share: f64,
    standard_level: Option<u8>,
    levels: Vec<LevelPlan>,
}

#[derive(Serialize)]
struct LevelPlan {
    level: u8,
    bytes: u64,
    cached_share: f64,
    #[serde(flatten)]
    strategies: BTreeMap<&'static str, StrategyPlan>,
}

#[derive(Serialize)]
struct StrategyPlan {
    epoch_seconds: f64,
    bottleneck: &'static str,
    stage_seconds: BTreeMap<&'static str, f64>,
    storage_bytes: u64,
    network_bytes: u64,
    scaling_stops_at: Option<u64>,
}

impl Plan {
    /// `models` has one for each level, and so at least one.
    pub fn new(models: &[Model], ranks: u64, standard_level: Option<u8>) -> Self {
        let Model { samples, batch_size, .. } = models[0];
        let level = |model: &Model| LevelPlan {
            level: model.level,
            bytes: model.bytes as u64,
            cached_share: model.cached_share(ranks),
            strategies: Strategy::ALL
                .map(|s| (s.name(), StrategyPlan::new(model, s, ranks)))
                .into(),
        };
        Self {
            samples,
            ranks,
            batch_size,
            moved_share: moved_share(ranks, batch_size),
            standard_level,
            levels: models.iter().map(level).collect(),
        }
    }
}

impl StrategyPlan {
    fn new(model: &Model, strategy: Strategy, ranks: u64) -> Self {
        let estimate = model.estimate(strategy, ranks);
        Self {
            epoch_seconds: estimate.seconds,
            bottleneck: estimate.bottleneck,
            stage_seconds: estimate.stages.into(),
            storage_bytes: estimate.storage_bytes.round() as u64,
            network_bytes: estimate.network_bytes.round() as u64,
            scaling_stops_at: model.scaling_limit(strategy),
        }
    }
}

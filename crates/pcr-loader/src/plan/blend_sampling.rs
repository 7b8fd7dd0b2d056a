//! Checking the options of a blend, and making a schedule for each of its sources.

use std::sync::Arc;

use super::mix::Mix;
use super::sampling::{Sampling, SourceSampling, subset};
use super::schedule::{Kind, Schedule};
use super::selection::Selection;
use super::stretch::Extent;
use super::windows::{default_window, share_bytes};
use crate::error::{Error, Result};
use crate::options::Order;
use crate::random::{Purpose, Random};

/// The mix holds a number for each source at each step.
const MAX_MIX_ENTRIES: u64 = 1 << 28;

impl Sampling {
    pub(super) fn blend_schedule(&mut self, records: Vec<Vec<Extent>>) -> Result<Schedule> {
        self.refuse_unblendable()?;
        let mut sources = Vec::new();
        for (place, records) in records.into_iter().enumerate() {
            let SourceSampling { order, is_remote, .. } = self.sources[place];
            // A state can name an order that no blend has. It is then refused as another's.
            let saved = order.filter(|&order| order != Order::Locality);
            let order = self.order.or(saved).unwrap_or(self.order_for(is_remote));
            let selection =
                subset(&mut self.sources[place].subset, Extent::samples(&records), order)?;
            if selection.slots() == 0 {
                return Err(Error::option("blend", format!("source {place} has no samples")));
            }
            let seed = Random::new(Purpose::Source, self.seed).with(place as u64).key();
            sources.push(Schedule { seed, ..self.plain_schedule(selection, order, records) });
        }
        let weights = self.billionths(&sources)?;
        let drawn = sources.iter().zip(&weights).filter(|&(_, &weight)| weight > 0);
        let draws = self.epoch_size.unwrap_or(drawn.map(|(own, _)| own.selection.slots()).sum());
        if draws == 0 {
            return Err(Error::option("epoch size", "give 1 or more"));
        }
        let is_streamed = |source: &Schedule| source.order == Order::Streaming;
        let order =
            if sources.iter().any(is_streamed) { Order::Streaming } else { sources[0].order };
        let whole = self.plain_schedule(Selection::all(draws), order, Vec::new());
        self.check_steps(&whole)?;
        let mix = Arc::new(Self::mix(weights, &whole)?);

        let bytes = sources.iter().enumerate().map(|(place, source)| {
            share_bytes(&source.records, mix.draws_of(place) / whole.world_size)
        });
        let window = self.window.unwrap_or(default_window(bytes.fold(0, u64::saturating_add)));
        let in_mix =
            |(place, source)| Schedule { kind: Kind::Source(mix.clone(), place), window, ..source };
        let sources = sources.into_iter().enumerate().map(in_mix).collect();
        Ok(Schedule { kind: Kind::Blend(mix, sources), window, ..whole })
    }

    fn refuse_unblendable(&self) -> Result<()> {
        let (name, problem) = if self.subset.is_some() {
            ("subset", "ids belong to one dataset; give the blend a subset for each source")
        } else if self.weights.is_some() {
            ("weights", "a blend takes one weight for each source, and none for single samples")
        } else if self.order == Some(Order::Locality) || self.has_peers {
            (
                "order",
                "a blend cannot use the locality order or its peer exchange; use global or streaming",
            )
        } else {
            return Ok(());
        };
        Err(Error::option(name, problem))
    }

    /// Each source's share in fixed point, so that every machine draws the same samples.
    fn billionths(&self, sources: &[Schedule]) -> Result<Vec<u64>> {
        let weight = |(own, source): (&SourceSampling, &Schedule)| {
            own.weight.unwrap_or(source.selection.slots() as f64)
        };
        let weights: Vec<_> = self.sources.iter().zip(sources).map(weight).collect();
        let total: f64 = weights.iter().sum();
        if !(total.is_finite() && total > 0.0) || weights.iter().any(|&weight| weight < 0.0) {
            let problem =
                format!("{weights:?}; give finite values from 0 up, and at least one above 0");
            return Err(Error::option("weights", problem));
        }
        let fixed =
            |&weight: &f64| ((weight / total * 1e9).round() as u64).max((weight > 0.0).into());
        Ok(weights.iter().map(fixed).collect())
    }

    fn mix(weights: Vec<u64>, whole: &Schedule) -> Result<Mix> {
        let (steps, most) = (whole.global_steps(), MAX_MIX_ENTRIES / (weights.len() as u64 + 1));
        if steps > most {
            let problem =
                format!("it makes {steps} steps, and this blend can have {most}; lower it");
            return Err(Error::option("epoch size", problem));
        }
        let mix =
            Mix::new(weights, whole.selection.slots() - whole.dropped(), whole.global_batch());
        let is_starved = |&place: &usize| mix.weights[place] > 0 && mix.draws_of(place) == 0;
        if let Some(place) = (0..mix.weights.len()).find(is_starved) {
            let problem = format!(
                "source {place} would get none of an epoch's {} draws; raise its weight or the epoch \
                 size, or give it the weight 0",
                mix.draws()
            );
            return Err(Error::option("weights", problem));
        }
        Ok(mix)
    }
}

//! Fetching from a local disk, where each decoding thread reads its own samples.
//!
//! One read at a time would leave an SSD almost idle. So another thread tells the system which
//! pieces the next steps need, and the system reads them all at once into its page cache. That
//! advice pauses for as long as everything is found in the page cache anyway.

use std::sync::Arc;

use pcr_store::{ReadSession, Request};

use super::fetcher::{Fetcher, OnReady};
use super::read_pool::ReadPool;
use super::source::Source;
use super::step::Step;
use crate::dataset::{Dataset, SampleReader, entry_request};
use crate::error::Result;
use crate::plan::Draw;
use crate::sync::contain_panic;

/// The system is told of this many samples beyond those being decoded, ...
const SAMPLES_AHEAD: u64 = 256;
/// ... or of fewer, if at full fidelity they are more than this.
const BYTES_AHEAD: u64 = 64 << 20;
/// Until a read has missed the page cache, this many samples stand for their whole step.
const PROBED_SAMPLES: usize = 4;
/// Advice costs a small part of what decoding does, so one thread can serve many decoders.
const DECODERS_PER_ADVISER: usize = 8;

pub(super) struct InlineFetcher {
    source: Arc<Source>,
    session: Arc<ReadSession>,
    steps_ahead: usize,
    /// How many more steps get advice, unless another read misses the page cache.
    steps_to_advise: usize,
    /// The session's count of misses when the last step was prefetched.
    misses: u64,
    pool: ReadPool,
}

impl InlineFetcher {
    pub fn start(source: Arc<Source>, session: Arc<ReadSession>) -> Result<Self> {
        let (manifest, config) = (source.dataset.manifest(), &source.config);
        let sample_bytes =
            config.parts(manifest, manifest.levels()).mean_bytes(manifest).ceil() as u64;
        let samples = (BYTES_AHEAD / sample_bytes).clamp(1, SAMPLES_AHEAD) as usize;
        let steps_ahead = samples.div_ceil(config.batch_size);
        let pool = ReadPool::start(config.threads.div_ceil(DECODERS_PER_ADVISER))?;
        let mut fetcher =
            Self { source, session, steps_ahead, steps_to_advise: 0, misses: 0, pool };
        fetcher.resume_advice();
        Ok(fetcher)
    }

    /// Advises for as many steps as are under way, by when their reads have shown any misses.
    fn resume_advice(&mut self) {
        self.steps_to_advise = self.depth(self.source.control.recipe().prefetch);
    }
}

impl Fetcher for InlineFetcher {
    fn depth(&self, decoded_ahead: usize) -> usize {
        decoded_ahead + self.steps_ahead
    }

    fn prefetch(&mut self, step: &Arc<Step>, on_ready: OnReady) {
        let misses = self.session.misses();
        if std::mem::replace(&mut self.misses, misses) != misses {
            self.resume_advice();
        }
        if let Some(left) = self.steps_to_advise.checked_sub(1) {
            self.steps_to_advise = left;
            let (source, session) = (self.source.clone(), self.session.clone());
            // Whatever fails here fails again on a decoding thread, which names the sample.
            let advise = move |step: &Step| {
                _ = contain_panic(|| advise_step(&source.dataset, step, &session))
            };
            self.pool.run(step, advise);
        }
        on_ready(Ok(()));
    }
}

fn advise_step(dataset: &Dataset, step: &Step, session: &Arc<ReadSession>) -> Result<()> {
    let (probed, rest) = step.draws.split_at(PROBED_SAMPLES.min(step.draws.len()));
    advise(dataset, step, probed, session)?;
    if session.misses() > 0 { advise(dataset, step, rest, session) } else { Ok(()) }
}

/// Has the system read the entries of `draws`, and then the pieces that those point to.
fn advise(
    dataset: &Dataset,
    step: &Step,
    draws: &[Draw],
    session: &Arc<ReadSession>,
) -> Result<()> {
    let will_read = |requests: &mut Vec<Request>| {
        requests.sort_unstable_by_key(|request| (request.record, request.range.start));
        dataset.store().will_read(requests, session);
        requests.clear();
    };
    let ids = draws.iter().map(|draw| draw.id);
    let each = usize::from(step.recipe.level) + step.recipe.config.fields.len();
    let mut requests = Vec::with_capacity(ids.len() * each);
    if dataset.keeps_heads() {
        dataset.read_heads_of(ids, &step.cancel)?;
    } else {
        requests.extend(ids.filter_map(|id| entry_request(dataset.manifest(), id).ok()));
        will_read(&mut requests);
    }
    let mut reader = SampleReader::default();
    reader.join(Some(session.clone()));
    for draw in draws {
        step.cancel.check()?;
        if let Ok(sample) = dataset.sample_through(draw.id, &mut reader.entry, &step.cancel) {
            let sections =
                step.parts(draw, dataset).of(&sample).filter(|&s| sample.needs_a_read(s));
            requests.extend(sections.map(|section| sample.request(section)));
        }
    }
    will_read(&mut requests);
    Ok(())
}

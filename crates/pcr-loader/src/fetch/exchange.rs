//! The two ends of peer exchange: packing what this rank gives away, and taking in what it is sent.
//!
//! The caller carries the parcels. They only ever save a read: a piece that is missing, late or
//! damaged comes from storage.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Condvar, Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use pcr_format::Section;
use pcr_store::{Bytes, Cancel};

use super::local_cache::LocalCache;
use super::source::Source;
use crate::error::Result;
use crate::plan::Locality;
use crate::sync::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

static WARNING: Once = Once::new();

/// Pieces by sample and section.
type Pieces = HashMap<(u64, Section), Bytes>;

/// One epoch's exchange. It may be used from any thread, and after the epoch has been dropped.
#[doc(hidden)]
pub struct Exchange {
    source: Arc<Source>,
    cache: Arc<LocalCache>,
    epoch: u64,
    plan: Locality,
    inbox: Arc<Inbox>,
}

/// One rank's part in the exchange of one step.
#[doc(hidden)]
pub struct Post {
    /// The ranks that each send one parcel to this one.
    pub sources: Vec<usize>,
    /// One parcel for each of some ranks. It may be empty.
    pub parcels: Vec<(usize, Vec<u8>)>,
}

impl Exchange {
    /// An epoch waits for the parcels of this many steps past the batches that it has delivered.
    ///
    /// It is the same on all ranks, so those that stop at the same step leave nothing unanswered.
    pub const STEPS_AHEAD: usize = 16;

    pub(super) fn new(
        source: Arc<Source>,
        cache: Arc<LocalCache>,
        epoch: u64,
        inbox: Arc<Inbox>,
    ) -> Self {
        Self { plan: Locality::new(source.schedule.clone(), epoch), source, cache, epoch, inbox }
    }

    /// Packs only what the cache holds, and so never waits for it to fill.
    pub fn post(&self, step: u64) -> Post {
        let trades = self.plan.trades(step);
        let parcel = |(rank, ids): (_, Vec<_>)| (rank, self.parcel(&ids).unwrap_or_default());
        Post { sources: trades.sources, parcels: trades.gifts.into_iter().map(parcel).collect() }
    }

    /// Hands over all the parcels that will come for `step`.
    pub fn deliver(&self, step: u64, parcels: impl IntoIterator<Item = Vec<u8>>) {
        let pieces = parcels.into_iter().flat_map(|parcel| unpack(parcel.into())).collect();
        let mut mail = lock(&self.inbox.mail);
        if step >= mail.first_wanted {
            mail.steps.insert(step, Arc::new(pieces));
            mail.is_late = false;
        }
        self.inbox.arrived.notify_all();
    }

    fn parcel(&self, ids: &[u64]) -> Result<Vec<u8>> {
        let Source { dataset, schedule, config, control, .. } = &*self.source;
        let (mut parcel, recipe) = (Vec::new(), control.recipe());
        for &id in ids.iter().filter(|_| self.cache.has_been_filled()) {
            let (sample, record) = (dataset.sample(id)?, dataset.manifest().locate(id)?.0);
            let level = recipe.level_of((schedule.seed, self.epoch), record, id);
            let sections = config.parts(dataset.manifest(), level).of(&sample);
            let pieces: Vec<_> = sections.map(|section| sample.piece_of(section)).collect();
            for (piece, bytes) in pieces.iter().zip(dataset.reader().cached(&pieces)?) {
                if let Some(code) = code_of(piece.section).filter(|_| !bytes.is_empty()) {
                    parcel.extend(id.to_le_bytes());
                    parcel.extend(code);
                    parcel.extend((bytes.len() as u32).to_le_bytes());
                    parcel.extend_from_slice(&bytes);
                }
            }
        }
        Ok(parcel)
    }
}

/// How a parcel names a section.
fn code_of(section: Section) -> Option<[u8; 3]> {
    match section {
        Section::Level(level) => Some([b'L', level, 0]),
        Section::Original => Some([b'O', 0, 0]),
        Section::Field(number) => Some([b'F', number as u8, (number >> 8) as u8]),
        _ => None,
    }
}

/// Reads pieces until the parcel ends, or stops making sense.
fn unpack(mut parcel: Bytes) -> impl Iterator<Item = ((u64, Section), Bytes)> {
    std::iter::from_fn(move || {
        let (id, rest) = parcel.split_first_chunk()?;
        let (section, rest) = match rest {
            [b'L', level, 0, rest @ ..] => (Section::Level(*level), rest),
            [b'O', 0, 0, rest @ ..] => (Section::Original, rest),
            [b'F', low, high, rest @ ..] => {
                (Section::Field(u16::from_le_bytes([*low, *high])), rest)
            }
            _ => return None,
        };
        let (len, rest) = rest.split_first_chunk()?;
        let (piece, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        let item = ((u64::from_le_bytes(*id), section), parcel.slice_ref(piece));
        parcel = parcel.slice_ref(rest);
        Some(item)
    })
}

fn warn_of_silence(timeout: Duration) {
    log::warn!(
        "a peer was silent for {timeout:?}; moved samples come from storage until it \
         catches up. All ranks must start and leave each epoch at the same step"
    );
}

/// What has arrived for the steps that are under way.
pub(super) struct Inbox {
    timeout: Duration,
    mail: Mutex<Mail>,
    arrived: Condvar,
}

#[derive(Default)]
struct Mail {
    steps: BTreeMap<u64, Arc<Pieces>>,
    first_wanted: u64,
    /// Set by a time-out, until parcels come in time again. A silent peer then costs only one wait.
    is_late: bool,
}

impl Inbox {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, mail: Mutex::default(), arrived: Condvar::new() }
    }

    /// The pieces of `step`, or none after the time-out.
    pub fn wait(&self, step: u64, cancel: &Cancel) -> Result<Arc<Pieces>> {
        let (mut mail, start) = (lock(&self.mail), Instant::now());
        while !mail.steps.contains_key(&step) && !mail.is_late {
            cancel.check()?;
            let woken = self.arrived.wait_timeout(mail, POLL_INTERVAL.min(self.timeout));
            mail = woken.unwrap_or_else(PoisonError::into_inner).0;
            if start.elapsed() >= self.timeout && !mail.steps.contains_key(&step) {
                mail.is_late = true;
                WARNING.call_once(|| warn_of_silence(self.timeout));
            }
        }
        Ok(mail.steps.get(&step).cloned().unwrap_or_default())
    }

    /// Lets go of the steps before this one.
    pub fn release(&self, step: u64) {
        let mut mail = lock(&self.mail);
        mail.steps = mail.steps.split_off(&step);
        mail.first_wanted = step;
    }
}

//! Reads the windows of the `streaming` order, one ahead of the batches that need them.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crossbeam::channel::{Receiver, Sender, unbounded};
use pcr_store::{Bytes, Cancel, Piece};

use super::contain_panic;
use super::crew::Threads;
use super::pace::Pace;
use crate::fetch::Fetched;
use crate::plan::{Draw, Streaming};
use crate::{Dataset, Error, Result, lock};

const MOST_RUNS_AT_ONCE: usize = 16;

type Head = Mutex<Option<Bytes>>;

pub(super) struct Feed {
    shared: Arc<Shared>,
    /// The number of the first window in `held`.
    first: usize,
    held: VecDeque<Vec<Arc<Run>>>,
    /// A record's head lives for as long as any of its runs, and so is read once for a band.
    heads: HashMap<usize, Weak<Head>>,
    // The queue comes first, so that it closes before the threads are joined.
    queue: Sender<Weak<Run>>,
    _threads: Threads,
}

struct Shared {
    dataset: Dataset,
    /// The level that is read ahead.
    level: AtomicU8,
    pace: Pace,
    cancel: Cancel,
}

/// Neighbouring samples of one record, which are read together.
pub(crate) struct Run {
    shared: Arc<Shared>,
    record: usize,
    ids: Vec<u64>,
    head: Arc<Head>,
    /// Locked while it is being read, so that whoever needs it waits.
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    head: Bytes,
    /// For each level so far, each sample's piece.
    levels: Vec<Vec<Bytes>>,
    /// A failure of reading ahead, for the batch that needs the bytes.
    failure: Option<Error>,
}

impl Feed {
    pub fn start(dataset: &Dataset, plan: &Streaming, step: u64) -> Result<Self> {
        let first = plan.first_window(step);
        let at_once = plan.runs(first).take(MOST_RUNS_AT_ONCE).count().max(2);
        let shared = Arc::new(Shared {
            dataset: dataset.clone(),
            level: 0.into(),
            pace: Pace::new(at_once, &**dataset.store()),
            cancel: Cancel::default(),
        });
        let mut threads = Threads::default();
        let (queue, runs) = unbounded();
        for _ in 0..2 * at_once {
            let (shared, runs) = (shared.clone(), runs.clone());
            threads.spawn("pcr-stream", move || shared.read_ahead(&runs))?;
        }
        let (held, heads) = Default::default();
        Ok(Self { shared, first, held, heads, queue, _threads: threads })
    }

    /// What is held stays, and gets only the levels that it lacks.
    pub fn set_level(&self, level: u8) {
        if self.shared.level.swap(level, Relaxed) < level {
            self.held.iter().flatten().for_each(|run| self.enqueue(run));
        }
    }

    /// The run of each draw of `step`.
    pub fn runs(&mut self, plan: &Streaming, step: u64) -> Vec<Arc<Run>> {
        let places = plan.places(step);
        let end = places.last().map_or(0, |place| place.window + 2).min(plan.windows());
        for window in self.first + self.held.len()..end {
            let runs: Vec<_> =
                plan.runs(window).map(|(record, ids)| self.run(record, ids)).collect();
            runs.iter().for_each(|run| self.enqueue(run));
            self.held.push_back(runs);
        }
        places.iter().map(|place| self.held[place.window - self.first][place.run].clone()).collect()
    }

    /// Lets go of what only the steps before this one needed.
    pub fn release(&mut self, plan: &Streaming, step: u64) {
        while self.first < plan.first_window(step) && self.held.pop_front().is_some() {
            self.first += 1;
            self.heads.retain(|_, head| head.strong_count() > 0);
        }
    }

    fn run(&mut self, record: usize, mut ids: Vec<u64>) -> Arc<Run> {
        let head = self.heads.get(&record).and_then(Weak::upgrade).unwrap_or_default();
        self.heads.insert(record, Arc::downgrade(&head));
        // A few samples too many cost less than a request for each gap in a subset.
        let span = ids[0]..ids[ids.len() - 1] + 1;
        if 4 * ids.len() as u64 >= 3 * (span.end - span.start) && !self.shared.dataset.is_cached() {
            ids = span.collect();
        }
        Arc::new(Run { shared: self.shared.clone(), record, ids, head, contents: Mutex::default() })
    }

    fn enqueue(&self, run: &Arc<Run>) {
        // The threads outlive the queue.
        let _ = self.queue.send(Arc::downgrade(run));
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.shared.cancel.set();
    }
}

impl Shared {
    fn read_ahead(&self, queue: &Receiver<Weak<Run>>) {
        let next = || {
            let run = queue.iter().find_map(|run| run.upgrade())?;
            let record = &self.dataset.manifest().records()[run.record];
            let each = record.level_end(self.level.load(Relaxed)) / u64::from(record.samples());
            let bytes = each * run.ids.len() as u64;
            Some((run, bytes))
        };
        while let Some((run, _turn)) = self.pace.admit(&**self.dataset.store(), &self.cancel, next)
        {
            let mut contents = lock(&run.contents);
            let level = self.level.load(Relaxed);
            contents.failure = contain_panic(|| run.read(&mut contents, level)).err();
        }
    }
}

impl Run {
    /// Waits for the bytes of each draw in its run.
    pub fn gather(draws: &[Draw], runs: &[Arc<Self>]) -> Result<Fetched> {
        let mut fetched = Fetched::default();
        for (draw, run) in draws.iter().zip(runs) {
            let mut contents = lock(&run.contents);
            if let Some(error) = contents.failure.take() {
                return Err(error);
            }
            run.read(&mut contents, draw.level)?;
            let index = run.ids.partition_point(|&id| id < draw.id);
            let pieces = contents.levels[..draw.level.into()].iter().map(|all| all[index].clone());
            fetched.push(contents.head.clone(), pieces);
        }
        Ok(fetched)
    }

    fn read(&self, contents: &mut Contents, level: u8) -> Result<()> {
        if contents.levels.len() >= level.into() {
            return Ok(());
        }
        let (Shared { dataset, cancel, .. }, record) = (&*self.shared, self.record);
        cancel.check()?;
        contents.head = match &mut *lock(&self.head) {
            Some(head) => head.clone(),
            none => none.insert(dataset.head_once(record, cancel)?).clone(),
        };
        let (head, first) = (&contents.head[..], dataset.manifest().ids(record).start);
        let of_level = |level| {
            self.ids.iter().map(move |id| Piece { record, head, slot: (id - first) as u32, level })
        };
        let pieces: Vec<_> = (contents.levels.len() as u8 + 1..=level).flat_map(of_level).collect();
        let buffers = dataset.reader().pieces(&pieces, cancel)?;
        contents.levels.extend(buffers.chunks(self.ids.len()).map(<[_]>::to_vec));
        Ok(())
    }
}

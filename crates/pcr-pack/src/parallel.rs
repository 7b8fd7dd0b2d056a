//! Work on many threads, with results in order and a bound on how many wait.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};

use crate::error::{Error, Result};

/// Enough that one slow image seldom idles the others, and few enough that results stay small
/// beside the workers' own scratch memory.
const JOBS_PER_THREAD: usize = 8;

pub(crate) fn thread_count(threads: Option<NonZero<usize>>) -> usize {
    threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Runs `work` on each job with a thread's own `State`, and gives the results to `take` in the jobs' order.
///
/// `jobs` and `take` run on the calling thread. With no `threads` given, every core is used.
pub(crate) fn map_in_order<Job: Send, State: Default + Send, Done: Send>(
    threads: Option<NonZero<usize>>,
    jobs: impl Iterator<Item = Result<Job>>,
    work: impl Fn(&mut State, Job) -> Result<Done> + Sync,
    mut take: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(thread_count(threads))
        .thread_name(|index| format!("pcr-pack-{index}"))
        .build()
        .map_err(|cause| Error::Misuse(format!("cannot start threads: {cause}; ask for fewer")))?;
    let threads = pool.current_num_threads();
    let states: Vec<Mutex<State>> = (0..threads).map(|_| Mutex::default()).collect();
    let (work, states, has_ended) = (&work, &states, &AtomicBool::new(false));

    pool.in_place_scope_fifo(|scope| {
        let (mut jobs, mut pending) = (jobs.fuse(), VecDeque::new());
        let mut feed = || loop {
            for job in jobs.by_ref().take(threads * JOBS_PER_THREAD - pending.len()) {
                let (job, (sender, receiver)) = (job?, mpsc::sync_channel(1));
                pending.push_back(receiver);
                scope.spawn_fifo(move |_| {
                    if has_ended.load(Relaxed) {
                        return;
                    }
                    let state = &states[rayon::current_thread_index().unwrap_or(0)];
                    let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
                    // Nobody listens once the run has failed.
                    let _ = sender.send(work(&mut state, job));
                });
            }
            let Some(next) = pending.pop_front() else { return Ok(()) };
            // A worker hangs up only by panicking, and the scope passes that panic on.
            take(next.recv().unwrap_or(Err(Error::Stopped))?)?;
        };
        let result = feed();
        // After a failure, the jobs that are still waiting could each take as long to fail.
        has_ended.store(true, Relaxed);
        result
    })
}

//! A stopwatch that runs while any thread is reading.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const COUNT_BITS: u32 = 16;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

pub(crate) struct Busy {
    origin: Instant,
    /// The number of readers, and above it the total in microseconds. While there are readers, the
    /// time at which the first of them began has been taken off the total.
    state: AtomicU64,
}

impl Busy {
    pub fn new() -> Self {
        Self { origin: Instant::now(), state: AtomicU64::new(0) }
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.change(|state| match state & COUNT_MASK {
            0 => state.wrapping_sub(self.now()) + 1,
            _ => state + 1,
        });
        let result = work();
        self.change(|state| match state & COUNT_MASK {
            1 => state.wrapping_add(self.now()) - 1,
            _ => state - 1,
        });
        result
    }

    pub fn total(&self) -> Duration {
        let state = self.state.load(Relaxed);
        let running = if state & COUNT_MASK == 0 { 0 } else { self.now() };
        Duration::from_micros(state.wrapping_add(running) >> COUNT_BITS)
    }

    fn change(&self, change: impl Fn(u64) -> u64) {
        let _ = self.state.fetch_update(Relaxed, Relaxed, |state| Some(change(state)));
    }

    fn now(&self) -> u64 {
        (self.origin.elapsed().as_micros() as u64) << COUNT_BITS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_reads_count_once_and_pauses_do_not() {
        let (busy, pause) = (Busy::new(), Duration::from_millis(5));
        std::thread::sleep(pause);
        let start = Instant::now();
        busy.during(|| busy.during(|| std::thread::sleep(pause)));
        let most = start.elapsed() + Duration::from_micros(1);
        std::thread::sleep(pause);
        assert!((pause..=most).contains(&busy.total()));
    }
}

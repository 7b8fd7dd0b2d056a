//! The gauge in a simulated job, whose trainer takes one second for each sample.

use super::{Gauge, Reading};
use crate::random::{Purpose, Random};

const BYTES: [f64; 6] = [5.0, 11.0, 19.0, 26.0, 40.0, 100.0];
const FLOOR: u8 = 4;

struct Job {
    gauge: Gauge,
    totals: Reading,
    level: u8,
    random: Random,
    /// Decoding time at each level.
    decoding: [f64; 6],
    /// Levels up to this one are cached.
    cached: u8,
    /// How far the trainer's time varies either way.
    noise: f64,
}

impl Job {
    fn new() -> Self {
        let (gauge, totals) = Default::default();
        let random = Random::new(Purpose::Level, 1);
        Self { gauge, totals, level: 6, random, decoding: [0.01; 6], cached: 0, noise: 0.0 }
    }

    /// The level after each review, on a link that carries `rate` bytes a second.
    fn run(&mut self, rate: f64, reviews: usize) -> Vec<u8> {
        (0..reviews).map(|_| self.review(rate)).collect()
    }

    fn review(&mut self, rate: f64) -> u8 {
        let (totals, index) = (&mut self.totals, usize::from(self.level) - 1);
        let cached = BYTES[..usize::from(self.cached.min(self.level))].last().unwrap_or(&0.0);
        let (read, decoding) = (BYTES[index] - cached, self.decoding[index]);
        let training = 1.0 + self.random.between(-self.noise, self.noise);
        totals.trained = (totals.trained.0 + training, totals.trained.1 + 1.0);
        totals.decoded = (totals.decoded.0 + decoding, totals.decoded.1 + 1.0);
        totals.waited += (decoding.max(read / rate) - training).max(0.0);
        totals.storage.read += read;
        totals.storage.cached += cached;
        totals.storage.busy += read / rate;
        self.level = self.gauge.review(*totals, &BYTES, self.level, FLOOR).0;
        self.level
    }
}

fn changes(levels: &[u8]) -> usize {
    levels.windows(2).filter(|pair| pair[0] != pair[1]).count()
}

#[test]
fn it_follows_a_link_that_slows_and_recovers() {
    let mut job = Job::new();
    assert_eq!(job.run(120.0, 50), [6; 50]);
    assert_eq!(job.run(40.0, 50), [4; 50]);
    assert_eq!(job.run(60.0, 5), [4, 4, 5, 5, 5]);
    assert_eq!(job.run(120.0, 5), [5, 5, 6, 6, 6]);
}

#[test]
fn it_never_goes_below_the_floor() {
    assert_eq!(Job::new().run(1.0, 20), [FLOOR; 20]);
}

#[test]
fn slow_decoding_lowers_the_level_too() {
    let mut job = Job { decoding: BYTES.map(|bytes| bytes / 50.0), ..Job::new() };
    assert_eq!(job.run(1e9, 50), [5; 50]);
}

#[test]
fn a_noisy_trainer_at_any_rate_seldom_changes_level() {
    for rate in 20..130 {
        let levels = Job { noise: 0.2, ..Job::new() }.run(rate.into(), 2000);
        assert!(changes(&levels) <= 20, "{} changes at {rate}", changes(&levels));
    }
}

#[test]
fn rises_that_fail_become_rare() {
    // As when `full` no longer fits the page cache, which nothing below it foretells.
    let mut job = Job { decoding: [0.01, 0.01, 0.01, 0.01, 0.01, 1.5], ..Job::new() };
    let levels = job.run(1e9, 2000);
    assert!(levels.iter().filter(|&&level| level == 6).count() <= 12);
    assert!(levels[1000..].contains(&6));
}

#[test]
fn a_link_that_a_cache_hides_is_tried_again() {
    let mut job = Job::new();
    assert_eq!(job.run(10.0, 2), [4, 4]);
    job.cached = 4;
    assert_eq!(job.run(10.0, 60), [4; 60]);
    assert_eq!(job.run(1000.0, 20)[10..], [6; 10]);
}

#[test]
fn a_wait_that_the_load_does_not_explain_changes_nothing() {
    let mut job = Job::new();
    job.totals.waited = 30.0;
    assert_eq!(job.run(200.0, 3), [6; 3]);
}

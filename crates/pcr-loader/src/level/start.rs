//! Whether a link is too slow to start at `full`, judged while the first batch's bytes arrive.
//!
//! The trainer's pace is unknown until it has had a batch, so the only measure is how long that
//! batch takes. Starting too low costs a few steps of fidelity, and starting too high can cost minutes.

use super::supply::Traffic;

/// A link is slow if the first batch takes more seconds than this.
const MAX_SECONDS: f64 = 1.0;
/// A rate says little until storage has been busy this long, since connecting takes a while.
const MIN_BUSY_SECONDS: f64 = 0.4;

#[derive(Debug, PartialEq)]
pub(crate) enum Start {
    /// It is too early to tell.
    Unknown,
    /// The link is slow, for this reason.
    Low(String),
    /// The wait is not for storage, so a lower level would not shorten it.
    High,
}

impl Start {
    /// After `waited` seconds with this `traffic`, for a batch that needs at least `needed` bytes.
    pub fn judge(waited: f64, traffic: Traffic, needed: f64) -> Self {
        let Traffic { read, cached, busy } = traffic;
        let rate = read / busy;
        let expected = (needed - cached) / rate;
        if busy < MIN_BUSY_SECONDS {
            if waited < MAX_SECONDS { Self::Unknown } else { Self::High }
        } else if read > 0.0 && expected > MAX_SECONDS {
            let megabytes = rate / 1e6;
            Self::Low(format!("the first batch would take {expected:.1} s at {megabytes:.1} MB/s"))
        } else if waited >= MAX_SECONDS {
            Self::Low(format!("the first batch had not arrived after {waited:.1} s"))
        } else {
            Self::Unknown
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_slow_once_the_first_batch_is_known_to_take_over_a_second() {
        let judge =
            |waited, busy, read| Start::judge(waited, Traffic { read, cached: 0.0, busy }, 16e6);
        let low = |reason: &str| Start::Low(reason.into());
        assert_eq!(judge(0.2, 0.2, 1e3), Start::Unknown);
        assert_eq!(judge(0.5, 0.5, 1e6), low("the first batch would take 8.0 s at 2.0 MB/s"));
        assert_eq!(judge(0.5, 0.5, 9e6), Start::Unknown);
        assert_eq!(judge(0.9, 0.9, 0.0), Start::Unknown);
        assert_eq!(judge(1.0, 1.0, 0.0), low("the first batch had not arrived after 1.0 s"));
        assert_eq!(judge(1.0, 1.0, 90e6), low("the first batch had not arrived after 1.0 s"));
        assert_eq!(judge(1.0, 0.1, 1e3), Start::High);
    }
}

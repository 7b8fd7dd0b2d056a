//! Dividing a source among several packers.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// One packer's share of a source. It parses from, and prints as, `I/N`, with I from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    index: u32,
    count: u32,
}

impl Share {
    /// The share `index`, counted from 0, of `count`.
    pub fn new(index: u32, count: u32) -> Result<Self> {
        if index >= count {
            let cause = format!("there is no part {index} among {count}; parts count from 0");
            return Err(Error::Misuse(cause));
        }
        Ok(Self { index, count })
    }

    /// This process's share under torchrun (`RANK` and `WORLD_SIZE`), or else under Slurm, where
    /// every task of every job in an array has one.
    pub fn from_env() -> Result<Self> {
        let number = |name: &str| {
            let Some(text) = std::env::var_os(name) else { return Ok(None) };
            let value = text.to_str().and_then(|text| text.trim().parse::<u32>().ok());
            value.map(Some).ok_or_else(|| Error::Misuse(format!("{name} is {text:?}, not a count")))
        };
        let pair = |index, count| Ok::<_, Error>(number(index)?.zip(number(count)?));
        if let Some((rank, ranks)) = pair("RANK", "WORLD_SIZE")? {
            return Self::new(rank, ranks);
        }
        let task = pair("SLURM_PROCID", "SLURM_NTASKS")?;
        let job = pair("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT")?;
        if task.or(job).is_none() {
            let cause = "neither torchrun nor Slurm started this process; give its part as I/N";
            return Err(Error::Misuse(cause.into()));
        }
        let ((task, tasks), (job, jobs)) = (task.unwrap_or((0, 1)), job.unwrap_or((0, 1)));
        let first = number("SLURM_ARRAY_TASK_MIN")?.unwrap_or(0);
        let job = job.saturating_sub(first) / number("SLURM_ARRAY_TASK_STEP")?.unwrap_or(1).max(1);
        Self::new(job.saturating_mul(tasks).saturating_add(task), jobs.saturating_mul(tasks))
    }

    /// Which share this is, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// The number of shares.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Each share is one stretch of the shuffle, so merged parts have the ids of a single run.
    pub(crate) fn holds(self, key_hash: u128) -> bool {
        ((key_hash >> 64) * u128::from(self.count)) >> 64 == u128::from(self.index)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Share {
    type Err = Error;

    /// `auto` stands for [`Share::from_env`].
    fn from_str(text: &str) -> Result<Self> {
        if text == "auto" {
            return Self::from_env();
        }
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let wrong =
            || Error::Misuse(format!("{text:?} is no part; give I/N, such as 0/4, or auto"));
        numbers.ok_or_else(wrong).and_then(|(index, count)| Self::new(index, count))
    }
}

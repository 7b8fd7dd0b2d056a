//! Which files were left out, and whether that is too many.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::{Error, Rejection, Result};
use crate::layout::REJECTIONS_SUFFIX;
use crate::output::transaction::Transaction;
use crate::sample::key::REPEATED_KEY;

/// The share of the files that [`OnError::Tolerate`] may lose.
const TOLERATED_PERCENT: u64 = 5;

/// What to do about a file that cannot be packed. An I/O error always fails the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnError {
    /// Skip it, but fail on losing over 5% of the files, or a whole class.
    #[default]
    Tolerate,
    /// Skip it, however many there are.
    Skip,
    /// Fail at the first one.
    Fail,
}

/// What became of one class's files.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub packed: u64,
    pub rejected: u64,
}

impl OnError {
    /// Why a finished run must fail, if it must.
    pub(crate) fn objection(
        self,
        all: Tally,
        lost_classes: &[String],
        rejections: &[Rejection],
    ) -> Option<String> {
        let repeated = rejections.iter().filter(|one| one.reason == REPEATED_KEY).count();
        let remedy = match repeated * 2 > rejections.len() {
            true => {
                "their keys repeat, so pass `prefix_keys` to keep them, or give each sample once"
            }
            false => "fix or remove them, or pass `on_error=\"skip\"`",
        };
        let Tally { packed, rejected } = all;
        let files = packed + rejected;
        match (self, lost_classes) {
            _ if files == 0 => Some("the source has no images; check its path".into()),
            _ if packed == 0 => Some("every file was rejected, so there is nothing to pack".into()),
            (Self::Tolerate, _) if rejected * 100 > files * TOLERATED_PERCENT => Some(format!(
                "{rejected} of {files} files were rejected, which is over {TOLERATED_PERCENT}%; {remedy}"
            )),
            (Self::Tolerate, [_, ..]) => Some(format!(
                "every file of class {} was rejected; {remedy}",
                lost_classes.join(", ")
            )),
            _ => None,
        }
    }
}

/// What a run does with its rejections.
#[derive(Clone, Copy)]
pub(super) struct RejectionPolicy {
    pub on_error: OnError,
    /// Applied to each reason in the list.
    pub reword: fn(&str) -> String,
}

/// A line of the list of rejected files.
#[derive(Serialize)]
struct Line<'a> {
    key: &'a str,
    reason: String,
}

impl RejectionPolicy {
    /// Adds a rejection, and ends the run if even one is too many.
    pub fn add(self, rejected: &mut Vec<Rejection>, rejection: Rejection) -> Result<()> {
        let cause = format!("{} was rejected, and `on_error` is fail", rejection.key);
        rejected.push(rejection);
        match self.on_error {
            OnError::Fail => Err(too_many(cause, rejected.clone())),
            _ => Ok(()),
        }
    }

    /// If the run failed for its rejections, lists them and says where in the error.
    pub fn list_for(self, mut error: Error, output: &mut Transaction) -> Error {
        if let Error::Rejected { rejected, rejects_list, .. } = &mut error
            && !rejected.is_empty()
        {
            *rejects_list = self.list(rejected, output);
        }
        error
    }

    /// Lists the rejections as JSON Lines, or removes an earlier run's list when there are none.
    ///
    /// The list lies beside the dataset: a failed run leaves no folder, and a dataset holds only
    /// checksummed bytes. Where it cannot be written, the caller still has every rejection to show.
    pub fn list(self, rejected: &[Rejection], output: &mut Transaction) -> Option<PathBuf> {
        if rejected.is_empty() {
            let _ = output.destination.put_beside(REJECTIONS_SUFFIX, None);
            return None;
        }
        let line = |Rejection { key, reason }: &Rejection| {
            let line = Line { key, reason: (self.reword)(reason) };
            serde_json::to_string(&line).expect("text is always JSON") + "\n"
        };
        let lines: String = rejected.iter().map(line).collect();
        (output.destination.put_beside(REJECTIONS_SUFFIX, Some(lines.as_bytes())))
            .inspect_err(|error| log::warn!("the list of rejected files was not saved: {error}"))
            .ok()
    }
}

/// The error that ends a run for its rejections.
pub(super) fn too_many(cause: String, mut rejected: Vec<Rejection>) -> Error {
    rejected.sort();
    Error::Rejected { cause, rejected, rejects_list: None }
}

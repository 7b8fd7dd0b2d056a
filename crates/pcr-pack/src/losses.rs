//! Which files were left out, and whether that is too many.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub(crate) const LIST_SUFFIX: &str = ".rejected.jsonl";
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

/// A file that was left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Rejection {
    /// Its name in the source.
    pub key: String,
    /// The cause and the remedy.
    pub reason: String,
}

impl Rejection {
    /// A file that a source leaves out.
    pub fn new(key: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { key: key.into(), reason: reason.into() }
    }
}

/// What became of one class's files.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub packed: u64,
    pub rejected: u64,
}

impl OnError {
    /// Why a finished run must fail, if it must.
    pub(crate) fn objection(self, all: Tally, lost_classes: &[String]) -> Option<String> {
        const REMEDY: &str = "mend or remove them, or pass --on-error skip";
        let Tally { packed, rejected } = all;
        let files = packed + rejected;
        match (self, lost_classes) {
            _ if files == 0 => Some("the source has no images; check its path".into()),
            _ if packed == 0 => Some("every file was rejected, so there is nothing to pack".into()),
            (Self::Tolerate, _) if rejected * 100 > files * TOLERATED_PERCENT => Some(format!(
                "{rejected} of {files} files were rejected, which is over {TOLERATED_PERCENT}%; {REMEDY}"
            )),
            (Self::Tolerate, [_, ..]) => Some(format!(
                "every file of class {} was rejected; {REMEDY}",
                lost_classes.join(", ")
            )),
            _ => None,
        }
    }
}

/// Adds a rejection, and ends the run that writes `dataset` if even one is too many.
pub(crate) fn add(
    rejected: &mut Vec<Rejection>,
    rejection: Rejection,
    on_error: OnError,
    dataset: &Path,
) -> Result<()> {
    let cause = format!("{} was rejected, and --on-error is fail", rejection.key);
    rejected.push(rejection);
    if on_error == OnError::Fail { Err(fail(cause, rejected.clone(), dataset)) } else { Ok(()) }
}

/// The error that ends a run for its rejections.
pub(crate) fn fail(cause: String, mut rejected: Vec<Rejection>, dataset: &Path) -> Error {
    rejected.sort();
    let rejects_list = if rejected.is_empty() { None } else { write_list(dataset, &rejected) };
    Error::Rejected { cause, rejected, rejects_list }
}

/// Lists the rejections as JSON Lines, or removes an earlier run's list when there are none.
///
/// The list lies beside the dataset: a failed run leaves no folder, and a dataset holds only
/// checksummed bytes. Where it cannot be written, the caller still has every rejection to show.
pub(crate) fn write_list(dataset: &Path, rejected: &[Rejection]) -> Option<PathBuf> {
    let mut name = dataset.file_name()?.to_owned();
    name.push(LIST_SUFFIX);
    let path = dataset.with_file_name(name);
    let line =
        |r: &Rejection| format!("{}\n", serde_json::json!({"key": r.key, "reason": r.reason}));
    if !rejected.is_empty()
        && fs::write(&path, rejected.iter().map(line).collect::<String>()).is_ok()
    {
        return Some(path);
    }
    let _ = fs::remove_file(&path);
    None
}

//! Why a run failed, and why one sample was left out.
//!
//! A message names an option as Rust and Python callers write it, in backticks: `` `label_column` ``,
//! or `` `on_error="skip"` `` with a value. The `pcr` command rewrites these as its flags, so no
//! message here spells a flag, and none puts another lone word in backticks.

use std::io;
use std::path::{Path, PathBuf};

/// The result of packing, checking or extracting.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A result that is the image's fault, with the reason to show. An I/O error is never one.
pub(crate) type Verdict<T> = std::result::Result<T, String>;

/// Why a whole run failed. A bad image is a [`Rejection`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's own error.
        #[source]
        cause: io::Error,
    },
    /// A dataset is damaged, or cannot hold what it was given.
    #[error(transparent)]
    Format(#[from] pcr_format::Error),
    /// The store that holds a dataset failed, as a server does that refuses or stays silent.
    #[error(transparent)]
    Store(pcr_store::Error),
    /// A source or ladder file cannot be used.
    #[error("{}: {cause}", path.display())]
    Source {
        /// The file or folder.
        path: PathBuf,
        /// The cause and the remedy.
        cause: String,
    },
    /// The place to write to is taken.
    #[error("{}: {cause}", path.display())]
    Occupied {
        /// The folder.
        path: PathBuf,
        /// The cause and the remedy.
        cause: &'static str,
    },
    /// More was rejected than [`OnError`](crate::OnError) allows, so no dataset was written.
    #[error("{cause}")]
    #[non_exhaustive]
    Rejected {
        /// The rule that was broken, and the remedy.
        cause: String,
        /// The files rejected so far, by key.
        rejected: Vec<Rejection>,
        /// Where they are listed.
        rejects_list: Option<PathBuf>,
    },
    /// The options or samples make no sense.
    #[error("{0}")]
    Misuse(String),
    /// The [`Watcher`](crate::Watcher) asked to stop.
    #[error("stopped on request")]
    Stopped,
}

impl Error {
    /// What kind of failure this is, such as `PermissionDenied`, `StorageFull` or `TimedOut`.
    ///
    /// ```
    /// let error = pcr_pack::Packer::new("train.pcr").pack_paths(&["no/such/folder"]).unwrap_err();
    /// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
    /// ```
    pub fn kind(&self) -> io::ErrorKind {
        match self {
            Self::Io { cause, .. } => cause.kind(),
            Self::Format(error) => pcr_store::format_error_kind(error),
            Self::Store(error) => error.kind(),
            Self::Source { .. } | Self::Rejected { .. } => io::ErrorKind::InvalidData,
            Self::Occupied { .. } => io::ErrorKind::AlreadyExists,
            Self::Misuse(_) => io::ErrorKind::InvalidInput,
            Self::Stopped => io::ErrorKind::Interrupted,
        }
    }

    pub(crate) fn in_source(path: &Path, cause: impl Into<String>) -> Self {
        Self::Source { path: path.into(), cause: cause.into() }
    }
}

impl From<pcr_store::Error> for Error {
    fn from(error: pcr_store::Error) -> Self {
        match error {
            pcr_store::Error::Format(error) => Self::Format(error),
            error => Self::Store(error),
        }
    }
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

/// Adds the action and the path to a system error.
pub(crate) trait Context<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.into(), cause })
    }
}

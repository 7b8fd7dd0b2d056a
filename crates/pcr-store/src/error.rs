use std::fmt;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use crate::cause::as_io_error;
use crate::request::Request;

/// The result of using a store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a store could not be opened or read.
///
/// [`kind`](Self::kind) tells refused access from a time-out, a missing file and so on.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, unreadable or damaged.
    Format(pcr_format::Error),
    /// The caller asked for bytes that the dataset does not have.
    OutOfRange(Request),
    /// A server refused, or kept failing.
    ///
    /// Its `source()` is an [`io::Error`] of the same kind. The HTTP client's own error is not
    /// kept, because it holds the whole URL, with any password or token.
    Remote {
        /// The file's URL, without any password or query.
        url: String,
        /// What happened, and what to do about it.
        cause: String,
    },
    /// A server lacks a record, or has it at another length.
    Lost {
        /// The record's URL, without any password or query.
        url: String,
        /// Which of the two, and what to do about it.
        cause: String,
    },
    /// The dataset was edited or replaced after it was opened, and a record that is needed is gone.
    Changed {
        /// The dataset's folder or URL.
        location: String,
    },
    /// An option has a value that cannot be used.
    Option(String),
    /// The cache's folder cannot be used.
    Cache {
        /// The folder.
        path: PathBuf,
        /// The system's own error.
        cause: io::Error,
    },
    /// The caller no longer wants the bytes.
    Cancelled,
}

impl Error {
    /// What kind of failure this is. A local file's error has the kind that the system gave it.
    ///
    /// | kind | meaning |
    /// |---|---|
    /// | `PermissionDenied` | access was refused (401, 403), or there are no credentials |
    /// | `NotFound` | there is no dataset there, or the server lacks a record (404) |
    /// | `TimedOut` | the server stayed silent, or answered 408 or 504 |
    /// | `NotConnected` | no connection could be made |
    /// | `ConnectionAborted` | the connection kept being lost |
    /// | `ResourceBusy` | the server kept answering 429 or another status from 500 up |
    /// | `InvalidData` | a file is damaged, or was changed |
    /// | `InvalidInput` | a URL, an option or a range cannot be used |
    /// | `Unsupported` | the server, or this version or build of PCR, lacks a feature |
    /// | `Interrupted` | the caller cancelled |
    /// | `Other` | anything else |
    ///
    /// ```
    /// let error = pcr_store::open("no/such.pcr").err().unwrap();
    /// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Format(error) => format_error_kind(error),
            Self::OutOfRange(_) | Self::Option(_) => ErrorKind::InvalidInput,
            Self::Remote { cause, .. } | Self::Lost { cause, .. } => {
                as_io_error(cause).map_or(ErrorKind::Other, io::Error::kind)
            }
            Self::Changed { .. } => ErrorKind::InvalidData,
            Self::Cache { cause, .. } => cause.kind(),
            Self::Cancelled => ErrorKind::Interrupted,
        }
    }
}

/// The error of a build without the feature `remote`.
#[cfg(not(feature = "remote"))]
pub(crate) fn no_remote_feature(url: &str) -> Error {
    Error::Remote {
        url: format!("{}://", url.split(':').next().unwrap_or_default()),
        cause: format!("{}; turn on the cargo feature `remote`", crate::cause::NO_REMOTE_FEATURE),
    }
}

/// The [`Error::kind`] of an error of the format, for the crates that hold one directly.
#[doc(hidden)]
pub fn format_error_kind(error: &pcr_format::Error) -> ErrorKind {
    match error {
        pcr_format::Error::Io { cause, .. } => cause.kind(),
        pcr_format::Error::NotADataset { .. } => ErrorKind::NotFound,
        pcr_format::Error::Damaged { .. } => ErrorKind::InvalidData,
        pcr_format::Error::Unsupported { .. } => ErrorKind::Unsupported,
        pcr_format::Error::Misuse(_) => ErrorKind::InvalidInput,
        _ => ErrorKind::Other,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format(error) => error.fmt(f),
            Self::OutOfRange(Request { record, range }) => {
                write!(f, "the dataset has no bytes {range:?} in a record {record}")
            }
            Self::Remote { url, cause } | Self::Lost { url, cause } => write!(f, "{url}: {cause}"),
            Self::Changed { location } => write!(
                f,
                "{location} was edited or packed again since it was opened; open it again"
            ),
            Self::Option(problem) => write!(f, "invalid storage option: {problem}"),
            Self::Cache { path, cause } => {
                let path = path.display();
                write!(f, "cannot keep a cache in {path}: {cause}; choose another folder")
            }
            Self::Cancelled => f.write_str("the read was cancelled"),
        }
    }
}

// Not derived, since the source of a remote error is none of its fields.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Format(error) => error.source(),
            Self::Remote { cause, .. } | Self::Lost { cause, .. } => Some(as_io_error(cause)?),
            Self::Cache { cause, .. } => Some(cause),
            Self::OutOfRange(_) | Self::Changed { .. } | Self::Option(_) | Self::Cancelled => None,
        }
    }
}

impl From<pcr_format::Error> for Error {
    fn from(error: pcr_format::Error) -> Self {
        Self::Format(error)
    }
}

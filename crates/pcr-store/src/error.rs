use crate::Request;

/// The result of using a store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a store could not be opened or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, unreadable or damaged.
    #[error(transparent)]
    Format(#[from] pcr_format::Error),
    /// The caller asked for bytes that the dataset does not have.
    #[error("the dataset has no bytes {:?} in a record {}", .0.range, .0.record)]
    OutOfRange(Request),
    /// A server refused, or kept failing.
    #[error("{url}: {cause}")]
    Remote {
        /// The file's URL, without any password or query.
        url: String,
        /// What happened, and what to do about it.
        cause: String,
    },
    /// A server lacks a record, or has it at another length.
    #[error("{url}: {cause}")]
    Lost {
        /// The record's URL, without any password or query.
        url: String,
        /// Which of the two, and what to do about it.
        cause: String,
    },
    /// An option has a value that cannot be used.
    #[error("invalid storage option: {0}")]
    Option(String),
    /// The cache's folder cannot be used.
    #[error("cannot keep a cache in {}: {cause}; choose another folder", path.display())]
    Cache {
        /// The folder.
        path: std::path::PathBuf,
        /// The system's own error.
        cause: std::io::Error,
    },
    /// The caller no longer wants the bytes.
    #[error("the read was cancelled")]
    Cancelled,
}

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
    /// The caller no longer wants the bytes.
    #[error("the read was cancelled")]
    Cancelled,
}

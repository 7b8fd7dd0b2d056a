use std::io::ErrorKind;

/// The result of a survey.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The dataset cannot be read, or an option cannot be used.
    #[error(transparent)]
    Loader(#[from] pcr_loader::Error),
    /// The dataset at this location has no samples.
    #[error("{0} has no samples to measure; pack some images into it")]
    Empty(String),
    /// The system refused a thread.
    #[error("cannot start a thread: {0}; ask for fewer threads")]
    Thread(String),
}

impl Error {
    /// What kind of failure this is, such as `PermissionDenied` or `TimedOut` for a remote dataset.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Loader(error) => error.kind(),
            Self::Empty(_) => ErrorKind::InvalidInput,
            Self::Thread(_) => ErrorKind::Other,
        }
    }
}

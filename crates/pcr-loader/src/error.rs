use std::io::{self, ErrorKind};

/// The result of building or using a loader.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by whose fault it is.
///
/// [`kind`](Self::kind) tells refused access from a time-out, a missing file and so on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, unreadable or damaged, or has no such id or level.
    #[error(transparent)]
    Format(#[from] pcr_format::Error),
    /// The storage failed in another way.
    #[error(transparent)]
    Store(pcr_store::Error),
    /// A stored JPEG passed its checksum, but cannot be decoded.
    #[error("{file}: {cause}")]
    Decode {
        /// The record.
        file: String,
        /// The decoder's error.
        #[source]
        cause: pcr_jpeg::Error,
    },
    /// A field does not hold what its [role](crate::Role) needs.
    #[error("field {field:?}: {cause}")]
    Annotation {
        /// The field's name.
        field: String,
        /// What is wrong with its value, and the remedy.
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// One sample could not be loaded.
    #[error("sample {id}{}: {cause}", key.as_ref().map_or(String::new(), |key| format!(" ({key:?})")))]
    Sample {
        /// Its index in the dataset.
        id: u64,
        /// Its name in the source, if that could be read.
        key: Option<String>,
        /// What went wrong.
        #[source]
        cause: Box<Error>,
    },
    /// An option has a value that cannot be used.
    #[error("invalid {name}: {problem}")]
    Option {
        /// The option.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A saved state does not belong to this loader.
    #[error("cannot resume from this state: {0}")]
    State(String),
    /// The caller's [`agreement`](crate::Builder::agreement) failed.
    #[error("the ranks could not agree on a level: {0}")]
    Agreement(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The loader was built before this process was forked.
    #[error("a loader cannot be used after a fork; build it in the process that iterates over it")]
    Forked,
    /// The system refused memory for a batch.
    #[error("cannot allocate a batch of {bytes} bytes: {cause}; lower the batch or image size")]
    Memory {
        /// The size of the batch.
        bytes: usize,
        /// The system's own error.
        #[source]
        cause: io::Error,
    },
    /// The system refused a thread.
    #[error("cannot start a thread: {0}; ask for fewer threads")]
    Thread(#[source] io::Error),
    /// One of the loader's threads panicked.
    #[error("a loader thread failed: {0}; this is a bug in PCR, please report it")]
    Panic(String),
}

impl Error {
    /// What kind of failure this is, in the terms of [`pcr_store::Error::kind`].
    ///
    /// A sample's error has the kind of its cause. `PermissionDenied` is refused access, `TimedOut` a
    /// silent server, `InvalidData` a damaged file, and `InvalidInput` an unusable option or state.
    ///
    /// ```
    /// let error = pcr_loader::Loader::builder("no/such.pcr").build().unwrap_err();
    /// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Format(error) => pcr_store::format_error_kind(error),
            Self::Store(error) => error.kind(),
            Self::Sample { cause, .. } => cause.kind(),
            Self::Decode { .. } => ErrorKind::InvalidData,
            Self::Annotation { .. } => ErrorKind::InvalidData,
            Self::Option { .. } | Self::State(_) => ErrorKind::InvalidInput,
            Self::Memory { cause, .. } | Self::Thread(cause) => cause.kind(),
            Self::Agreement(_) | Self::Forked | Self::Panic(_) => ErrorKind::Other,
        }
    }

    pub(crate) fn option(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Option { name, problem: problem.into() }
    }

    /// Whether the dataset itself is at fault, so that trying again would not help.
    pub(crate) fn is_damage(&self) -> bool {
        match self {
            Self::Sample { cause, .. } => cause.is_damage(),
            Self::Format(error) => matches!(error, pcr_format::Error::Damaged { .. }),
            Self::Store(error) => matches!(error, pcr_store::Error::Lost { .. }),
            Self::Decode { .. } => true,
            Self::Annotation { cause, .. } => {
                matches!(cause.downcast_ref(), Some(pcr_image::mask::Error::Unreadable(_)))
            }
            _ => false,
        }
    }
}

impl From<pcr_augment::Error> for Error {
    fn from(error: pcr_augment::Error) -> Self {
        match error {
            pcr_augment::Error::Parameter { name, problem } => Self::Option { name, problem },
            error => Self::option("transform", error.to_string()),
        }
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

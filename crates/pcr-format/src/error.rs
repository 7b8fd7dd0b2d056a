use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a dataset.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by whose fault it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's own error.
        #[source]
        cause: io::Error,
    },
    /// There is no manifest at this place.
    #[error(
        "{}: not a dataset, since it has no manifest.pcr; give the folder that `pcr pack` wrote, \
         which has a folder for each split if the source had splits; or run `pcr merge` if it \
         holds parts, or pack again if that was interrupted",
        path.display()
    )]
    NotADataset {
        /// The folder.
        path: PathBuf,
    },
    /// A file is not what was written.
    #[error("{file} is damaged: {cause}; copy the file again, or pack the dataset again")]
    Damaged {
        /// The record or manifest.
        file: String,
        /// Which check failed.
        cause: String,
    },
    /// A file needs a newer reader.
    #[error("{file} uses {feature}, which this version cannot read; upgrade PCR")]
    Unsupported {
        /// The record or manifest.
        file: String,
        /// What is not understood.
        feature: String,
    },
    /// The caller asked for something that does not exist or does not fit.
    #[error("{0}")]
    Misuse(String),
}

impl Error {
    /// Puts the dataset's folder or URL before the name of the file at fault.
    ///
    /// [`Manifest`](crate::Manifest) and [`Record`](crate::Record) do no I/O, and know only bare names.
    #[must_use]
    pub fn within(mut self, dataset: impl std::fmt::Display) -> Self {
        if let Self::Damaged { file, .. } | Self::Unsupported { file, .. } = &mut self {
            *file = format!("{}/{file}", dataset.to_string().trim_end_matches('/'));
        }
        self
    }

    #[cold]
    pub(crate) fn damaged(file: &str, cause: impl Into<String>) -> Self {
        Self::Damaged { file: file.into(), cause: cause.into() }
    }

    #[cold]
    pub(crate) fn unsupported(file: &str, feature: String) -> Self {
        Self::Unsupported { file: file.into(), feature }
    }

    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.into(), cause }
    }
}

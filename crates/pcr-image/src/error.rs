//! Why a file gave no pixels, sorted by what its owner can do about it.

use std::io;

use image::ImageError;
use pcr_jpeg::MAX_PIXELS;

/// libjpeg opens nothing longer.
pub(crate) const MAX_SIDE: u32 = 65_500;
pub(crate) const MAX_DECODED_BYTES: usize = 1 << 30;

/// The result of decoding a file.
pub type Result<T> = std::result::Result<T, Error>;

/// Each message continues "this PNG file cannot be decoded: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It ends before its pixels do.
    #[error("it is truncated; copy or download it again")]
    Truncated,
    /// It breaks the rules of its format.
    #[error("it is damaged ({0}); copy it again, or save it as PNG if another program opens it")]
    Damaged(String),
    /// A legal file of a kind that no library here reads.
    #[error("{0} is not supported; convert it to an 8-bit RGB or gray PNG")]
    Unsupported(String),
    /// Its samples are measurements, and only its owner knows which are black and which white.
    #[error("it holds {0}; scale the values that you want to 0 to 255, and save them as PNG")]
    NoRange(String),
    /// Its width and height are past the limits.
    #[error(
        "{0}×{1} is past the limits of {MAX_SIDE} pixels a side, {MAX_PIXELS} in all and 1 GiB \
         decoded; shrink it"
    )]
    TooLarge(u32, u32),
    /// A library panicked on it.
    #[error("its decoder failed on it; save it again as PNG, or remove it")]
    Panicked,
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(crate) fn unsupported(kind: impl ToString) -> Self {
        Self::Unsupported(kind.to_string())
    }
}

/// The file is in memory, so an I/O error is always the fault of its content.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::damaged(error),
        }
    }
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) => error.into(),
            ImageError::Unsupported(error) => Self::Unsupported(format!("its kind ({error})")),
            _ => Self::damaged(error),
        }
    }
}

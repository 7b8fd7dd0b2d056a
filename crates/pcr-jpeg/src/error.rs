//! What can go wrong, sorted by whose fault it is, and the limits on input.

/// The most pixels that an image may have.
pub const MAX_PIXELS: u64 = 1 << 28;
/// The most scans that a JPEG may have.
pub(crate) const MAX_SCANS: usize = 1024;
/// The most bytes that a JPEG may have, so that a bit position fits 32 bits.
pub(crate) const MAX_BYTES: usize = 500 << 20;

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an image or a request was refused. The caller knows the file, and adds its name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes do not start as a JPEG does.
    #[error("not a JPEG: it has no start-of-image marker; convert it to JPEG or PNG")]
    NotJpeg,
    /// The bytes end before the image does.
    #[error("truncated JPEG: the data ends before the image does; copy or download it again")]
    Truncated,
    /// The bytes break the JPEG standard.
    #[error("damaged JPEG: {0}; replace it with a good copy")]
    Corrupt(&'static str),
    /// A legal JPEG of a kind that common decoders do not read either.
    #[error("unsupported JPEG: {0}; convert it to an ordinary 8-bit JPEG or to PNG")]
    Unsupported(&'static str),
    /// An arithmetic-coded JPEG, which [`crate::reencode_arithmetic`] converts.
    #[error("arithmetic-coded JPEG; re-encode it with Huffman coding")]
    Arithmetic,
    /// The input is past a stated limit.
    #[error("the image has {found} {what}, and the limit is {limit}; shrink it or leave it out")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u64,
        /// The most that is accepted.
        limit: u64,
    },
    /// A scan script is not legal.
    #[error("bad scan script: {0}")]
    Script(String),
    /// The caller's arguments do not fit each other or the image.
    #[error("{0}")]
    Misuse(String),
}

pub(crate) fn check_limit(what: &'static str, found: u64, limit: u64) -> Result<()> {
    if found > limit { Err(Error::Limit { what, found, limit }) } else { Ok(()) }
}

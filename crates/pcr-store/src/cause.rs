//! The words with which the `cause` of a remote error begins, and the kind that each stands for.
//!
//! Programs match on the fields of `Error::Remote` and `Error::Lost`, so those cannot gain a field
//! for the kind. Every `cause` begins with one of these phrases instead, and a server's own text
//! only ever follows it.

use std::io::{self, ErrorKind};
use std::sync::LazyLock;

pub(crate) const REFUSED: &str = "access was refused";
pub(crate) const NOT_FOUND: &str = "not found";
pub(crate) const NOT_A_DATASET: &str = "not a dataset";
pub(crate) const SILENT: &str = "the server was silent";
pub(crate) const CONNECT_TIMEOUT: &str = "cannot connect in time";
pub(crate) const UNREACHABLE: &str = "cannot connect";
pub(crate) const DISCONNECTED: &str = "the connection was lost";
pub(crate) const BUSY: &str = "the server answered";
pub(crate) const IGNORES_RANGE: &str = "the server ignores Range requests";
pub(crate) const NO_REMOTE_FEATURE: &str = "this build reads no URLs";
pub(crate) const CHANGED: &str = "its length is not the manifest's";
pub(crate) const BAD_URL: &str = "this is not a usable URL";
pub(crate) const NO_CREDENTIALS: &str = "cannot get credentials";
pub(crate) const READ_ONLY: &str = "URLs of this kind cannot be written";
pub(crate) const NO_LISTING: &str = "a web server's folders cannot be listed";
pub(crate) const TOO_SHORT: &str = "the file is too short";
pub(crate) const FAILED: &str = "the request failed";

/// The first match counts.
const KINDS: [(&str, ErrorKind); 19] = [
    (REFUSED, ErrorKind::PermissionDenied),
    (NOT_FOUND, ErrorKind::NotFound),
    (NOT_A_DATASET, ErrorKind::NotFound),
    (SILENT, ErrorKind::TimedOut),
    (CONNECT_TIMEOUT, ErrorKind::TimedOut),
    (UNREACHABLE, ErrorKind::NotConnected),
    (DISCONNECTED, ErrorKind::ConnectionAborted),
    ("the server answered 408", ErrorKind::TimedOut),
    ("the server answered 504", ErrorKind::TimedOut),
    (BUSY, ErrorKind::ResourceBusy),
    (IGNORES_RANGE, ErrorKind::Unsupported),
    (NO_REMOTE_FEATURE, ErrorKind::Unsupported),
    (CHANGED, ErrorKind::InvalidData),
    (BAD_URL, ErrorKind::InvalidInput),
    (NO_CREDENTIALS, ErrorKind::PermissionDenied),
    (READ_ONLY, ErrorKind::Unsupported),
    (NO_LISTING, ErrorKind::Unsupported),
    (TOO_SHORT, ErrorKind::InvalidData),
    (FAILED, ErrorKind::Other),
];

/// An I/O error with the kind and the opening words of `cause`.
pub(crate) fn as_io_error(cause: &str) -> Option<&'static io::Error> {
    static ERRORS: LazyLock<[io::Error; KINDS.len()]> =
        LazyLock::new(|| KINDS.map(|(words, kind)| io::Error::new(kind, words)));
    KINDS.iter().position(|(words, _)| cause.starts_with(words)).map(|found| &ERRORS[found])
}

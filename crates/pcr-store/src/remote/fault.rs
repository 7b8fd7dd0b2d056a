//! Why a request failed, and whether to try it again.

use std::error::Error as StdError;
use std::fmt;
use std::time::Duration;

use crate::cause::{
    BUSY, CHANGED, CONNECT_TIMEOUT, DISCONNECTED, FAILED, IGNORES_RANGE, NO_CREDENTIALS,
    NO_LISTING, NOT_FOUND, REFUSED, SILENT, TOO_SHORT, UNREACHABLE,
};

const MAX_CAUSE_CHARS: usize = 400;

/// Why one request failed. Each message begins with a phrase from `cause`, which gives its kind.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{DISCONNECTED} ({0})")]
    Disconnected(String),
    #[error("{SILENT} for {0:?}")]
    Silent(Duration),
    #[error("{SILENT} for {0:?}, apart from a trickle of {1} bytes")]
    Trickle(Duration, u64),
    #[error("{SILENT} ({0})")]
    ClientTimeout(String),
    #[error("{UNREACHABLE}: {0}")]
    Unreachable(String),
    #[error("{CONNECT_TIMEOUT}")]
    ConnectTimeout,
    #[error(
        "{UNREACHABLE}: this machine has no certificates to check an https server with; install \
         the package ca-certificates, or set SSL_CERT_FILE to a file of them"
    )]
    NoCertificates,
    #[error("{0}")]
    Status(Box<Status>),
    #[error(
        "{IGNORES_RANGE}, which reading by level needs; use one that supports them, such as \
         nginx, or download the dataset"
    )]
    IgnoresRange,
    #[error("{CHANGED}, so it was changed or cut short; upload it again")]
    Changed,
    #[error("{TOO_SHORT} to hold byte {0}; check whether it was changed or cut short")]
    TooShort(u64),
    #[error("{NO_CREDENTIALS}: {0}")]
    Credentials(String),
    /// A passing fault of the server that hands out credentials.
    #[error("{0}, while getting credentials")]
    CredentialServer(Box<Fault>),
    #[error("{NO_LISTING}; give the URL of each file")]
    NoListing,
    #[error("{FAILED}: the store has no conditional writes")]
    NoConditions,
    #[error("{FAILED}: {0}")]
    Other(String),
}

impl Fault {
    pub fn missing() -> Self {
        Self::Status(Status { number: 404, ..Status::default() }.into())
    }

    pub fn is_transient(&self) -> bool {
        self.is_unanswered() || self.root().status().is_some_and(Status::is_busy)
    }

    /// Whether the connection failed, as opposed to the server giving an answer.
    pub fn is_unanswered(&self) -> bool {
        self.is_connect()
            || self.silence().is_some()
            || matches!(self.root(), Self::Disconnected(_) | Self::ClientTimeout(_))
    }

    /// Whether no connection was made.
    pub fn is_connect(&self) -> bool {
        matches!(self.root(), Self::Unreachable(_) | Self::ConnectTimeout)
    }

    /// For how long the server sent nothing, or next to nothing.
    pub fn silence(&self) -> Option<Duration> {
        match self.root() {
            Self::Silent(time) | Self::Trickle(time, _) => Some(*time),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<&Status> {
        if let Self::Status(status) = self { Some(status) } else { None }
    }

    /// Whether the server lacks the object, although it may have the bucket.
    pub fn is_missing(&self) -> bool {
        self.status().is_some_and(|status| status.number == 404 && !status.lacks_bucket())
    }

    /// This fault, as one of a request for credentials.
    pub fn in_credentials(self) -> Self {
        match self.is_transient() {
            true => Self::CredentialServer(Box::new(self)),
            false => Self::Credentials(self.to_string()),
        }
    }

    fn root(&self) -> &Self {
        if let Self::CredentialServer(fault) = self { fault } else { self }
    }
}

/// An answer other than success.
#[derive(Clone, Debug, Default)]
pub(super) struct Status {
    pub number: u16,
    /// The service's name for the error, such as `AccessDenied`, if it gave one.
    pub code: String,
    /// The server's own words, without any secret of the request.
    pub reason: String,
    /// How long the server wants to be left alone.
    pub wait: Option<Duration>,
    /// Where S3 says that the bucket is.
    pub region: Option<String>,
}

impl Status {
    pub fn is_busy(&self) -> bool {
        // AWS asks for a retry with these codes, under the statuses 400 and 409.
        let codes =
            ["RequestTimeout", "Throttling", "ConditionalRequestConflict", "OperationAborted"];
        matches!(self.number, 408 | 429 | 500..=599) || codes.contains(&self.code.as_str())
    }

    pub fn is_refusal(&self) -> bool {
        // S3 gives these the status 400.
        let codes = ["ExpiredToken", "InvalidToken", "TokenRefreshRequired"];
        matches!(self.number, 401 | 403) || codes.contains(&self.code.as_str())
    }

    pub fn lacks_bucket(&self) -> bool {
        let codes = ["NoSuchBucket", "ContainerNotFound", "RepoNotFound", "RevisionNotFound"];
        codes.contains(&self.code.as_str())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            number if self.is_refusal() => write!(f, "{REFUSED} ({number})"),
            404 => write!(f, "{NOT_FOUND} (404)"),
            number if self.is_busy() => write!(f, "{BUSY} {number}"),
            number => write!(f, "{FAILED} with status {number}"),
        }?;
        if self.reason.is_empty() { Ok(()) } else { write!(f, ", saying \"{}\"", self.reason) }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let text = innermost(&error);
        match (error.is_connect(), error.is_timeout()) {
            (true, true) => Self::ConnectTimeout,
            (true, false) => Self::Unreachable(text),
            (false, true) => Self::ClientTimeout(text),
            _ if error.is_builder() => Self::Other(text),
            _ => Self::Disconnected(text),
        }
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        match causes(&error).find_map(|cause| cause.downcast_ref::<Self>()) {
            Some(fault) => fault.clone(),
            None if matches!(error, object_store::Error::NotImplemented { .. }) => {
                Self::NoConditions
            }
            // Azure deletes in a batch, whose answer holds the 404.
            None if matches!(error, object_store::Error::NotFound { .. }) => Self::missing(),
            None => Self::Other(innermost(&error)),
        }
    }
}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

/// The deepest cause of an error. The outer messages repeat the whole URL.
pub(super) fn innermost(error: &(dyn StdError + 'static)) -> String {
    one_line(&causes(error).last().unwrap_or(error).to_string())
}

/// Text from outside, made short and safe to print.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(MAX_CAUSE_CHARS).collect()
}

//! Why a request failed, and whether to try it again.

use std::error::Error as StdError;
use std::time::Duration;

use object_store::client::{HttpError, HttpErrorKind};

use crate::cause::{
    BUSY, CHANGED, CONNECT_TIMEOUT, DISCONNECTED, FAILED, IGNORES_RANGE, NOT_FOUND, REFUSED,
    SILENT, UNREACHABLE,
};

const MAX_CAUSE_CHARS: usize = 400;

/// Why one request failed. Each message begins with a phrase from `cause`, which gives its kind.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{DISCONNECTED} ({0})")]
    Disconnected(String),
    #[error("{SILENT} for {0:?}")]
    Silent(Duration),
    #[error("{SILENT} ({0})")]
    ClientTimeout(String),
    #[error("{UNREACHABLE}: {0}")]
    Unreachable(String),
    #[error("{CONNECT_TIMEOUT}")]
    ConnectTimeout,
    #[error("{BUSY} {status}")]
    Busy { status: u16, retry_after_seconds: Option<u64> },
    #[error("{NOT_FOUND} (404); check the URL, and that the whole dataset was uploaded")]
    Missing,
    #[error(
        "{REFUSED} ({0}); check the credentials, or for a public bucket set the storage option \
         anonymous=true"
    )]
    Refused(u16),
    #[error(
        "{IGNORES_RANGE}, which reading by level needs; use one that supports them, such as \
         nginx, or download the dataset"
    )]
    IgnoresRange,
    #[error("{CHANGED}, so it was changed or cut short; upload it again")]
    Changed,
    #[error("{FAILED}: {0}")]
    Other(String),
}

impl Fault {
    pub fn is_transient(&self) -> bool {
        use Fault::{Busy, ClientTimeout, Disconnected, Silent};
        self.is_connect()
            || matches!(self, Disconnected(_) | Silent(_) | ClientTimeout(_) | Busy { .. })
    }

    /// Whether no connection was made.
    pub fn is_connect(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::ConnectTimeout)
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let top: &(dyn StdError + 'static) = &error;
        let causes = || std::iter::successors(Some(top), |&cause| cause.source());
        if let Some(fault) = causes().find_map(|cause| cause.downcast_ref::<Self>()) {
            return fault.clone();
        }
        // The outer messages repeat the whole URL, and the innermost may hold a server's own text.
        let text = causes().last().unwrap_or(top).to_string();
        let printable = text.chars().map(|c| if c.is_control() { ' ' } else { c });
        let text = printable.take(MAX_CAUSE_CHARS).collect();
        let is_connect = causes().filter_map(|c| c.downcast_ref()).any(reqwest::Error::is_connect);
        let transport = causes().find_map(|cause| cause.downcast_ref()).map(HttpError::kind);
        let is_timeout = transport == Some(HttpErrorKind::Timeout);
        match error {
            object_store::Error::NotFound { .. } => Self::Missing,
            _ if is_connect && is_timeout => Self::ConnectTimeout,
            _ if is_connect => Self::Unreachable(text),
            _ if is_timeout => Self::ClientTimeout(text),
            _ if transport.is_some() => Self::Disconnected(text),
            _ => Self::Other(text),
        }
    }
}

//! When to send a failed request again, and the error if it is not.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::address::{Address, Service};
use super::fault::Fault;
use super::notice::{Notice, rounded};
use crate::error::{Error, Result};
use crate::options::Settings;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// While an outage is waited out, this bounds how late its end is noticed.
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// A number of retries is spread over a longer time.
const MAX_COUNTED_BACKOFF: Duration = Duration::from_secs(20);
/// A server that has never taken a connection is more likely mistyped than down.
const RETRIES_OF_FIRST_CONNECTION: u32 = 3;
/// So is one that only hangs up, and one that fails every write is more likely read-only.
const RETRIES_OF_FIRST_SUCCESS: u32 = 7;

/// What a client and its forks have done so far.
#[derive(Default)]
pub(super) struct History {
    pub bytes: AtomicU64,
    pub requests: AtomicU64,
    pub retries: AtomicU64,
    has_answered: AtomicBool,
    has_written: AtomicBool,
}

/// What a request is for, which decides the remedy in its error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    ReadRecord,
    Read,
    Write,
}

pub(super) struct Policy {
    pub address: Address,
    pub settings: Settings,
    pub history: Arc<History>,
    pub notice: Arc<Notice>,
}

impl Policy {
    pub fn tries<'a>(&'a self, name: &'a str, purpose: Purpose) -> Tries<'a> {
        Tries { policy: self, name, purpose, failures: 0, failing_since: None }
    }
}

/// The tries at one operation.
pub(super) struct Tries<'a> {
    policy: &'a Policy,
    name: &'a str,
    purpose: Purpose,
    failures: u32,
    failing_since: Option<Instant>,
}

impl Tries<'_> {
    /// Notes that a try succeeded or got further, so that earlier failures no longer count.
    pub fn made_progress(&mut self) {
        (self.failures, self.failing_since) = (0, None);
        self.policy.history.has_answered.store(true, Relaxed);
        if self.purpose == Purpose::Write {
            self.policy.history.has_written.store(true, Relaxed);
        }
    }

    /// Waits before the next try, or gives the error if there will be none.
    pub async fn back_off(&mut self, fault: Fault) -> Result<()> {
        let Policy { settings, history, notice, .. } = self.policy;
        if fault.status().is_some() {
            history.has_answered.store(true, Relaxed);
        }
        let is_unimplemented = fault.status().is_some_and(|status| status.number == 501);
        if !fault.is_transient() || is_unimplemented && self.purpose == Purpose::Write {
            return Err(self.lasting(&fault));
        }
        let now = Instant::now();
        let began = now.checked_sub(fault.silence().unwrap_or_default()).unwrap_or(now);
        let outage = now - *self.failing_since.get_or_insert(began);
        let asked = fault.status().and_then(|status| status.wait).unwrap_or_default();
        if self.max_retries(&fault).is_some_and(|retries| self.failures >= retries) {
            return Err(self.exhausted(&fault, format!("after {} retries", self.failures), ""));
        }
        let longer = ", or raise the storage option max_outage";
        if settings.max_outage.is_some_and(|limit| outage >= limit) {
            return Err(self.exhausted(&fault, format!("still after {}", rounded(outage)), longer));
        }
        if asked > settings.max_pause() {
            let when = format!("and asks for a wait of {}", rounded(asked));
            return Err(self.exhausted(&fault, when, longer));
        }

        // Random jitter keeps the ranks of a job from all retrying at one moment.
        let jitter = (RandomState::new().hash_one(self.failures) % 1024) as f32 / 1024.0;
        let longest = if settings.retries.is_some() { MAX_COUNTED_BACKOFF } else { MAX_BACKOFF };
        let backoff = (FIRST_BACKOFF * (1 << self.failures.min(16))).min(longest);
        let left = settings.max_outage.map_or(longest, |limit| limit - outage);
        let wait = backoff.mul_f32(0.5 + jitter).min(longest).min(left).max(asked);
        let limit = match self.max_retries(&fault) {
            Some(retries) => format!("{} more retries", retries - self.failures),
            None => rounded(left).to_string(),
        };
        let next = rounded(wait.max(Duration::from_secs(1)));
        let why = format!("{fault}; trying again in {next}, and giving up after {limit}");
        notice.waiting(outage + wait, format_args!("{why}"));
        history.retries.fetch_add(1, Relaxed);
        self.failures += 1;
        tokio::time::sleep(wait).await;
        Ok(())
    }

    fn max_retries(&self, fault: &Fault) -> Option<u32> {
        let Policy { settings, history, .. } = self.policy;
        let is_new = !history.has_answered.load(Relaxed);
        let is_first_write = self.purpose == Purpose::Write && !history.has_written.load(Relaxed);
        let has_failed_inside = fault.status().is_some_and(|status| status.number == 500);
        if is_new && fault.is_connect() {
            return Some(settings.retries.unwrap_or(u32::MAX).min(RETRIES_OF_FIRST_CONNECTION));
        }
        let is_doubtful = is_new && matches!(fault, Fault::Disconnected(_))
            || is_first_write && has_failed_inside;
        settings.retries.or(is_doubtful.then_some(RETRIES_OF_FIRST_SUCCESS))
    }

    /// The error for a fault that another try would not change.
    fn lasting(&self, fault: &Fault) -> Error {
        let address = &self.policy.address;
        let is_refusal = fault.status().is_some_and(|status| status.is_refusal());
        let remedy = match (self.purpose, address.service) {
            (Purpose::ReadRecord, _) if fault.is_missing() => {
                "; check that the whole dataset was uploaded, or if it was edited or packed again \
                 since it was opened, open it again"
            }
            (Purpose::Read | Purpose::Write, _) if fault.is_missing() => "; check the URL",
            (_, Service::Hub) if is_refusal => {
                "; check the repository's name, and for a private or gated one, log in with `hf \
                 auth login`, or set HF_TOKEN or the storage option token"
            }
            _ if fault.status().is_some_and(|status| status.lacks_bucket()) => {
                "; check the name in the URL"
            }
            _ if !is_refusal => "",
            (Purpose::Write, _) => "; check that the credentials are allowed to write there",
            (_, Service::Web) => "; check the credentials in the URL, or the storage option token",
            _ => {
                "; check the credentials, or for a public bucket set the storage option anonymous=true"
            }
        };
        let (url, cause) = (address.url_of(self.name), format!("{fault}{remedy}"));
        match fault.is_missing() || matches!(fault, Fault::Changed) {
            true => Error::Lost { url, cause },
            false => Error::Remote { url, cause },
        }
    }

    fn exhausted(&self, fault: &Fault, when: String, or_else: &str) -> Error {
        let address = &self.policy.address;
        let remedy = match (self.purpose, address.service, fault) {
            (_, _, Fault::CredentialServer(_)) => {
                "check the network and the credentials (a public bucket needs the storage option \
                 anonymous=true)"
            }
            (Purpose::Write, ..) => {
                "check the endpoint, the network, and that the store is writable"
            }
            (_, Service::Web, _) => "check the server and the network",
            _ => "check the endpoint and the network",
        };
        address.error(self.name, format!("{fault}, {when}; {remedy}{or_else}"))
    }
}

//! Credentials that are renewed before they expire.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use tokio::sync::Mutex;

use super::chain::Chain;
use crate::remote::fault::Fault;

/// They are renewed this long before they expire, or half-way there if that is later.
const MARGIN: Duration = Duration::from_secs(300);
/// Keeps a source that hands out expired credentials from being asked for every request.
const MIN_USE: Duration = Duration::from_millis(500);

pub struct Credentials {
    chain: Chain,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Option<Held>,
    /// When the chain was last asked, and its fault. Requests that waited for that share the fault.
    asked: Option<(Instant, Option<Fault>)>,
}

struct Held {
    keys: Arc<AwsCredential>,
    /// When these keys took the place of others.
    since: Instant,
    expires: Option<SystemTime>,
    renew_at: Option<SystemTime>,
}

impl Credentials {
    pub fn new(chain: Chain) -> Self {
        Self { chain, state: Mutex::default() }
    }

    /// Asks the source again, and tells whether a request from `start` would get other keys now.
    ///
    /// Keys without a stated expiry run out too, as when a tool rewrites `~/.aws/credentials`.
    pub async fn renew(&self, start: Instant) -> Result<bool, Fault> {
        let mut state = self.state.lock().await;
        self.ask(&mut state, start).await?;
        Ok(state.held.as_ref().is_some_and(|held| held.since > start))
    }

    async fn current(&self) -> Result<Arc<AwsCredential>, Fault> {
        let (start, mut state) = (Instant::now(), self.state.lock().await);
        let is_due = |held: &Held| held.renew_at.is_some_and(|time| time <= SystemTime::now());
        if state.held.as_ref().is_none_or(is_due)
            && let Err(fault) = self.ask(&mut state, start).await
        {
            // The old ones serve for as long as they last.
            let is_valid =
                |held: &&mut Held| held.expires.is_some_and(|end| end > SystemTime::now());
            let held = state.held.as_mut().filter(is_valid).ok_or(fault)?;
            held.renew_at = held.expires.map(renewal_time);
        }
        Ok(state.held.as_ref().expect("the chain gave some").keys.clone())
    }

    /// Asks the chain, unless another request has done so since `start`.
    async fn ask(&self, state: &mut State, start: Instant) -> Result<(), Fault> {
        if state.asked.as_ref().is_none_or(|(time, _)| *time <= start) {
            let fault = self.load(&mut state.held).await.err();
            state.asked = Some((Instant::now(), fault));
        }
        state.asked.as_ref().and_then(|(_, fault)| fault.clone()).map_or(Ok(()), Err)
    }

    async fn load(&self, held: &mut Option<Held>) -> Result<(), Fault> {
        let found = self.chain.load(held.is_some()).await?;
        let token = found.session_token.filter(|token| !token.is_empty());
        if !is_signable(&found.access_key_id) || !token.as_deref().is_none_or(is_signable) {
            let problem = "the key id or the session token has a space or a line break";
            return Err(Fault::Credentials(problem.into()));
        }
        let (key_id, secret_key) = (found.access_key_id, found.secret_access_key);
        let keys = Arc::new(AwsCredential { key_id, secret_key, token });
        let same = held.as_ref().filter(|held| held.keys == keys);
        let since = same.map_or_else(Instant::now, |held| held.since);
        let expires = found.expires_in.map(|time| time.as_system_time());
        *held = Some(Held { keys, since, expires, renew_at: expires.map(renewal_time) });
        Ok(())
    }
}

fn renewal_time(expires: SystemTime) -> SystemTime {
    let now = SystemTime::now();
    let left = expires.duration_since(now).unwrap_or_default();
    now + (left - MARGIN.min(left / 2)).max(MIN_USE)
}

/// Whether `text` can be a part of a signed request's headers.
pub fn is_signable(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

#[async_trait::async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let wrap = |fault| object_store::Error::Generic { store: "S3", source: Box::new(fault) };
        self.current().await.map_err(wrap)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials")
    }
}

//! How to reach a dataset.

use std::fmt;
use std::time::Duration;

use crate::error::{Error, Result};

const MAX_SECONDS: f64 = 86_400.0;
const DEFAULT_MAX_OUTAGE: Duration = Duration::from_secs(600);

/// Named settings for opening a store. `docs/remote.md` lists them.
///
/// ```
/// # let site = pcr_testkit::site::Site::new();
/// # let location = site.dataset();
/// let options = pcr_store::Options::default().set("timeout", "10").set("retries", "3");
/// let store = pcr_store::open_with(location, &options)?;
///
/// let first_bytes = pcr_store::Request { record: 0, range: 0..100 };
/// let mut buffers = Vec::new();
/// store.read(&[first_bytes], &mut buffers, &pcr_store::Cancel::default())?;
/// assert_eq!(buffers[0].len(), 100);
/// # Ok::<(), pcr_store::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Options(Vec<(String, String)>);

impl Options {
    /// Sets one option, such as `endpoint` or `anonymous`. Opening the store checks it.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.push((key.into().to_ascii_lowercase(), value.into()));
        self
    }

    pub(crate) fn resolve(&self) -> Result<Settings> {
        let mut settings = Settings {
            mmap: None,
            timeout: Duration::from_secs(30),
            retries: None,
            max_outage: None,
            provider: Vec::new(),
        };
        for (key, value) in &self.0 {
            let refuse = |wanted| Error::Option(format!("{key} is {value:?}; give {wanted}"));
            let flag = || flag(value).ok_or_else(|| refuse("true or false"));
            let seconds = |is_long_enough: fn(f64) -> bool, wanted| {
                let seconds = value.parse().ok().filter(|&s| is_long_enough(s) && s <= MAX_SECONDS);
                seconds.map(Duration::from_secs_f64).ok_or_else(|| refuse(wanted))
            };
            match key.as_str() {
                "mmap" => settings.mmap = Some(flag()?),
                "retries" => settings.retries = Some(value.parse().map_err(|_| refuse("a count"))?),
                "timeout" => {
                    settings.timeout = seconds(|s| s > 0.0, "seconds, above 0 and up to a day")?;
                }
                "max_outage" => {
                    settings.max_outage = Some(seconds(|s| s >= 0.0, "seconds, up to a day")?);
                }
                "anonymous" => {
                    settings.provider.push(("skip_signature".into(), flag()?.to_string()))
                }
                _ => settings.provider.push((key.clone(), value.clone())),
            }
        }
        if settings.retries.is_none() {
            settings.max_outage.get_or_insert(DEFAULT_MAX_OUTAGE);
        }
        Ok(settings)
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::default(), |options, (key, value)| options.set(key, value))
    }
}

/// Shows no values, since some are secrets.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.iter().map(|(key, _)| key)).finish()
    }
}

#[derive(Clone)]
#[cfg_attr(not(feature = "remote"), allow(dead_code))]
pub(crate) struct Settings {
    pub mmap: Option<bool>,
    /// The longest wait for the next bytes of an answer.
    pub timeout: Duration,
    /// How often a request is repeated without getting any further.
    pub retries: Option<u32>,
    /// For how long it is repeated. At least one of the two limits is set.
    pub max_outage: Option<Duration>,
    /// The rest, which each kind of server reads in its own way.
    pub provider: Vec<(String, String)>,
}

#[cfg(feature = "remote")]
impl Settings {
    /// The longest wait that a server may ask for.
    pub fn max_pause(&self) -> Duration {
        self.max_outage.unwrap_or(DEFAULT_MAX_OUTAGE)
    }
}

pub(crate) fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "y" | "on" => Some(true),
        "false" | "0" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// An environment variable, without the spaces around it. An empty one counts as unset.
#[cfg(feature = "remote")]
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Every variable that [`variable`] gives.
#[cfg(feature = "remote")]
pub(crate) fn variables() -> impl Iterator<Item = (String, String)> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter_map(|name| variable(&name).map(|value| (name, value)))
}

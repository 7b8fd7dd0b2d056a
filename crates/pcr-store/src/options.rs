//! How to reach a dataset.

use std::fmt;
use std::time::Duration;

use crate::error::{Error, Result};

const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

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
            retries: 10,
            provider: Vec::new(),
        };
        for (key, value) in &self.0 {
            let refuse = |wanted| Error::Option(format!("{key} is {value:?}; give {wanted}"));
            let flag = || match value.to_ascii_lowercase().as_str() {
                "true" | "1" => Ok(true),
                "false" | "0" => Ok(false),
                _ => Err(refuse("true or false")),
            };
            match key.as_str() {
                "mmap" => settings.mmap = Some(flag()?),
                "retries" => settings.retries = value.parse().map_err(|_| refuse("a count"))?,
                "timeout" => {
                    let is_usable = |&s: &f64| s > 0.0 && s <= MAX_TIMEOUT_SECONDS;
                    let seconds = value.parse().ok().filter(is_usable);
                    let seconds =
                        seconds.ok_or_else(|| refuse("seconds, above 0 and up to a day"))?;
                    settings.timeout = Duration::from_secs_f64(seconds);
                }
                "anonymous" => {
                    settings.provider.push(("skip_signature".into(), flag()?.to_string()))
                }
                _ => settings.provider.push((key.clone(), value.clone())),
            }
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
    pub retries: u32,
    /// The rest, for `object_store`.
    pub provider: Vec<(String, String)>,
}

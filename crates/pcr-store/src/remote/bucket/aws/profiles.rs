//! The profiles in `~/.aws/config` and `~/.aws/credentials`.

use std::{env, fs};

use futures_util::FutureExt;
use reqsign_aws_v4::{Profile, SharedConfig};
use reqsign_core::{Context, Error, FileRead, Result, StaticEnv};

use crate::options::{flag, variable, variables};

pub struct Profiles {
    /// The profile that was asked for, by the option or a variable.
    pub named: Option<String>,
    /// If not, the profile gives only settings, and the file of credentials stays unread.
    pub gives_credentials: bool,
    /// It reads files and variables.
    pub context: Context,
}

impl Profiles {
    pub fn new(option: Option<&str>, gives_credentials: bool) -> Self {
        let named = option.map(Into::into);
        let named =
            named.or_else(|| variable("AWS_PROFILE")).or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let mut env = StaticEnv { home_dir: env::home_dir(), envs: variables().collect() };
        env.envs.extend(named.clone().map(|name| ("AWS_PROFILE".into(), name)));
        if !gives_credentials {
            env.envs.insert("AWS_SHARED_CREDENTIALS_FILE".into(), String::new());
        }
        let context = Context::new().with_env(env).with_file_read(Files);
        Self { named, gives_credentials, context }
    }

    pub fn name(&self) -> &str {
        self.named.as_deref().unwrap_or("default")
    }

    /// Reads the files anew. A profile that they lack is empty.
    pub fn load(&self, name: &str) -> Result<Profile> {
        let config = SharedConfig::new().with_profile(name);
        let loaded = config.load(&self.context).now_or_never().expect("reading files never waits");
        loaded.map_err(|cause| Error::config_invalid(format!("{cause}; check {}", self.files())))
    }

    /// Fails if neither file has the profile.
    pub fn require(&self, name: &str) -> Result<()> {
        let [config, credentials] = self.paths().map(|path| read(&path).unwrap_or_default());
        let has = |text: &str, header: String| text.lines().any(|line| line == header);
        if name == "default"
            || has(&config, format!("[profile {name}]"))
            || has(&credentials, format!("[{name}]"))
        {
            return Ok(());
        }
        Err(Error::config_invalid(format!("there is no profile {name:?} in {}", self.files())))
    }

    /// A setting of the chosen profile. A fault in the files is reported when credentials are read.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.load(self.name()).ok()?.get(key).filter(|value| !value.is_empty()).map(Into::into)
    }

    /// A service's endpoint: from its own variable, from `for_all`, or from the profile.
    pub fn endpoint(&self, service: &str, for_all: Option<&str>) -> Option<String> {
        let ignore = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
        let ignore = ignore.or_else(|| self.setting("ignore_configured_endpoint_urls"));
        if ignore.as_deref().and_then(flag) == Some(true) {
            return None;
        }
        let nested = |block: &str| {
            let mut settings = block.lines().filter_map(|line| line.split_once('='));
            Some(settings.find(|(key, _)| key.trim() == "endpoint_url")?.1.trim().to_owned())
        };
        let services = || self.load(&format!("services {}", self.setting("services")?)).ok();
        variable(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()))
            .or(for_all.map(Into::into))
            .or_else(|| nested(services()?.get(service)?))
            .or_else(|| self.setting("endpoint_url"))
    }

    fn paths(&self) -> [String; 2] {
        let places = [
            ("AWS_CONFIG_FILE", "~/.aws/config"),
            ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        ];
        places.map(|(name, default)| {
            let path = self.context.env_var(name).unwrap_or(default.into());
            self.context.expand_home_dir(&path).unwrap_or(path)
        })
    }

    fn files(&self) -> String {
        self.paths().join(" or ")
    }
}

#[derive(Debug)]
struct Files;

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let refuse = |cause| Error::config_invalid(format!("cannot read {path}: {cause}"));
        read(path).map(String::into_bytes).map_err(refuse)
    }
}

/// Reads a file, and rewrites the forms that the AWS CLI accepts but `reqsign` does not.
///
/// Those are indented settings, `[profile default]`, and spaces, quotes or a comment in a header.
/// `[services NAME]` becomes a profile, since `reqsign` gives out no other section. Tokens and JSON,
/// which are read through here too, keep their meaning.
fn read(path: &str) -> std::io::Result<String> {
    let bytes = fs::read(path)?;
    let (mut tidy, mut setting_indent) = (String::new(), None);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if setting_indent.is_some_and(|outer| indent > outer) {
            tidy += &format!("  {line}\n");
        } else if let Some((header, _)) = line.strip_prefix('[').and_then(|l| l.split_once(']')) {
            let words: Vec<_> = header.split_whitespace().map(|w| w.trim_matches('"')).collect();
            tidy += &match words[..] {
                ["profile", "default"] => "[default]\n".into(),
                ["services", name] => format!("[profile services {name}]\n"),
                _ => format!("[{}]\n", words.join(" ")),
            };
            setting_indent = None;
        } else {
            // The names of settings may be in capitals.
            let is_name = |name: &str| name.trim_end().starts_with("AWS_");
            tidy += &match line.split_once('=') {
                Some((name, value)) if is_name(name) => {
                    format!("{}={value}\n", name.to_lowercase())
                }
                _ => format!("{line}\n"),
            };
            setting_indent = Some(indent);
        }
    }
    Ok(tidy)
}

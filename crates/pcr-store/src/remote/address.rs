//! A dataset's URL, and the client of `object_store` that reaches it.

use std::str::FromStr;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ObjectStore, RetryConfig};
use url::Url;

use super::inspect::Connector;
use crate::cause::BAD_URL;
use crate::error::{Error, Result};
use crate::options::Settings;

/// A dataset's URL.
#[derive(Clone)]
pub(super) struct Address {
    url: Url,
    /// Without a password or a query, which may hold a token.
    shown: String,
    folder: Path,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let scheme = text.split(':').next().unwrap_or_default();
        let refuse = |cause: &dyn std::fmt::Display| Error::Remote {
            url: format!("{scheme}://…"),
            cause: format!("{BAD_URL} ({cause})"),
        };
        let url = Url::parse(text).map_err(|cause| refuse(&cause))?;
        let host = url.host_str().ok_or_else(|| refuse(&"it names no host or bucket"))?;
        let port = url.port().map_or(String::new(), |port| format!(":{port}"));
        let shown = format!("{}://{host}{port}{}", url.scheme(), url.path().trim_end_matches('/'));
        let folder = Path::from_url_path(url.path()).map_err(|cause| refuse(&cause))?;
        Ok(Self { url, shown, folder })
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn path(&self, name: &str) -> Path {
        self.folder.parts().chain(Path::from(name).parts()).collect()
    }

    /// An error about the file `name`, or with an empty name, about the dataset.
    pub fn error(&self, name: &str, cause: impl Into<String>) -> Error {
        let url = format!("{}/{name}", self.shown).trim_end_matches('/').into();
        Error::Remote { url, cause: cause.into() }
    }

    /// A cloud client that has no credentials asks its machine's metadata service, and fails there.
    pub fn remedy(&self) -> &'static str {
        match self.url.scheme() {
            "http" | "https" => "check the server and the network",
            _ => {
                "check the endpoint, the network and the credentials (a public bucket needs the \
                  storage option anonymous=true)"
            }
        }
    }

    pub fn connect(&self, settings: &Settings) -> Result<Box<dyn ObjectStore>> {
        // It fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "ring has no post-quantum ciphers, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut root = self.url.clone();
        root.set_path("");
        // Retrying is done above this client, where it can be counted, cancelled and resumed.
        let retry = RetryConfig { max_retries: 0, ..RetryConfig::default() };

        macro_rules! build {
            ($builder:expr, $is_plain:expr) => {{
                let mut builder = $builder.with_url(root).with_retry(retry);
                for (key, value) in &settings.provider {
                    builder = builder.with_config(self.key(key)?, value);
                }
                let allow_http = $is_plain(&builder);
                let built = builder.with_http_connector(Connector { allow_http }).build();
                built.map(|store| Box::new(store) as Box<dyn ObjectStore>)
            }};
        }
        let is_plain =
            |endpoint: Option<String>| endpoint.is_some_and(|e| e.starts_with("http://"));
        let store = match self.url.scheme() {
            "http" | "https" => build!(HttpBuilder::new(), |_| self.url.scheme() == "http"),
            "s3" => build!(AmazonS3Builder::from_env(), |builder: &AmazonS3Builder| {
                let keys = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
                is_plain(keys.iter().find_map(|key| builder.get_config_value(key)))
            }),
            "gs" => {
                build!(GoogleCloudStorageBuilder::from_env(), |b: &GoogleCloudStorageBuilder| {
                    is_plain(b.get_config_value(&GoogleConfigKey::BaseUrl))
                })
            }
            "az" => build!(MicrosoftAzureBuilder::from_env(), |builder: &MicrosoftAzureBuilder| {
                is_plain(builder.get_config_value(&AzureConfigKey::Endpoint))
            }),
            _ => {
                let cause =
                    format!("{BAD_URL}; give a folder, or an http, https, s3, gs or az URL");
                return Err(self.error("", cause));
            }
        };
        store.map_err(|cause| self.error("", format!("cannot set up a client: {cause}")))
    }

    fn key<Key: FromStr>(&self, name: &str) -> Result<Key> {
        let scheme = self.url.scheme();
        let known_as = if (scheme, name) == ("gs", "endpoint") { "base_url" } else { name };
        known_as
            .parse()
            .map_err(|_| Error::Option(format!("{scheme} URLs have no option {name:?}")))
    }
}

//! The client of a bucket in Google Cloud Storage.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Google};

use super::config::{self, Key};
use super::connector::{Cloud, cannot_build, no_retries};
use crate::error::Result;
use crate::options::{Settings, variable};
use crate::remote::address::Address;
use crate::remote::notice::Notice;

impl Key for Google {
    const ANONYMOUS: Self = Self::SkipSignature;

    fn credentials(self) -> Option<&'static str> {
        match self {
            Self::ServiceAccount => Some("service account file"),
            Self::ServiceAccountKey => Some("service account key"),
            Self::ApplicationCredentials => Some("application credentials"),
            Self::BearerToken => Some("token"),
            _ => None,
        }
    }

    fn client(self) -> Option<ClientConfigKey> {
        if let Self::Client(key) = self { Some(key) } else { None }
    }
}

pub fn connect(
    address: &Address,
    settings: &Settings,
    notice: Arc<Notice>,
) -> Result<Arc<dyn Cloud>> {
    let renamed = settings.provider.iter().map(|(name, value)| match name.as_str() {
        "endpoint" => ("base_url", value),
        name => (name, value),
    });
    let mut variables = config::from_variables("GOOGLE_");
    variables.extend(variable("SERVICE_ACCOUNT").map(|path| (Google::ServiceAccount, path)));
    let merged = config::merge([config::from_options(address, renamed)?, variables]);
    config::check_endpoint(config::get(&merged, Google::BaseUrl))?;

    let mut builder = GoogleCloudStorageBuilder::new()
        .with_url(address.url.clone())
        .with_retry(no_retries())
        .with_http_connector(config::connector(&merged, settings, notice)?);
    if config::is_anonymous(&merged) {
        // It is never sent, but keeps the builder from reading the user's credentials.
        builder = builder.with_bearer_token("");
    }
    let builder = merged.into_iter().fold(builder, |b, (key, value)| b.with_config(key, value));
    Ok(Arc::new(builder.build().map_err(|cause| cannot_build(address, &cause))?))
}

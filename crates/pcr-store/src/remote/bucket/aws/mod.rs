//! The client of an S3 bucket, which finds its settings and credentials as the AWS CLI does.

mod chain;
mod context;
mod credentials;
mod profiles;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Aws};

use super::config::{self, Key, Layer};
use super::connector::{Cloud, cannot_build, no_retries};
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::remote::address::Address;
use crate::remote::fault::Fault;
use crate::remote::notice::Notice;
use chain::Chain;
use credentials::Credentials;
use profiles::Profiles;

impl Key for Aws {
    const ANONYMOUS: Self = Self::SkipSignature;

    fn credentials(self) -> Option<&'static str> {
        match self {
            Self::AccessKeyId | Self::SecretAccessKey | Self::Token => Some("keys"),
            Self::WebIdentityTokenFile => Some("web identity"),
            Self::ContainerCredentialsRelativeUri => Some("container path"),
            Self::ContainerCredentialsFullUri => Some("container URL"),
            _ => None,
        }
    }

    fn client(self) -> Option<ClientConfigKey> {
        if let Self::Client(key) = self { Some(key) } else { None }
    }
}

pub struct S3 {
    /// Everything but the region.
    builder: AmazonS3Builder,
    client: Mutex<(String, Arc<dyn Cloud>)>,
    /// Absent if requests are unsigned, or signed with fixed keys.
    credentials: Option<Arc<Credentials>>,
}

impl S3 {
    pub fn connect(address: &Address, settings: &Settings, notice: Arc<Notice>) -> Result<Self> {
        let all = settings.provider.iter().map(|(name, value)| (name.as_str(), value));
        let (profile, others): (Vec<_>, Vec<_>) =
            all.partition(|(name, _)| matches!(*name, "profile" | "aws_profile"));
        let profile = profile.last().map(|(_, name)| name.as_str());
        let options = config::from_options(address, others.into_iter())?;
        let is_selected = !config::selected(&options).is_empty();
        let variables = variables(&options, profile.is_some());
        let merged = config::merge([options.clone(), variables.clone()]);

        let is_anonymous = config::is_anonymous(&merged);
        let needs_chain = !is_anonymous && !has_keys(&merged);
        let profiles = Profiles::new(profile, needs_chain && !is_selected);
        let first = |layers: &[&Layer<Aws>], keys: [Aws; 2]| {
            let mut values = layers.iter().flat_map(|layer| keys.map(|k| config::get(layer, k)));
            values.find_map(|value| value.map(str::to_owned))
        };
        let region = first(&[&options, &variables], [Aws::Region, Aws::DefaultRegion]);
        let region = region.or_else(|| profiles.setting("region")).unwrap_or("us-east-1".into());
        let endpoint = first(&[&options], [Aws::S3Endpoint, Aws::Endpoint])
            .or_else(|| profiles.endpoint("s3", config::get(&variables, Aws::Endpoint)));
        config::check_endpoint(endpoint.as_deref())?;
        check_signable(&merged, &region)?;

        let connector = config::connector(&merged, settings, notice)?;
        let chain = || Chain::new(&merged, profiles, &region, &connector, settings.timeout);
        let credentials = needs_chain.then(|| Arc::new(Credentials::new(chain())));
        // Deleting one object at a time works on every server.
        let mut builder = AmazonS3Builder::new().with_disable_bulk_delete(true);
        for (key, value) in &merged {
            if !matches!(key, Aws::Endpoint | Aws::S3Endpoint) {
                builder = builder.with_config(*key, value);
            }
        }
        if let Some(endpoint) = endpoint {
            builder = builder.with_endpoint(endpoint);
        }
        if let Some(credentials) = &credentials {
            builder = builder.with_credentials(credentials.clone());
        }
        let builder = builder
            .with_url(address.url.clone())
            .with_retry(no_retries())
            .with_http_connector(connector);
        let client = builder.clone().with_region(&region).build();
        let client = Arc::new(client.map_err(|cause| cannot_build(address, &cause))?);
        Ok(Self { builder, client: Mutex::new((region, client)), credentials })
    }

    /// The region that the bucket is taken to be in, and the client for it.
    pub fn client(&self) -> (String, Arc<dyn Cloud>) {
        self.client.lock().expect("no holder panics").clone()
    }

    pub fn move_to(&self, region: &str) -> Result<(), Fault> {
        let client = Arc::new(self.builder.clone().with_region(region).build()?);
        *self.client.lock().expect("no holder panics") = (region.into(), client);
        Ok(())
    }

    /// After a request from `start` was refused: whether there are other credentials to try.
    pub async fn renew(&self, start: Instant) -> Result<bool, Fault> {
        match &self.credentials {
            Some(credentials) => credentials.renew(start).await,
            None => Ok(false),
        }
    }
}

fn has_keys(layer: &Layer<Aws>) -> bool {
    layer.iter().any(|(key, _)| matches!(key, Aws::AccessKeyId | Aws::SecretAccessKey))
}

/// The `AWS_` variables, without the credentials that the storage options rule out.
fn variables(options: &Layer<Aws>, names_profile: bool) -> Layer<Aws> {
    let mut variables = config::from_variables("AWS_");
    variables.retain(|(key, _)| match key {
        // A session token belongs to the keys that it was issued with.
        Aws::Token => !has_keys(options) && !names_profile,
        Aws::AccessKeyId
        | Aws::SecretAccessKey
        | Aws::WebIdentityTokenFile
        | Aws::SkipSignature => !names_profile,
        _ => true,
    });
    variables
}

/// Refuses what cannot go into a header, on which `object_store` would panic.
fn check_signable(merged: &Layer<Aws>, region: &str) -> Result<()> {
    let values = [
        ("region", Some(region)),
        ("access_key_id", config::get(merged, Aws::AccessKeyId)),
        ("session_token", config::get(merged, Aws::Token)),
    ];
    match values.iter().find(|(_, value)| !value.is_none_or(credentials::is_signable)) {
        Some((name, _)) => Err(Error::Option(format!("{name} has a space or a line break"))),
        None => Ok(()),
    }
}

//! Where credentials come from when no keys are given: a web identity, a profile, or the machine.
//!
//! `reqsign` speaks to each source. The order is ours, since its own chain goes on to the next
//! source when one fails, and so would hide the cause or act under another identity.

mod profile;

use std::time::Duration;

use object_store::aws::AmazonS3ConfigKey as Aws;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider as WebIdentity, Credential, ECSCredentialProvider,
    IMDSv2CredentialProvider, SSOCredentialProvider,
};
use reqsign_core::{Context, Error, ProvideCredential, Result};

use crate::options::{flag, variable};
use crate::remote::bucket::aws::context::{Ring, Sender};
use crate::remote::bucket::aws::profiles::Profiles;
use crate::remote::bucket::config::{self, Layer};
use crate::remote::bucket::connector::Connector;
use crate::remote::fault::{Fault, innermost, one_line};

const ROLE_SOURCES: [&str; 2] = ["source_profile", "credential_source"];
const NONE_FOUND: &str = "none are in the storage options, the AWS_ variables or ~/.aws, and this \
    machine has no role; give some, or for a public bucket set the storage option anonymous=true";

pub struct Chain {
    config: Layer<Aws>,
    profiles: Profiles,
    region: String,
    timeout: Duration,
    sender: Sender,
    context: Context,
    /// For the services of the machine and its container.
    local_context: Context,
    /// It keeps the SSO token that it has refreshed.
    sso: SSOCredentialProvider,
}

impl Chain {
    pub fn new(
        config: &Layer<Aws>,
        profiles: Profiles,
        region: &str,
        connector: &Connector,
        timeout: Duration,
    ) -> Self {
        let for_all = variable("AWS_ENDPOINT_URL");
        let endpoint =
            |(host, service)| Some((host, profiles.endpoint(service, for_all.as_deref())?));
        let endpoints =
            [("portal.sso.", "sso"), ("oidc.", "sso_oidc")].into_iter().filter_map(endpoint);
        let transport = connector.transport.clone();
        let sender =
            Sender { transport, endpoints: endpoints.collect(), last_fault: <_>::default() };
        let local = Sender { transport: connector.metadata.clone(), ..sender.clone() };
        let context = profiles.context.clone().with_crypto(Ring);
        Self {
            local_context: context.clone().with_http_send(local),
            context: context.with_http_send(sender.clone()),
            config: config.clone(),
            region: region.into(),
            sso: SSOCredentialProvider::new(),
            profiles,
            timeout,
            sender,
        }
    }

    /// `has_worked` says that it gave credentials before, so a source that is silent now is down.
    pub async fn load(&self, has_worked: bool) -> std::result::Result<Credential, Fault> {
        let last_fault = || self.sender.last_fault.lock().expect("no holder panics").take();
        last_fault();
        let (result, is_last_resort) = match self.configured().await.transpose() {
            Some(result) => (result.map(Some), false),
            None => (self.of_machine().await, true),
        };
        match (result, last_fault()) {
            (Ok(Some(credential)), _) => Ok(credential),
            (Err(_), Some(fault)) if is_last_resort && !has_worked && !is_busy(&fault) => {
                Err(Fault::Credentials(NONE_FOUND.into()))
            }
            (Err(_), Some(fault)) if fault.is_transient() || fault.status().is_none() => {
                Err(fault.in_credentials())
            }
            // STS throttles with the status 400.
            (Err(error), Some(Fault::Status(mut status))) if error.is_retryable() => {
                (status.code, status.reason) = ("Throttling".into(), describe(&error));
                Err(Fault::Status(status).in_credentials())
            }
            (Err(error), _) => Err(Fault::Credentials(describe(&error))),
            (Ok(None), _) => Err(Fault::Credentials(NONE_FOUND.into())),
        }
    }

    async fn configured(&self) -> Result<Option<Credential>> {
        let web_identity = self.get(Aws::RoleArn).zip(self.get(Aws::WebIdentityTokenFile));
        let has_role = || ROLE_SOURCES.iter().any(|key| self.profiles.setting(key).is_some());
        if self.profiles.gives_credentials && (web_identity.is_none() || has_role()) {
            if let Some(credential) = self.of_profile(self.profiles.name(), 0).await? {
                return Ok(Some(credential));
            }
        } else if let Some((role, file)) = web_identity {
            return self.of_web_identity(role, file, self.get(Aws::RoleSessionName)).await;
        }
        self.of_container().await
    }

    async fn of_web_identity(
        &self,
        role: &str,
        file: &str,
        session: Option<&str>,
    ) -> Result<Option<Credential>> {
        let mut provider = WebIdentity::with_config(role.into(), file.into())
            .with_role_session_name(session.unwrap_or("pcr").into())
            .with_region(self.region.clone())
            .with_regional_sts_endpoint();
        if let Some(endpoint) = self.get(Aws::StsEndpoint) {
            provider = provider.with_sts_endpoint(endpoint);
        }
        provider.provide_credential(&self.context).await
    }

    async fn of_container(&self) -> Result<Option<Credential>> {
        let (path, url) = (Aws::ContainerCredentialsRelativeUri, Aws::ContainerCredentialsFullUri);
        let (mut provider, is_local) = match (self.get(path), self.get(url)) {
            (Some(path), _) => (ECSCredentialProvider::new().with_relative_uri(path), true),
            (_, Some(url)) => {
                (ECSCredentialProvider::new().with_endpoint(url), url.starts_with("http:"))
            }
            _ => return Ok(None),
        };
        if let Some(file) = self.get(Aws::ContainerAuthorizationTokenFile) {
            provider = provider.with_auth_token_file(file);
        }
        provider
            .provide_credential(if is_local { &self.local_context } else { &self.context })
            .await
    }

    async fn of_machine(&self) -> Result<Option<Credential>> {
        let mut provider = IMDSv2CredentialProvider::new();
        let endpoint = self.get(Aws::MetadataEndpoint).map(Into::into);
        let endpoint = endpoint.or_else(|| variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"));
        if let Some(url) =
            endpoint.or_else(|| self.profiles.setting("ec2_metadata_service_endpoint"))
        {
            provider = provider.with_endpoint(url.trim_end_matches('/'));
        }
        if self.get(Aws::ImdsV1Fallback).and_then(flag) == Some(true) {
            provider = provider.with_imdsv1_fallback();
        }
        provider.provide_credential(&self.local_context).await
    }

    fn get(&self, key: Aws) -> Option<&str> {
        config::get(&self.config, key)
    }
}

fn is_busy(fault: &Fault) -> bool {
    fault.is_transient() && !fault.is_unanswered()
}

fn describe(error: &Error) -> String {
    match (one_line(&error.to_string()), innermost(error)) {
        (outer, inner) if outer == inner => outer,
        (outer, inner) => format!("{outer}: {inner}"),
    }
}

//! Where credentials come from when no keys are given: a web identity, a profile, or the machine.
//!
//! `reqsign` speaks to each source. The order is ours, since its own chain goes on to the next
//! source when one fails, and so would hide the cause or act under another identity.

use std::time::Duration;

use futures_util::future::BoxFuture;
use object_store::aws::AmazonS3ConfigKey as Aws;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider as WebIdentity,
    Credential, ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider,
    ProcessCredentialProvider, Profile, RequestSigner, SSOCredentialProvider,
    StaticCredentialProvider,
};
use reqsign_core::{Context, Error, ProvideCredential, Result, Signer};

use super::context::{Process, Ring, Sender};
use super::profiles::Profiles;
use crate::options::{flag, variable};
use crate::remote::bucket::config::{self, Layer};
use crate::remote::bucket::connector::Connector;
use crate::remote::fault::{Fault, innermost, one_line};

const MAX_SOURCE_PROFILES: usize = 8;
/// A process may ask its user for a code, so it gets this many times `timeout`.
const PROCESS_TIMEOUTS: u32 = 10;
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
            (Err(error), _) => Err(Fault::Credentials(describe(&error))),
            (Ok(None), _) => Err(Fault::Credentials(NONE_FOUND.into())),
        }
    }

    async fn configured(&self) -> Result<Option<Credential>> {
        let web_identity = self.get(Aws::RoleArn).zip(self.get(Aws::WebIdentityTokenFile));
        let uses_profile = self.profiles.gives_credentials
            && (web_identity.is_none() || self.profiles.setting("role_arn").is_some());
        if uses_profile {
            if let Some(credential) = self.of_profile(self.profiles.name(), 0).await? {
                return Ok(Some(credential));
            }
        } else if let Some((role, file)) = web_identity {
            return self.of_web_identity(role, file, self.get(Aws::RoleSessionName)).await;
        }
        self.of_container().await
    }

    fn of_profile<'a>(
        &'a self,
        name: &'a str,
        depth: usize,
    ) -> BoxFuture<'a, Result<Option<Credential>>> {
        Box::pin(async move {
            self.profiles.require(name)?;
            let profile = self.profiles.load(name)?;
            let keys = keys(&profile)?;
            // A role's source gives its keys if it has some, so a profile may be its own source.
            if let Some(role) = profile.get("role_arn").filter(|_| depth == 0 || keys.is_none()) {
                return self.of_role(&profile, role, depth).await;
            }
            if profile.get("sso_account_id").is_some() {
                let found =
                    self.sso.clone().with_profile(name).provide_credential(&self.context).await;
                let remedy = |cause| format!("{cause} (aws sso login --profile {name})");
                return found.map_err(|cause| Error::unexpected(remedy(cause)));
            }
            match profile.get("credential_process").filter(|_| keys.is_none()) {
                Some(line) => {
                    let process =
                        Process { line: line.into(), timeout: self.timeout * PROCESS_TIMEOUTS };
                    let context = self.context.clone().with_command_execute(process);
                    ProcessCredentialProvider::new()
                        .with_command(line)
                        .provide_credential(&context)
                        .await
                }
                None if keys.is_none() && profile.get("login_session").is_some() => {
                    Err(unusable(&profile, "comes from `aws login`"))
                }
                None => Ok(keys),
            }
        })
    }

    async fn of_role(
        &self,
        profile: &Profile,
        role: &str,
        depth: usize,
    ) -> Result<Option<Credential>> {
        let session = profile.get("role_session_name");
        if let Some(file) = profile.get("web_identity_token_file") {
            return self.of_web_identity(role, file, session).await;
        }
        if profile.get("mfa_serial").is_some() {
            return Err(unusable(profile, "asks for an MFA code"));
        }
        let source = match (profile.get("source_profile"), profile.get("credential_source")) {
            (Some(name), _) if depth < MAX_SOURCE_PROFILES => {
                self.of_profile(name, depth + 1).await?
            }
            (_, Some("Environment")) => {
                EnvCredentialProvider::new().provide_credential(&self.context).await?
            }
            (_, Some("EcsContainer")) => self.of_container().await?,
            (_, Some("Ec2InstanceMetadata")) => self.of_machine().await?,
            _ => None,
        };
        let source = source.ok_or_else(|| {
            let problem = "has a role, but no source_profile or credential_source with credentials";
            Error::config_invalid(format!("the profile {:?} {problem}", profile.name()))
        })?;
        let mut keys =
            StaticCredentialProvider::new(&source.access_key_id, &source.secret_access_key);
        if let Some(token) = &source.session_token {
            keys = keys.with_session_token(token);
        }
        let signer =
            Signer::new(self.context.clone(), keys, RequestSigner::new("sts", &self.region));
        let mut provider = AssumeRoleCredentialProvider::new(role.into(), signer)
            .with_role_session_name(session.unwrap_or("pcr").into())
            .with_region(self.region.clone())
            .with_regional_sts_endpoint();
        if let Some(id) = profile.get("external_id") {
            provider = provider.with_external_id(id.into());
        }
        if let Some(seconds) = profile.get("duration_seconds").and_then(|text| text.parse().ok()) {
            provider = provider.with_duration_seconds(seconds);
        }
        if let Some(endpoint) = self.get(Aws::StsEndpoint) {
            provider = provider.with_sts_endpoint(endpoint);
        }
        provider.provide_credential(&self.context).await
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

fn keys(profile: &Profile) -> Result<Option<Credential>> {
    let get = |key| profile.get(key).filter(|value| !value.is_empty()).map(str::to_owned);
    match (get("aws_access_key_id"), get("aws_secret_access_key")) {
        (Some(access_key_id), Some(secret_access_key)) => {
            let session_token = get("aws_session_token").or_else(|| get("aws_security_token"));
            Ok(Some(Credential {
                access_key_id,
                secret_access_key,
                session_token,
                expires_in: None,
            }))
        }
        (None, None) => Ok(None),
        _ => Err(Error::config_invalid(format!(
            "the profile {:?} needs both aws_access_key_id and aws_secret_access_key",
            profile.name()
        ))),
    }
}

fn unusable(profile: &Profile, why: &str) -> Error {
    let name = profile.name();
    Error::config_invalid(format!(
        "the profile {name:?} {why}, which only the AWS CLI can handle; use another profile with \
         `credential_process = aws configure export-credentials --profile {name}`"
    ))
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

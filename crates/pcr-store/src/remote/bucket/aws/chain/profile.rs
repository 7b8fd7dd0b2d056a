//! The credentials that a profile gives: keys, a role, SSO, or a program's output.

use futures_util::future::BoxFuture;
use object_store::aws::AmazonS3ConfigKey as Aws;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, Credential, EnvCredentialProvider, ProcessCredentialProvider,
    Profile, RequestSigner, StaticCredentialProvider,
};
use reqsign_core::{Error, ProvideCredential, Result, Signer};

use super::Chain;
use crate::remote::bucket::aws::context::Process;

const MAX_SOURCE_PROFILES: usize = 8;
/// A process may ask its user for a code, so it gets this many times `timeout`.
const PROCESS_TIMEOUTS: u32 = 10;

impl Chain {
    /// `depth` counts the roles whose `source_profile` led here.
    pub(super) fn of_profile<'a>(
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

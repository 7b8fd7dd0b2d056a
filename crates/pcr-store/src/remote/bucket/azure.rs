//! The client of a container in Azure Blob Storage, which also takes the Azure CLI's variables.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use url::Url;

use super::config::{self, Key, Layer};
use super::connector::{Cloud, cannot_build, no_retries};
use crate::error::{Error, Result};
use crate::options::{Settings, variable};
use crate::remote::address::Address;
use crate::remote::notice::Notice;

impl Key for Azure {
    const ANONYMOUS: Self = Self::SkipSignature;

    fn credentials(self) -> Option<&'static str> {
        match self {
            Self::AccessKey => Some("key"),
            Self::SasKey => Some("shared access signature"),
            Self::Token => Some("token"),
            Self::ClientSecret => Some("client secret"),
            Self::FederatedTokenFile => Some("workload identity"),
            Self::FabricSessionToken => Some("fabric"),
            Self::UseAzureCli => Some("login"),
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
    let merged = config::merge(layers(address, settings)?);
    config::check_endpoint(config::get(&merged, Azure::Endpoint))?;
    if [Azure::AccountName, Azure::UseEmulator].iter().all(|&k| config::get(&merged, k).is_none()) {
        let problem = "az URLs need account_name, or the variable AZURE_STORAGE_ACCOUNT";
        return Err(Error::Option(problem.into()));
    }
    let builder = MicrosoftAzureBuilder::new()
        .with_url(address.url.clone())
        .with_retry(no_retries())
        .with_http_connector(config::connector(&merged, settings, notice)?);
    let builder = merged.into_iter().fold(builder, |b, (key, value)| b.with_config(key, value));
    Ok(Arc::new(builder.build().map_err(|cause| cannot_build(address, &cause))?))
}

fn layers(address: &Address, settings: &Settings) -> Result<Vec<Layer<Azure>>> {
    let all = settings.provider.iter().map(|(name, value)| (name.as_str(), value));
    let (strings, others): (Vec<_>, Vec<_>) =
        all.partition(|(name, _)| *name == "connection_string");
    let mut options = config::from_options(address, others.into_iter())?;
    if let Some((_, text)) = strings.last() {
        let problem = "connection_string is not of the form AccountName=...;AccountKey=...";
        let string = connection_string(text).ok_or_else(|| Error::Option(problem.into()))?;
        options = config::merge([options, string]);
    }
    if !address.url.username().is_empty() {
        let account = address.url.host_str().and_then(|host| host.split('.').next());
        options.insert(0, (Azure::AccountName, account.unwrap_or_default().into()));
    }

    let mut own = config::from_variables("AZURE_");
    own.extend(variable("IDENTITY_ENDPOINT").map(|url| (Azure::MsiEndpoint, url)));
    if !config::selected(&options).is_empty() {
        own.retain(|(key, _)| *key != Azure::CredentialType);
    }
    let has_endpoint = config::get(&options, Azure::Endpoint).is_some();
    let mut layers = vec![options, own];
    for mut layer in cli_layers() {
        // An endpoint or a key that was given for one account is of no use for another.
        let chosen = layers.iter().find_map(|layer| config::get(layer, Azure::AccountName));
        if chosen.zip(config::get(&layer, Azure::AccountName)).is_some_and(|(a, b)| a != b) {
            layer.clear();
        }
        layers.push(layer);
    }
    for layer in &mut layers[1..] {
        layer.retain(|(key, _)| !has_endpoint || *key != Azure::UseEmulator);
    }
    Ok(layers)
}

/// The variables of the Azure CLI, in its order.
fn cli_layers() -> [Layer<Azure>; 3] {
    let cli = |name| variable(&format!("AZURE_STORAGE_{name}"));
    let login = cli("AUTH_MODE").filter(|mode| mode.eq_ignore_ascii_case("login"));
    let single = [
        (Azure::AccountName, "ACCOUNT"),
        (Azure::AccessKey, "KEY"),
        (Azure::Endpoint, "SERVICE_ENDPOINT"),
    ];
    [
        login.map(|_| (Azure::UseAzureCli, "true".into())).into_iter().collect(),
        cli("CONNECTION_STRING").and_then(|text| connection_string(&text)).unwrap_or_default(),
        single.into_iter().filter_map(|(key, name)| Some((key, cli(name)?))).collect(),
    ]
}

/// The settings in `Name=value;Name=value`, if they tell the account.
fn connection_string(text: &str) -> Option<Layer<Azure>> {
    let get = |wanted: &str| {
        let mut pairs = text
            .trim()
            .trim_matches(['"', '\''])
            .split(';')
            .filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|pair| pair.1.trim())
    };
    if get("UseDevelopmentStorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Some(vec![(Azure::UseEmulator, "true".into())]);
    }
    let host = || Some(Url::parse(get("BlobEndpoint")?).ok()?.host_str()?.to_owned());
    let account = get("AccountName").map(Into::into);
    let account: String = account.or_else(|| Some(host()?.split('.').next()?.into()))?;
    let protocol = get("DefaultEndpointsProtocol").unwrap_or("https");
    let suffix = get("EndpointSuffix").unwrap_or("core.windows.net");
    let endpoint = get("BlobEndpoint").map(|url| url.trim_end_matches('/').into());
    let endpoint = endpoint.unwrap_or_else(|| format!("{protocol}://{account}.blob.{suffix}"));
    let mut layer = vec![(Azure::AccountName, account), (Azure::Endpoint, endpoint)];
    layer.extend(get("AccountKey").map(|key| (Azure::AccessKey, key.into())));
    layer.extend(get("SharedAccessSignature").map(|sas| (Azure::SasKey, sas.into())));
    Some(layer)
}

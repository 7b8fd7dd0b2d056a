//! A provider's settings, merged from the storage options and the variables.

use std::str::FromStr;
use std::sync::Arc;

use object_store::ClientConfigKey;

use super::connector::Connector;
use crate::error::{Error, Result};
use crate::options::{Settings, flag, variables};
use crate::remote::address::Address;
use crate::remote::http::transport::Transport;
use crate::remote::notice::Notice;

/// Settings from one place. Of two with one key, the first counts.
pub type Layer<K> = Vec<(K, String)>;

/// The name of one of a provider's settings.
pub trait Key: FromStr + Copy + PartialEq {
    /// The setting that turns signing off.
    const ANONYMOUS: Self;

    /// The kind of credentials that this setting selects, if it does.
    fn credentials(self) -> Option<&'static str>;

    fn client(self) -> Option<ClientConfigKey>;
}

/// The storage options, of which the last counts.
pub fn from_options<'a, K: Key>(
    address: &Address,
    options: impl DoubleEndedIterator<Item = (&'a str, &'a String)>,
) -> Result<Layer<K>> {
    let parse = |(name, value): (&str, &String)| {
        Ok((name.parse().map_err(|_| address.unknown_option(name))?, value.trim().into()))
    };
    options.rev().map(parse).collect()
}

/// The variables that start with `prefix` and name a setting.
pub fn from_variables<K: Key>(prefix: &str) -> Layer<K> {
    let mut found: Vec<_> = variables().filter(|(name, _)| name.starts_with(prefix)).collect();
    // `AWS_ENDPOINT_URL` then comes before `AWS_ENDPOINT`, in whatever order they were set.
    found.sort_by(|a, b| b.cmp(a));
    let parse = |(name, value): (String, _)| Some((name.to_lowercase().parse().ok()?, value));
    found.into_iter().filter_map(parse).collect()
}

pub fn get<K: Key>(layer: &Layer<K>, key: K) -> Option<&str> {
    layer.iter().find(|(name, _)| *name == key).map(|(_, value)| value.as_str())
}

/// The kinds of credentials that a layer selects.
pub fn selected<K: Key>(layer: &Layer<K>) -> Vec<&'static str> {
    let set = layer.iter().filter(|(_, value)| flag(value) != Some(false));
    set.filter_map(|(key, _)| kind(*key)).collect()
}

fn kind<K: Key>(key: K) -> Option<&'static str> {
    key.credentials().or((key == K::ANONYMOUS).then_some("none"))
}

/// Merges layers, of which the first counts most.
///
/// The first layer that selects credentials hides all other kinds in the layers after it, since a
/// client would choose among them in an order of its own.
pub fn merge<K: Key>(layers: impl IntoIterator<Item = Layer<K>>) -> Layer<K> {
    let mut merged = Layer::new();
    for layer in layers {
        let kinds = selected(&merged);
        for (key, value) in layer {
            let is_hidden =
                !kinds.is_empty() && kind(key).is_some_and(|kind| !kinds.contains(&kind));
            if !is_hidden && get(&merged, key).is_none() {
                merged.push((key, value));
            }
        }
    }
    if is_anonymous(&merged) {
        merged.retain(|(key, _)| key.credentials().is_none());
    }
    merged
}

pub fn is_anonymous<K: Key>(layer: &Layer<K>) -> bool {
    get(layer, K::ANONYMOUS).and_then(flag) == Some(true)
}

pub fn connector<K: Key>(
    layer: &Layer<K>,
    settings: &Settings,
    notice: Arc<Notice>,
) -> Result<Connector> {
    let client = |(key, value): &(K, String)| Some((key.client()?, value.clone()));
    let options: Vec<_> = layer.iter().filter_map(client).collect();
    Connector::new(Transport::new(&options, settings, notice)?)
}

/// Refuses what `object_store` would panic on at its first request.
pub fn check_endpoint(endpoint: Option<&str>) -> Result<()> {
    let is_usable = |text: &str| {
        text.parse::<http::Uri>().is_ok()
            && url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    };
    match endpoint.is_none_or(is_usable) {
        true => Ok(()),
        false => Err(Error::Option("the endpoint must be a URL such as https://HOST:PORT".into())),
    }
}

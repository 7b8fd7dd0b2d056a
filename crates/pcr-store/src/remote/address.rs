//! The URL of a dataset, or of any folder or object on a server.

use std::fmt::Display;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::cause::BAD_URL;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Service {
    Web,
    Hub,
    S3,
    Google,
    Azure,
}

#[derive(Clone)]
pub(super) struct Address {
    pub service: Service,
    /// All of a web server's URL. Of any other, only the scheme and the bucket.
    pub url: Url,
    /// The rest of such another URL, as it was typed, without slashes at its ends.
    pub path: String,
    /// Without a password or a query, which may hold a token.
    shown: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        let refuse = |cause: &dyn Display| Error::Remote {
            url: format!("{scheme}://…"),
            cause: format!("{BAD_URL} ({cause})"),
        };
        let service = match scheme.as_str() {
            "http" | "https" => Some(Service::Web),
            "hf" => Some(Service::Hub),
            "s3" => Some(Service::S3),
            "gs" => Some(Service::Google),
            "az" => Some(Service::Azure),
            _ => None,
        };
        // A key may hold `#` and `?`, which a URL parser would cut off.
        let (url, path) = match service {
            Some(Service::Web) | None => (Url::parse(text), ""),
            Some(_) => {
                let rest = without_query(rest);
                let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
                (Url::parse(&format!("{scheme}://{bucket}")), path.trim_matches('/'))
            }
        };
        let url = url.map_err(|cause| refuse(&cause))?;
        let host = url.host_str().ok_or_else(|| refuse(&"it names no host or bucket"))?;
        // In `az://CONTAINER@ACCOUNT.blob.core.windows.net`, the user's place holds the container.
        let container = match url.username() {
            name if service == Some(Service::Azure) && !name.is_empty() => format!("{name}@"),
            _ => String::new(),
        };
        let port = url.port().map_or(String::new(), |port| format!(":{port}"));
        let shown = format!("{scheme}://{container}{host}{port}{}/{path}", url.path());
        let shown = shown.trim_end_matches('/').to_owned();
        let Some(service) = service else {
            let cause =
                format!("{BAD_URL}; give a folder, or an http, https, hf, s3, gs or az URL");
            return Err(Error::Remote { url: shown, cause });
        };
        Ok(Self { service, url, path: path.into(), shown })
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// The URL of the file `name`, or with an empty name, this URL.
    pub fn url_of(&self, name: &str) -> String {
        // The name is escaped only if its URL would not lead back to it otherwise.
        let is_plain = match self.service {
            Service::Web => !name.contains(['%', '#', '?']),
            _ => unescape(without_query(name)) == name,
        };
        let escaped = || name.replace('%', "%25").replace('#', "%23").replace('?', "%3F");
        let name = if is_plain { name.into() } else { escaped() };
        format!("{}/{name}", self.shown).trim_end_matches('/').into()
    }

    pub fn error(&self, name: &str, cause: impl Into<String>) -> Error {
        Error::Remote { url: self.url_of(name), cause: cause.into() }
    }

    pub fn unusable(&self, why: impl Display) -> Error {
        self.error("", format!("{BAD_URL} ({why})"))
    }

    pub fn unknown_option(&self, name: &str) -> Error {
        Error::Option(format!("{} URLs have no option {name:?}", self.url.scheme()))
    }
}

/// The key that a URL's path names. `%2F` stays, since a slash in a key needs no escape.
pub(super) fn unescape(path: &str) -> String {
    let path = path.replace("%2F", "%252F").replace("%2f", "%252f");
    percent_decode_str(&path).decode_utf8().map_or_else(|_| path.clone(), Into::into)
}

/// Joins two parts of a path, either of which may be empty.
pub(super) fn join(folder: &str, name: &str) -> String {
    format!("{folder}/{name}").trim_matches('/').into()
}

/// What follows `folder` in `path`, if that lies inside it.
pub(super) fn inside<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Cuts off `?NAME=...`, which is more likely a pasted token than a part of a key.
fn without_query(text: &str) -> &str {
    let is_name =
        |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match text.split_once('?') {
        Some((path, query)) if query.split_once('=').is_some_and(|(name, _)| is_name(name)) => path,
        _ => text,
    }
}

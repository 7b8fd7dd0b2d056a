//! Reading from a plain web server, or from the Hugging Face Hub.

mod hub;
mod redirects;

use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, RANGE};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use url::Url;

use super::address::{Address, Service};
use super::answer::{Download, Page};
use super::fault::Fault;
use super::http::message::{Answer, Request};
use super::http::transport::Transport;
use super::notice::Notice;
use crate::error::{Error, Result};
use crate::object::{Object, Version};
use crate::options::{Settings, flag};
use hub::Repository;
use redirects::Redirects;

pub(super) struct Web {
    transport: Transport,
    /// The folder or file that names are relative to.
    root: Url,
    /// For the root's host only.
    headers: HeaderMap,
    redirects: Redirects,
    repository: Option<Repository>,
}

impl Web {
    pub fn connect(address: &Address, settings: &Settings, notice: Arc<Notice>) -> Result<Self> {
        let is_hub = address.service == Service::Hub;
        let (mut endpoint, mut token, mut is_anonymous, mut client) = (None, None, false, vec![]);
        for (key, value) in &settings.provider {
            match key.as_str() {
                "endpoint" if is_hub => endpoint = Some(value.as_str()),
                // As in the Hub's own library, true stands for the user's saved token.
                "token" if is_hub && flag(value).is_some() => {
                    is_anonymous |= flag(value) == Some(false);
                }
                "token" | "bearer_token" => token = Some(value.trim().to_owned()),
                "skip_signature" => is_anonymous = flag(value) == Some(true),
                _ => {
                    let key = key.parse().map_err(|_| address.unknown_option(key))?;
                    client.insert(0, (key, value.clone()));
                }
            }
        }
        let repository = is_hub.then(|| Repository::parse(address, endpoint)).transpose()?;
        let mut root = repository.as_ref().map_or_else(|| address.url.clone(), Repository::files);
        let login = take_login(&mut root);
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !is_anonymous {
            let token = if is_hub && token.is_none() { hub::saved_token() } else { token };
            let bearer = token.filter(|token| !token.is_empty()).map(|t| format!("Bearer {t}"));
            if let Some(text) = bearer.or(login) {
                let refuse =
                    |_| Error::Option("the token has a line break or control character".into());
                let mut value = HeaderValue::try_from(text).map_err(refuse)?;
                value.set_sensitive(true);
                headers.insert(AUTHORIZATION, value);
            }
        }
        let transport = Transport::new(&client, settings, notice)?;
        Ok(Self { transport, root, headers, redirects: Redirects::new(is_hub), repository })
    }

    pub async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Download, Fault> {
        let request = self.request(name, range.as_ref());
        // A whole file, such as a manifest, may be replaced, so its redirect is followed anew.
        let Some(range) = range else {
            let answer = self.transport.fetch(&request).await?;
            return Ok(download(answer.content_length(), answer));
        };
        let answer = self.redirects.fetch(&self.transport, &request).await?;
        let answer = answer.into_partial(&request)?;
        match answer.content_range() {
            Some((first, _, size)) if first == range.start => Ok(download(size, answer)),
            _ => Err(Fault::Other("the server sent another range than was asked for".into())),
        }
    }

    /// Asks for the first byte, since a signed URL for GET does not allow HEAD.
    pub async fn head(&self, name: &str) -> Result<Object, Fault> {
        let request = self.request(name, Some(&(0..1)));
        let answer = match self.redirects.fetch(&self.transport, &request).await {
            Err(Fault::Status(status)) if status.number == 416 => {
                return Ok(Object::new(name, 0, None));
            }
            answer => answer?,
        };
        let size = answer.content_range().map_or(answer.content_length(), |(_, _, size)| size);
        let size =
            size.ok_or_else(|| Fault::Other("the server does not tell its length".into()))?;
        Ok(Object::new(name, size, answer.header("etag")))
    }

    pub async fn list(
        &self,
        folder: &str,
        is_recursive: bool,
        page: Option<&str>,
    ) -> Result<Page, Fault> {
        let repository = self.repository.as_ref().ok_or(Fault::NoListing)?;
        let url = page.and_then(|url| url.parse().ok());
        let url = url.unwrap_or_else(|| repository.tree(folder, is_recursive));
        let request = self.request("", None).moved_to(url);
        repository.read_page(self.transport.fetch(&request).await?, &request.url).await
    }

    fn request(&self, name: &str, range: Option<&Range<u64>>) -> Request {
        let mut headers = self.headers.clone();
        if let Some(Range { start, end }) = range {
            let range = format!("bytes={start}-{}", end - 1);
            headers.insert(RANGE, range.parse().expect("it is plain text"));
        }
        let url = hub::below(self.root.clone(), name);
        Request { method: Method::GET, url, headers, body: Bytes::new() }
    }
}

fn download(size: Option<u64>, answer: Answer) -> Download {
    let version = Version { etag: answer.header("etag").map(Into::into), generation: None };
    Download { size, version, body: answer.body }
}

/// Takes the user and password out of `url`, and gives them as the value of a header.
fn take_login(url: &mut Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let bytes: Vec<u8> = percent_decode_str(&login).collect();
    (login != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(bytes)))
}

//! A request, and the answer to it.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, LOCATION, RANGE};
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::remote::fault::Fault;

pub const MAX_REDIRECTS: usize = 10;

pub type Body = Pin<Box<dyn Stream<Item = Result<Bytes, Fault>> + Send + Sync>>;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn from_parts(parts: http::request::Parts, body: Bytes) -> Result<Self, Fault> {
        let url = Url::parse(&parts.uri.to_string());
        let url = url.map_err(|cause| Fault::Other(format!("the endpoint is no URL: {cause}")))?;
        Ok(Self { method: parts.method, url, headers: parts.headers, body })
    }

    /// The same request for another URL. Another host gets no header that could hold a secret.
    pub fn moved_to(&self, url: Url) -> Self {
        let mut moved = Self { url, ..self.clone() };
        if moved.url.origin() != self.url.origin() {
            let kept =
                self.headers.iter().filter(|(name, _)| [RANGE, ACCEPT_ENCODING].contains(name));
            moved.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        moved
    }
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Body,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn content_length(&self) -> Option<u64> {
        self.header(CONTENT_LENGTH.as_str())?.parse().ok()
    }

    /// The first and last byte of a partial answer, and the file's length if the server knows it.
    pub fn content_range(&self) -> Option<(u64, u64, Option<u64>)> {
        let text = self.header(CONTENT_RANGE.as_str())?.trim().strip_prefix("bytes ")?;
        let (range, len) = text.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?, last.parse().ok()?, len.parse().ok()))
    }

    /// Where a redirect leads, unless `request` writes, or must be signed anew for another region.
    pub fn redirect(&self, request: &Request) -> Option<Url> {
        let is_for_other_region = request.headers.contains_key("x-amz-date")
            && self.headers.contains_key("x-amz-bucket-region");
        let is_redirect = matches!(self.status.as_u16(), 301..=303 | 307 | 308)
            && request.method.is_safe()
            && !is_for_other_region;
        let location = self.headers.get(LOCATION).filter(|_| is_redirect)?;
        request.url.join(&String::from_utf8_lossy(location.as_bytes())).ok()
    }

    /// Checks that this answers `request` in part, if that asked for a range.
    ///
    /// Some servers answer 200 with the right bytes: rclone's S3 always, and others for a whole file.
    pub fn into_partial(mut self, request: &Request) -> Result<Self, Fault> {
        let Some(asked) = request.headers.get(RANGE) else { return Ok(self) };
        if !self.headers.contains_key(CONTENT_RANGE) {
            let last = self.content_length().and_then(|len| len.checked_sub(1));
            let last = last.filter(|last| *asked == format!("bytes=0-{last}"));
            let last = last.ok_or(Fault::IgnoresRange)?;
            let range = format!("bytes 0-{last}/{}", last + 1).parse().expect("it is plain text");
            self.headers.insert(CONTENT_RANGE, range);
        }
        self.status = StatusCode::PARTIAL_CONTENT;
        Ok(self)
    }
}

/// All of a body that should be no longer than `limit`.
pub async fn collect(
    mut body: impl Stream<Item = Result<Bytes, Fault>> + Unpin,
    limit: u64,
) -> Result<Bytes, Fault> {
    let mut all = Vec::new();
    while let Some(bytes) = body.try_next().await? {
        if (all.len() + bytes.len()) as u64 > limit {
            return Err(too_long(limit));
        }
        all.extend_from_slice(&bytes);
    }
    Ok(all.into())
}

pub fn too_long(limit: u64) -> Fault {
    Fault::Other(format!(
        "it is over {} MiB, which is too long for a file of its kind",
        limit >> 20
    ))
}

pub fn too_many_redirects() -> Fault {
    Fault::Other(format!("the server redirected it more than {MAX_REDIRECTS} times"))
}

//! Telling faults that pass from those that stay.

use std::error::Error as StdError;

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{ClientOptions, HeaderValue};

use super::connect::client_options;

const LONGEST_CAUSE: usize = 400;

/// Why one request failed.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{0}")]
    Passing(String),
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("the server answered {status}")]
    Busy { status: u16, retry_after_seconds: Option<u64> },
    #[error("not found (404); check the URL, and that the whole dataset was uploaded")]
    Missing,
    #[error(
        "access was refused ({0}); check the credentials, or for a public bucket set the storage \
         option anonymous=true"
    )]
    Refused(u16),
    #[error(
        "the server ignores Range requests, which reading by level needs; use one that supports \
         them, such as nginx, or download the dataset"
    )]
    IgnoresRange,
    #[error("its length is not the manifest's, so it was changed or cut short; upload it again")]
    Changed,
    #[error("{0}")]
    Lasting(String),
}

impl Fault {
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Passing(_) | Self::Unreachable(_) | Self::Busy { .. })
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let top: &(dyn StdError + 'static) = &error;
        let causes = || std::iter::successors(Some(top), |&cause| cause.source());
        if let Some(fault) = causes().find_map(|cause| cause.downcast_ref::<Self>()) {
            return fault.clone();
        }
        // The outer messages repeat the whole URL, and the innermost may hold a server's own text.
        let text = causes().last().unwrap_or(top).to_string();
        let printable = text.chars().map(|c| if c.is_control() { ' ' } else { c });
        let text = printable.take(LONGEST_CAUSE).collect();
        let is_connect = causes().filter_map(|c| c.downcast_ref()).any(reqwest::Error::is_connect);
        match (&error, causes().find_map(|cause| cause.downcast_ref::<HttpError>())) {
            (object_store::Error::NotFound { .. }, _) => Self::Missing,
            _ if is_connect => Self::Unreachable(text),
            (_, Some(_)) => Self::Passing(text),
            (_, None) => Self::Lasting(text),
        }
    }
}

/// Makes clients that report statuses as [`Fault`]s, since `object_store` gives most only as text.
#[derive(Debug)]
pub(super) struct Connector {
    pub allow_http: bool,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client =
            ReqwestConnector::default().connect(&client_options(options, self.allow_http))?;
        Ok(HttpClient::new(Inspector(client)))
    }
}

#[derive(Debug)]
struct Inspector(HttpClient);

#[async_trait::async_trait]
impl HttpService for Inspector {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (is_get, range) = (request.method() == "GET", request.headers().get("range").cloned());
        let response = self.0.execute(request).await?;
        let fault = match response.status().as_u16() {
            200 if range.is_some() => match as_partial(response, range.as_ref()) {
                Some(response) => return Ok(response),
                None => Fault::IgnoresRange,
            },
            status @ (401 | 403) if is_get => Fault::Refused(status),
            416 => Fault::Changed,
            status @ (408 | 429 | 500 | 502..=504) => {
                let wait = response.headers().get("retry-after");
                let retry_after_seconds = wait.and_then(|text| text.to_str().ok()?.parse().ok());
                Fault::Busy { status, retry_after_seconds }
            }
            _ => return Ok(response),
        };
        Err(HttpError::new(HttpErrorKind::Unknown, fault))
    }
}

/// Some servers answer 200 with the right bytes: rclone's S3 always, and others for a whole file.
fn as_partial(mut response: HttpResponse, asked: Option<&HeaderValue>) -> Option<HttpResponse> {
    if !response.headers().contains_key("content-range") {
        let len: u64 = response.headers().get("content-length")?.to_str().ok()?.parse().ok()?;
        let last = len
            .checked_sub(1)
            .filter(|last| asked.is_some_and(|a| *a == format!("bytes=0-{last}")))?;
        response
            .headers_mut()
            .insert("content-range", format!("bytes 0-{last}/{len}").parse().ok()?);
    }
    *response.status_mut() = reqwest::StatusCode::PARTIAL_CONTENT;
    Some(response)
}

//! An HTTP client that looks at each response before `object_store` does.

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions, HeaderValue};

use super::fault::Fault;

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

/// A whole answer may take any time on a slow link. Only silence counts, and the caller times that.
fn client_options(options: &ClientOptions, allow_http: bool) -> ClientOptions {
    let options = options.clone().with_timeout_disabled();
    if allow_http { options.with_config(ClientConfigKey::AllowHttp, "true") } else { options }
}

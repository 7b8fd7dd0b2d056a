//! Sends the requests of `object_store` through our own transport, so that its faults are ours.

use std::fmt;
use std::sync::Arc;

use futures_util::{TryStreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, Method};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use object_store::list::PaginatedListStore;
use object_store::{ClientOptions, ObjectStore, RetryConfig};

use crate::error::{Error, Result};
use crate::remote::address::Address;
use crate::remote::fault::{Fault, one_line};
use crate::remote::http::message::{Answer, Request, collect};
use crate::remote::http::transport::Transport;

/// The longest answer without a stated length that is held in memory to find that length.
const MAX_CHUNKED_BYTES: u64 = 1 << 30;

/// The client of one bucket.
pub trait Cloud: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Cloud for T {}

/// Retrying is done above the client, where it can be counted, cancelled and resumed.
pub fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

pub fn cannot_build(address: &Address, cause: &object_store::Error) -> Error {
    address.error("", format!("cannot set up a client: {}", one_line(&cause.to_string())))
}

#[derive(Clone)]
pub struct Connector {
    pub transport: Arc<Transport>,
    pub metadata: Arc<Transport>,
}

impl Connector {
    pub fn new(transport: Transport) -> Result<Self> {
        Ok(Self { metadata: transport.to_metadata()?.into(), transport: transport.into() })
    }

    async fn answer(&self, request: HttpRequest) -> Result<Answer, Fault> {
        let (parts, body) = request.into_parts();
        let body = body.collect().await.map_err(|cause| Fault::Other(cause.to_string()))?;
        let request = Request::from_parts(parts, body.to_bytes())?;
        if is_for_metadata(&request.headers) && request.url.scheme() == "http" {
            return self.metadata.fetch(&request).await.map_err(Fault::in_credentials);
        }
        if is_for_metadata(&request.headers) || is_form(&request.headers) {
            return self.transport.fetch(&request).await.map_err(Fault::in_credentials);
        }
        let mut answer = self.transport.fetch(&request).await?.into_partial(&request)?;
        // `object_store` needs a length, which a chunked answer lacks.
        if request.method == Method::GET && answer.content_length().is_none() {
            let bytes = collect(answer.body, MAX_CHUNKED_BYTES).await?;
            answer.headers.insert(CONTENT_LENGTH, bytes.len().into());
            answer.body = Box::pin(stream::iter([Ok(bytes)]));
        }
        Ok(answer)
    }
}

/// Azure and Google each mark the requests to a machine's metadata service with a header.
fn is_for_metadata(headers: &HeaderMap) -> bool {
    headers.contains_key("metadata") || headers.contains_key("metadata-flavor")
}

/// Only requests for an OAuth token are forms.
fn is_form(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/x-www-form-urlencoded")
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Connector {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let wrap = |fault: Fault| HttpError::new(HttpErrorKind::Unknown, fault);
        let Answer { status, headers, body } = self.answer(request).await.map_err(wrap)?;
        let body = StreamBody::new(body.map_ok(Frame::data).map_err(wrap));
        let mut response = HttpResponse::new(HttpResponseBody::new(body));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

//! What a server says about a request that it did not grant.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::message::{Answer, Request};
use super::waits;
use crate::remote::fault::{Fault, Status, one_line};

const MAX_BODY_BYTES: usize = 16 << 10;
/// Shorter values, such as the 2 of `list-type=2`, would match ordinary words and numbers.
const MIN_SECRET_BYTES: usize = 4;
const SECRET_HEADERS: [&str; 4] =
    ["authorization", "x-amz-security-token", "x-amz-s3session-token", "x-amz-sso_bearer_token"];

pub async fn fault(request: &Request, mut answer: Answer) -> Fault {
    let mut body = Vec::new();
    while body.len() < MAX_BODY_BYTES
        && let Some(Ok(bytes)) = answer.body.next().await
    {
        body.extend_from_slice(&bytes);
    }
    let body = String::from_utf8_lossy(&body);
    let code = answer.header("x-error-code").or(answer.header("x-ms-error-code"));
    let region = answer.header("x-amz-bucket-region").or(element(&body, "Region"));
    let is_name = |name: &&str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    let mut status = Status {
        number: answer.status.as_u16(),
        code: code.or(element(&body, "Code")).unwrap_or_default().into(),
        wait: waits::asked(answer.status, &answer.headers),
        region: region.filter(is_name).map(Into::into),
        ..Status::default()
    };
    // A page that comes with a 404 or a 503 only repeats the status.
    let is_worth_quoting = status.number != 404 && !status.is_busy();
    let message = (answer.header("x-error-message").or(element(&body, "Message")).map(Into::into))
        .or_else(|| json_message(&body))
        .or_else(|| is_worth_quoting.then(|| without_tags(&body)));
    let parts = [status.code.as_str(), message.as_deref().unwrap_or_default().trim()];
    let reason = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
    let hide = |text: String, secret: &String| text.replace(secret, "…");
    status.reason = one_line(&secrets(request).iter().fold(reason, hide));
    Fault::Status(Box::new(status))
}

/// The text of an XML element, as the three object stores write their errors.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0)
}

fn json_message(body: &str) -> Option<String> {
    let json: Value = serde_json::from_str(body).ok()?;
    let places = ["/error/message", "/error_description", "/message", "/error"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).map(Into::into)
}

fn without_tags(page: &str) -> String {
    let visible = page.split_once("</head>").map_or(page, |(_, body)| body);
    visible.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect()
}

/// What a server must not get into a message by echoing the request. The longest come first.
fn secrets(request: &Request) -> Vec<String> {
    let mut secrets = Vec::new();
    for value in SECRET_HEADERS.iter().filter_map(|name| request.headers.get(*name)?.to_str().ok())
    {
        let token = value.rsplit(' ').next().unwrap_or(value);
        secrets.push(token.to_owned());
        if let Some(Ok(login)) = value.starts_with("Basic ").then(|| BASE64_STANDARD.decode(token))
        {
            secrets.extend(String::from_utf8_lossy(&login).splitn(2, ':').map(str::to_owned));
        }
    }
    for pair in request.url.query().unwrap_or_default().split('&') {
        let value = pair.split_once('=').map_or(pair, |(_, value)| value);
        secrets.extend([value.into(), percent_decode_str(value).decode_utf8_lossy().into()]);
    }
    secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

//! What `reqsign` leaves to its caller: sending requests, running a program, and hashing.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Error, HttpSend, Result};
use ring::{digest, hmac};

use crate::remote::fault::{Fault, Status};
use crate::remote::http::message::{Request, collect};
use crate::remote::http::transport::Transport;
use crate::remote::notice::rounded;

const MAX_ANSWER_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Sender {
    pub transport: Arc<Transport>,
    /// How the host of a service begins, and the endpoint that the user has set in its place.
    pub endpoints: Vec<(&'static str, String)>,
    /// Why the last request failed, which `reqsign` does not pass on.
    pub last_fault: Arc<Mutex<Option<Fault>>>,
}

impl Sender {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> std::result::Result<http::Response<Bytes>, Fault> {
        let (parts, body) = request.into_parts();
        let mut request = Request::from_parts(parts, body)?;
        let host = request.url.host_str().unwrap_or_default();
        let is_at = |start: &str| host.starts_with(start) && host.ends_with(".amazonaws.com");
        if let Some((_, endpoint)) = self.endpoints.iter().find(|(start, _)| is_at(start)) {
            let rest = &request.url[url::Position::BeforePath..];
            let url = format!("{}{rest}", endpoint.trim_end_matches('/')).parse();
            request.url = url.map_err(|_| Fault::Other("an endpoint for SSO is no URL".into()))?;
        }
        let answer = self.transport.send(&request).await?;
        let mut response = http::Response::new(collect(answer.body, MAX_ANSWER_BYTES).await?);
        (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
        Ok(response)
    }
}

impl HttpSend for Sender {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let result = self.send(request).await;
        *self.last_fault.lock().expect("no holder panics") = match &result {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => {
                let status = Status { number: response.status().as_u16(), ..Status::default() };
                Some(Fault::Status(status.into()))
            }
            Err(fault) => Some(fault.clone()),
        };
        result.map_err(|fault| Error::unexpected(fault.to_string()))
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sender")
    }
}

/// Runs a profile's `credential_process`.
#[derive(Debug)]
pub struct Process {
    pub line: String,
    pub timeout: Duration,
}

impl CommandExecute for Process {
    async fn command_execute(&self, program: &str, args: &[&str]) -> Result<CommandOutput> {
        // `reqsign` knows only double quotes, whereas the AWS CLI splits as a shell does on Unix.
        let words = shlex::split(&self.line).filter(|words| cfg!(unix) && !words.is_empty());
        let words = words
            .unwrap_or_else(|| [&[program], args].concat().into_iter().map(Into::into).collect());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::inherit());
        let refuse = |cause: &dyn fmt::Display| {
            Error::unexpected(format!("credential_process {:?} failed: {cause}", words[0]))
        };
        let running = tokio::task::spawn_blocking(move || command.output());
        let output = tokio::time::timeout(self.timeout, running).await;
        let late = |_| refuse(&format_args!("it took over {}", rounded(self.timeout)));
        let output = output.map_err(late)?.map_err(|e| refuse(&e))?.map_err(|e| refuse(&e))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

/// The hashes of `ring`, which TLS needs anyway.
#[derive(Debug)]
pub struct Ring;

impl CryptoProvider for Ring {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn array<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    Ok(hash.as_ref().try_into().expect("a hash has a fixed length"))
}

//! Sending a request, once its server is ready for one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::header::CONTENT_LENGTH;
use object_store::ClientConfigKey;
use url::{Origin, Url};

use super::connections::Connections;
use super::message::{Answer, MAX_REDIRECTS, Request, too_many_redirects};
use super::watchdog::{self, Watchdog};
use super::{status, waits};
use crate::error::Result;
use crate::options::Settings;
use crate::remote::fault::Fault;
use crate::remote::notice::{Notice, rounded};

pub struct Transport {
    connections: Connections,
    timeout: Duration,
    max_pause: Duration,
    /// Until when each server wants no requests.
    pauses: Mutex<HashMap<Origin, Instant>>,
    notice: Arc<Notice>,
}

impl Transport {
    pub fn new(
        options: &[(ClientConfigKey, String)],
        settings: &Settings,
        notice: Arc<Notice>,
    ) -> Result<Self> {
        Ok(Self {
            connections: Connections::new(options, settings.timeout)?,
            timeout: settings.timeout,
            max_pause: settings.max_pause(),
            pauses: Mutex::default(),
            notice,
        })
    }

    /// One like this, for the machine's own metadata service.
    pub fn to_metadata(&self) -> Result<Self> {
        let (connections, notice) = (Connections::to_metadata()?, self.notice.clone());
        Ok(Self { connections, notice, pauses: Mutex::default(), ..*self })
    }

    /// Sends `request`, and follows redirects if it only reads. Any status but success is a fault.
    pub async fn fetch(&self, request: &Request) -> Result<Answer, Fault> {
        let mut hop = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            match self.step(&hop).await? {
                Step::Done(answer) => return Ok(answer),
                Step::Redirect(url) => hop = request.moved_to(url),
            }
        }
        Err(too_many_redirects())
    }

    /// As [`fetch`](Self::fetch), but leaves a redirect to the caller.
    pub async fn step(&self, request: &Request) -> Result<Step, Fault> {
        let answer = self.send(request).await?;
        match answer.redirect(request) {
            Some(url) if self.may_follow(&request.url, &url) => Ok(Step::Redirect(url)),
            Some(url) => {
                let (from, to) = (request.url.scheme(), url.scheme());
                Err(Fault::Other(format!("the server redirected it from {from} to {to}")))
            }
            None if answer.status.is_success() => Ok(Step::Done(answer)),
            None => Err(status::fault(request, answer).await),
        }
    }

    /// Sends `request` and gives whatever the server answers.
    pub async fn send(&self, request: &Request) -> Result<Answer, Fault> {
        if request.url.scheme() == "https" && !self.connections.can_verify {
            return Err(Fault::NoCertificates);
        }
        self.sit_out_pause(&request.url).await;
        let watchdog = Watchdog::new(self.timeout);
        let builder = self.connections.client.request(request.method.clone(), request.url.clone());
        let mut outgoing = builder.headers(request.headers.clone()).build()?;
        if !request.method.is_safe() {
            outgoing.headers_mut().insert(CONTENT_LENGTH, request.body.len().into());
        }
        if !request.body.is_empty() {
            *outgoing.body_mut() = Some(watchdog.upload(request.body.clone()));
        }
        let mut response = watchdog.wait(self.connections.client.execute(outgoing)).await??;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        if let Some(wait) = waits::asked(status, &headers).filter(|&wait| wait <= self.max_pause) {
            let (end, mut pauses) = (Instant::now() + wait, self.pauses());
            pauses
                .entry(request.url.origin())
                .and_modify(|old| *old = end.max(*old))
                .or_insert(end);
        }
        Ok(Answer { status, headers, body: watchdog::download(response, self.timeout) })
    }

    fn may_follow(&self, from: &Url, to: &Url) -> bool {
        let may_be_plain = from.scheme() == "http" || self.connections.allow_http;
        to.scheme() == "https" || to.scheme() == "http" && may_be_plain
    }

    async fn sit_out_pause(&self, url: &Url) {
        let left = || self.pauses().get(&url.origin())?.checked_duration_since(Instant::now());
        while let Some(left) = left() {
            let time = rounded(left);
            self.notice.waiting(left, format_args!("the server wants no requests for {time}"));
            tokio::time::sleep(left).await;
        }
    }

    fn pauses(&self) -> std::sync::MutexGuard<'_, HashMap<Origin, Instant>> {
        self.pauses.lock().expect("no holder panics")
    }
}

pub enum Step {
    Done(Answer),
    Redirect(Url),
}

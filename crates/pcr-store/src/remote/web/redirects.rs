//! Following each file's redirect once, and reading from its target until that expires.
//!
//! The Hub redirects every file to a signed URL, and limits how often it may be asked to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use url::Url;

use crate::remote::fault::Fault;
use crate::remote::http::message::{Answer, MAX_REDIRECTS, Request, too_many_redirects};
use crate::remote::http::transport::{Step, Transport};

/// Bounds the memory for targets, which take about a kilobyte each.
const MAX_FILES: usize = 1 << 17;
/// A target that has failed for this long is given up, since the server may name a better one.
const MAX_FAILING: Duration = Duration::from_secs(120);

pub struct Redirects {
    /// Until the server is known to redirect, the requests for one file need not wait for each other.
    is_expected: AtomicBool,
    files: Mutex<HashMap<Url, Arc<tokio::sync::Mutex<File>>>>,
}

#[derive(Default)]
struct File {
    target: Option<Target>,
    /// The last failure to get a target. The requests that were waiting for it fail alike.
    failure: Option<(Instant, Fault)>,
}

#[derive(Clone)]
struct Target {
    url: Url,
    found: Instant,
    failing_since: Option<Instant>,
}

impl Redirects {
    pub fn new(is_expected: bool) -> Self {
        Self { is_expected: is_expected.into(), files: Mutex::default() }
    }

    /// As [`Transport::fetch`], but straight from the file's target once that is known.
    pub async fn fetch(&self, transport: &Transport, request: &Request) -> Result<Answer, Fault> {
        let (start, mut first_step) = (Instant::now(), None);
        if !self.is_expected.load(Relaxed) {
            match transport.step(request).await? {
                Step::Done(answer) => return Ok(answer),
                Step::Redirect(url) => first_step = Some(url),
            }
            self.is_expected.store(true, Relaxed);
        }
        let file = self.file(&request.url);
        for _ in 0..=MAX_REDIRECTS {
            let mut state = file.lock().await;
            let target = match (&state.target, first_step.take(), &state.failure) {
                (Some(target), ..) => target.clone(),
                (None, Some(url), _) => state.keep(url),
                (None, None, Some((time, fault))) if *time > start => return Err(fault.clone()),
                (None, None, _) => match transport.step(request).await {
                    Ok(Step::Redirect(url)) => state.keep(url),
                    Ok(Step::Done(answer)) => {
                        state.keep(request.url.clone());
                        return Ok(answer);
                    }
                    Err(fault) => {
                        state.failure = Some((Instant::now(), fault.clone()));
                        return Err(fault);
                    }
                },
            };
            drop(state);
            let step = transport.step(&request.moved_to(target.url.clone())).await;
            // Servers tell of an expired signature with 400, 401, 403, 404 or 410.
            let status = step.as_ref().err().and_then(Fault::status);
            let is_expired = target.url != request.url
                && status.is_some_and(|status| matches!(status.number, 400..=404 | 410));
            // An answer must not wait for the lock while another request resolves the file anew.
            let state = match step {
                Ok(Step::Done(_)) => file.try_lock().ok(),
                _ => Some(file.lock().await),
            };
            if let Some(mut state) = state {
                state.note(&target, &step, is_expired);
            }
            match step {
                Ok(Step::Done(answer)) => return Ok(answer),
                Err(fault) if !is_expired || target.found > start => return Err(fault),
                Ok(Step::Redirect(_)) | Err(_) => {}
            }
        }
        Err(too_many_redirects())
    }

    fn file(&self, url: &Url) -> Arc<tokio::sync::Mutex<File>> {
        let mut files = self.files.lock().expect("no holder panics");
        if files.len() >= MAX_FILES {
            files.clear();
        }
        files.entry(url.clone()).or_default().clone()
    }
}

impl File {
    fn keep(&mut self, url: Url) -> Target {
        self.target.insert(Target { url, found: Instant::now(), failing_since: None }).clone()
    }

    /// Takes in how a request to `used` went, unless another request has replaced that target.
    fn note(&mut self, used: &Target, step: &Result<Step, Fault>, is_expired: bool) {
        let Some(target) = self.target.as_mut().filter(|target| target.found == used.found) else {
            return;
        };
        match step {
            Ok(Step::Done(_)) => target.failing_since = None,
            Ok(Step::Redirect(url)) => _ = self.keep(url.clone()),
            Err(_) => {
                let since = target.failing_since.get_or_insert_with(Instant::now);
                if is_expired || since.elapsed() > MAX_FAILING {
                    self.target = None;
                }
            }
        }
    }
}

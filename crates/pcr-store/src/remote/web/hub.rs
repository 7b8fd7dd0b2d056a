//! The Hugging Face Hub: its URLs, the user's token, and its listings.

use std::path::PathBuf;
use std::{env, fs};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::object::Object;
use crate::options::{flag, variable};
use crate::remote::address::{Address, inside, join, unescape};
use crate::remote::answer::Page;
use crate::remote::fault::Fault;
use crate::remote::http::message::{Answer, collect};

const ENDPOINT: &str = "https://huggingface.co";
const MAX_PAGE_BYTES: u64 = 64 << 20;

/// A folder or file in one revision of a dataset repository.
pub struct Repository {
    endpoint: Url,
    /// `OWNER/NAME`
    name: String,
    revision: String,
    path: String,
}

impl Repository {
    pub fn parse(address: &Address, endpoint: Option<&str>) -> Result<Self> {
        let refuse = || address.unusable("give hf://datasets/OWNER/NAME[@REVISION]/PATH");
        let (owner, rest) = address.path.split_once('/').ok_or_else(refuse)?;
        let (name, rest) = rest.split_at(rest.find(['@', '/']).unwrap_or(rest.len()));
        let (revision, path) = rest.strip_prefix('@').map_or(("main", rest), split_revision);
        if address.url.host_str() != Some("datasets") || name.is_empty() || revision.is_empty() {
            return Err(refuse());
        }
        let endpoint = endpoint.map(Into::into).or_else(|| variable("HF_ENDPOINT"));
        let endpoint = Url::parse(endpoint.as_deref().unwrap_or(ENDPOINT)).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let problem = "endpoint, or else HF_ENDPOINT, must begin with https:// or http://";
        Ok(Self {
            endpoint: endpoint.ok_or_else(|| Error::Option(problem.into()))?,
            name: format!("{owner}/{name}"),
            revision: percent_decode_str(revision).decode_utf8_lossy().into(),
            path: unescape(path.trim_matches('/')),
        })
    }

    /// The URL under which the Hub resolves files.
    pub fn files(&self) -> Url {
        self.url(&format!("datasets/{}/resolve", self.name), &self.path)
    }

    /// The URL of the first page of a folder's listing.
    pub fn tree(&self, folder: &str, is_recursive: bool) -> Url {
        let route = format!("api/datasets/{}/tree", self.name);
        let mut url = self.url(&route, &join(&self.path, folder));
        url.set_query(Some(&format!("recursive={is_recursive}")));
        url
    }

    pub async fn read_page(&self, answer: Answer, url: &Url) -> Result<Page, Fault> {
        let links = answer.header("link").unwrap_or_default().split('<');
        let next = links.filter_map(|link| link.split_once('>')).find(|l| l.1.contains("next"));
        let next = next.and_then(|(next, _)| url.join(next).ok()).map(Into::into);
        let malformed = || Fault::Other("the server's listing is not in the Hub's form".into());
        let entries = serde_json::from_slice(&collect(answer.body, MAX_PAGE_BYTES).await?);
        let (entries, mut page): (Vec<Value>, _) =
            (entries.map_err(|_| malformed())?, Page { next, ..Page::default() });
        for entry in entries {
            let path = entry["path"].as_str().ok_or_else(malformed)?;
            let Some(name) = inside(&self.path, path) else { continue };
            if entry["type"] == "directory" {
                page.listing.folders.push(name.into());
            } else {
                let size = entry["size"].as_u64().ok_or_else(malformed)?;
                page.listing.objects.push(Object::new(name, size, entry["oid"].as_str()));
            }
        }
        Ok(page)
    }

    /// The revision is one segment, so its slashes are escaped.
    fn url(&self, route: &str, path: &str) -> Url {
        let mut url = below(self.endpoint.clone(), route);
        url.path_segments_mut().expect("an http URL has a path").push(&self.revision);
        below(url, path)
    }
}

/// `url` with the plain text `path` added, escaped.
pub fn below(mut url: Url, path: &str) -> Url {
    if !path.is_empty() {
        url.path_segments_mut()
            .expect("an http URL has a path")
            .pop_if_empty()
            .extend(path.split('/'));
    }
    url
}

/// Splits `REVISION/PATH`. Only the Hub's own `refs/pr/N` and `refs/convert/X` hold bare slashes.
fn split_revision(text: &str) -> (&str, &str) {
    let is_special = text.starts_with("refs/pr/") || text.starts_with("refs/convert/");
    let end = text.match_indices('/').nth(if is_special { 2 } else { 0 });
    text.split_at(end.map_or(text.len(), |(at, _)| at))
}

/// The token from the variables, or else from the file that `hf auth login` writes.
pub fn saved_token() -> Option<String> {
    if variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").as_deref().and_then(flag) == Some(true) {
        return None;
    }
    let path = |name| {
        let path = PathBuf::from(variable(name)?);
        Some(if let Ok(rest) = path.strip_prefix("~") { env::home_dir()?.join(rest) } else { path })
    };
    let cache = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    let file = || path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")));
    let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN"));
    let token = token.or_else(|| fs::read_to_string(file()?).ok())?;
    Some(token.trim_start_matches('\u{feff}').trim().into())
}

//! One try at an operation, on either kind of server.

use std::ops::Range;
use std::sync::Arc;

use super::address::{Address, Service};
use super::answer::{Download, Page};
use super::bucket::Bucket;
use super::fault::Fault;
use super::notice::Notice;
use super::web::Web;
use crate::error::Result;
use crate::object::Object;
use crate::options::Settings;

pub(super) enum Backend {
    Web(Box<Web>),
    Bucket(Bucket),
}

impl Backend {
    /// Sends nothing yet.
    pub fn connect(address: &Address, settings: &Settings, notice: Arc<Notice>) -> Result<Self> {
        Ok(match address.service {
            Service::Web | Service::Hub => {
                Self::Web(Web::connect(address, settings, notice)?.into())
            }
            _ => Self::Bucket(Bucket::connect(address, settings, notice)?),
        })
    }

    /// A range must not be empty.
    pub async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Download, Fault> {
        match self {
            Self::Web(web) => web.get(name, range).await,
            Self::Bucket(bucket) => bucket.get(name, range).await,
        }
    }

    pub async fn head(&self, name: &str) -> Result<Object, Fault> {
        match self {
            Self::Web(web) => web.head(name).await,
            Self::Bucket(bucket) => bucket.head(name).await,
        }
    }

    pub async fn list(
        &self,
        folder: &str,
        is_recursive: bool,
        page: Option<&str>,
    ) -> Result<Page, Fault> {
        match self {
            Self::Web(web) => web.list(folder, is_recursive, page).await,
            Self::Bucket(bucket) => bucket.list(folder, is_recursive, page).await,
        }
    }
}

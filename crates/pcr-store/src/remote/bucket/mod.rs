//! S3, Google Cloud Storage and Azure Blob Storage, through `object_store`.

mod aws;
mod azure;
mod config;
mod connector;
mod google;

use std::future::Future;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::list::PaginatedListOptions;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt, PutMode, UpdateVersion};

use super::address::{Address, Service, inside, join, unescape};
use super::answer::{Download, Page};
use super::fault::{Fault, Status, innermost};
use super::notice::Notice;
use crate::error::Result;
use crate::object::{Object, Version};
use crate::options::Settings;
use connector::Cloud;

/// What must be true of an object for a write to replace it.
#[derive(Clone)]
pub(super) enum Condition {
    None,
    Absent,
    Unchanged(Version),
}

pub(super) struct Bucket {
    /// The key that names are relative to.
    root: String,
    provider: Provider,
}

enum Provider {
    S3(Box<aws::S3>),
    Other(Arc<dyn Cloud>),
}

impl Bucket {
    pub fn connect(address: &Address, settings: &Settings, notice: Arc<Notice>) -> Result<Self> {
        let root = unescape(&address.path);
        Path::parse(&root).map_err(|cause| address.unusable(cause))?;
        let provider = match address.service {
            Service::S3 => Provider::S3(aws::S3::connect(address, settings, notice)?.into()),
            Service::Google => Provider::Other(google::connect(address, settings, notice)?),
            _ => Provider::Other(azure::connect(address, settings, notice)?),
        };
        Ok(Self { root, provider })
    }

    pub async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Download, Fault> {
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let (path, options) = (&self.path(name)?, &options);
        let got = self.call(|cloud| async move { cloud.get_opts(path, options.clone()).await });
        let got = got.await?;
        let ObjectMeta { size, e_tag: etag, version: generation, .. } = got.meta.clone();
        let body = got.into_stream().map_err(Fault::from).boxed();
        Ok(Download { size: Some(size), version: Version { etag, generation }, body })
    }

    pub async fn head(&self, name: &str) -> Result<Object, Fault> {
        let path = &self.path(name)?;
        match self.call(|cloud| async move { cloud.head(path).await }).await {
            Ok(meta) => Ok(object(name, &meta)),
            // The answer to HEAD has no body, so only a GET learns the reason.
            Err(Fault::Status(status)) if matches!(status.number, 400..=403) => {
                let Download { size, version, .. } = self.get(name, None).await?;
                Ok(Object::new(name, size.unwrap_or_default(), version.etag.as_deref()))
            }
            Err(fault) => Err(fault),
        }
    }

    pub async fn list(
        &self,
        folder: &str,
        is_recursive: bool,
        page: Option<&str>,
    ) -> Result<Page, Fault> {
        let folder = join(&self.root, folder);
        let prefix = (!folder.is_empty()).then(|| format!("{folder}/"));
        let options = PaginatedListOptions {
            delimiter: (!is_recursive).then(|| "/".into()),
            page_token: page.map(Into::into),
            ..PaginatedListOptions::default()
        };
        let (prefix, options) = (prefix.as_deref(), &options);
        let list = |cloud: Arc<dyn Cloud>| async move {
            cloud.list_paginated(prefix, options.clone()).await
        };
        let found = self.call(list).await?;
        let next = found.page_token.filter(|token| !token.is_empty());
        let mut page = Page { next, ..Page::default() };
        // The listing may hold an empty object that stands for the folder itself.
        let name = |path: &Path| {
            inside(&folder, path.as_ref()).and(inside(&self.root, path.as_ref())).map(str::to_owned)
        };
        for meta in &found.result.objects {
            page.listing.objects.extend(name(&meta.location).map(|name| object(&name, meta)));
        }
        page.listing.folders.extend(found.result.common_prefixes.iter().filter_map(name));
        Ok(page)
    }

    pub async fn put(&self, name: &str, bytes: &Bytes, when: &Condition) -> Result<Version, Fault> {
        let mode = match when.clone() {
            Condition::None => PutMode::Overwrite,
            Condition::Absent => PutMode::Create,
            Condition::Unchanged(Version { etag: None, .. }) => return Err(Fault::NoConditions),
            Condition::Unchanged(Version { etag, generation }) => {
                PutMode::Update(UpdateVersion { e_tag: etag, version: generation })
            }
        };
        let (path, mode) = (&self.path(name)?, &mode);
        let put = |cloud: Arc<dyn Cloud>| async move {
            cloud.put_opts(path, bytes.clone().into(), mode.clone().into()).await
        };
        let done = self.call(put).await?;
        Ok(Version { etag: done.e_tag, generation: done.version })
    }

    pub async fn delete(&self, name: &str) -> Result<(), Fault> {
        let path = &self.path(name)?;
        self.call(|cloud| async move { cloud.delete(path).await }).await
    }

    fn path(&self, name: &str) -> Result<Path, Fault> {
        match Path::parse(join(&self.root, name)) {
            // The bucket itself is no object, and a request for it would list or delete it.
            Ok(path) if path.is_root() => Err(Fault::missing()),
            path => path.map_err(|cause| Fault::Other(innermost(&cause))),
        }
    }

    /// Makes a call, and again at once if S3 wants another region or newer credentials.
    async fn call<T, F>(&self, call: impl Fn(Arc<dyn Cloud>) -> F) -> Result<T, Fault>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let s3 = match &self.provider {
            Provider::S3(s3) => s3,
            Provider::Other(cloud) => return Ok(call(cloud.clone()).await?),
        };
        let (mut has_moved, mut has_renewed) = (false, false);
        loop {
            let (start, (region, cloud)) = (Instant::now(), s3.client());
            let fault = match call(cloud).await {
                Ok(value) => return Ok(value),
                Err(error) => Fault::from(error),
            };
            match fault.status() {
                Some(Status { region: Some(right), .. }) if !has_moved && *right != region => {
                    s3.move_to(right)?;
                    has_moved = true;
                }
                Some(status) if status.is_refusal() && !has_renewed && s3.renew(start).await? => {
                    has_renewed = true;
                }
                _ => return Err(fault),
            }
        }
    }
}

fn object(name: &str, meta: &ObjectMeta) -> Object {
    let modified = Some(meta.last_modified.into());
    Object { modified, ..Object::new(name, meta.size, meta.e_tag.as_deref()) }
}

//! A dataset on a server.

use bytes::Bytes;
use pcr_format::{MANIFEST_NAME, Manifest};

use super::client::Client;
use super::transfer::FileRange;
use crate::cancel::Cancel;
use crate::cause::NOT_A_DATASET;
use crate::changes::ChangeCheck;
use crate::error::Result;
use crate::options::Settings;
use crate::request::Request;
use crate::store::{Stats, Store};

const READS_AHEAD: usize = 8;
const MAX_MANIFEST_BYTES: u64 = 1 << 30;

pub(crate) struct RemoteStore {
    manifest: Manifest,
    client: Client,
    changes: ChangeCheck,
}

impl RemoteStore {
    pub fn open(url: &str, settings: Settings, cancel: &Cancel) -> Result<Self> {
        let client = Client::open(url, settings)?;
        let Some(bytes) = get_manifest(&client, cancel)? else {
            let cause = format!(
                "{NOT_A_DATASET}, since it has no manifest.pcr (404); give the URL of the folder \
                 that holds that file"
            );
            return Err(client.address().error("", cause));
        };
        let manifest =
            Manifest::parse(&bytes).map_err(|error| error.within(client.address().shown()))?;
        Ok(Self { manifest, client, changes: ChangeCheck::new() })
    }
}

fn get_manifest(client: &Client, cancel: &Cancel) -> Result<Option<Bytes>> {
    let found =
        client.run(cancel, |t| async move { t.get(MANIFEST_NAME, MAX_MANIFEST_BYTES).await })?;
    Ok(found.map(|(bytes, _)| bytes))
}

impl Store for RemoteStore {
    fn location(&self) -> &str {
        self.client.address().shown()
    }

    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        let part = |request: &Request| {
            let record = request.record_in(&self.manifest)?;
            let (name, range) = (record.name().into(), request.range.clone());
            Ok(FileRange { name, file_len: Some(record.file_len()), range })
        };
        let parts = requests.iter().map(part).collect::<Result<_>>()?;
        let read = self.client.run(cancel, |t| async move { t.read(parts).await });
        let current = || Manifest::parse(&get_manifest(&self.client, cancel).ok()??).ok();
        out.extend(read.map_err(|error| self.changes.explain(error, self, current))?);
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        READS_AHEAD
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn stats(&self) -> Stats {
        self.client.stats()
    }
}

//! A dataset on a server.

use bytes::Bytes;
use pcr_format::{MANIFEST_NAME, Manifest};

use super::client::Client;
use super::transfer::FileRange;
use crate::cancel::Cancel;
use crate::cause::NOT_A_DATASET;
use crate::error::Result;
use crate::options::Settings;
use crate::request::Request;
use crate::store::{Stats, Store};

const READS_AHEAD: usize = 8;
const MAX_MANIFEST_BYTES: u64 = 1 << 30;

pub(crate) struct RemoteStore {
    manifest: Manifest,
    client: Client,
}

impl RemoteStore {
    pub fn open(url: &str, settings: Settings, cancel: &Cancel) -> Result<Self> {
        let client = Client::open(url, settings)?;
        let found = client
            .run(cancel, |t| async move { t.get(MANIFEST_NAME, MAX_MANIFEST_BYTES).await })?;
        let Some((bytes, _)) = found else {
            let cause = format!(
                "{NOT_A_DATASET}, since it has no manifest.pcr (404); give the URL of the folder \
                 that holds that file"
            );
            return Err(client.address().error("", cause));
        };
        let manifest =
            Manifest::parse(&bytes).map_err(|error| error.within(client.address().shown()))?;
        Ok(Self { manifest, client })
    }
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
        out.extend(self.client.run(cancel, |t| async move { t.read(parts).await })?);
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

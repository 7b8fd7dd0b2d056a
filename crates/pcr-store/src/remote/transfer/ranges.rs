//! Reading ranges. A request that fails goes on from the byte that it reached.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{MAX_IN_FLIGHT, Transfers};
use crate::error::Result;
use crate::remote::fault::Fault;
use crate::remote::http::watchdog::min_bytes;
use crate::remote::retry::Purpose;

/// One connection to an object store is slower than the link, so longer ranges are split.
const MAX_REQUEST_BYTES: usize = 8 << 20;

/// A range of one file.
pub struct FileRange {
    pub name: String,
    /// The length that a record must have. Other files have none.
    pub file_len: Option<u64>,
    pub range: Range<u64>,
}

impl Transfers {
    pub async fn read(&self, parts: Vec<FileRange>) -> Result<Vec<Bytes>> {
        let blank = |part: &FileRange| vec![0; (part.range.end - part.range.start) as usize];
        let mut buffers: Vec<_> = parts.iter().map(blank).collect();
        let mut requests = Vec::new();
        for (part, buffer) in parts.iter().zip(&mut buffers) {
            let starts = (part.range.start..).step_by(MAX_REQUEST_BYTES);
            for (start, chunk) in starts.zip(buffer.chunks_mut(MAX_REQUEST_BYTES)) {
                requests.push(self.fill(part, start, chunk));
            }
        }
        stream::iter(requests).buffer_unordered(MAX_IN_FLIGHT).try_collect::<()>().await?;
        Ok(buffers.into_iter().map(Bytes::from).collect())
    }

    async fn fill(&self, part: &FileRange, start: u64, buffer: &mut [u8]) -> Result<()> {
        let _permit = self.permits.acquire().await;
        let purpose = part.file_len.map_or(Purpose::Read, |_| Purpose::ReadRecord);
        let (mut filled, mut tries) = (0, self.policy.tries(&part.name, purpose));
        loop {
            let before = filled;
            let result = self.try_fill(part, start, buffer, &mut filled).await;
            let Some(fault) = result.err().filter(|_| filled < buffer.len()) else {
                tries.made_progress();
                return Ok(());
            };
            if (filled - before) as u64 >= fault.silence().map_or(1, min_bytes) {
                tries.made_progress();
            }
            tries.back_off(fault).await?;
        }
    }

    async fn try_fill(
        &self,
        part: &FileRange,
        start: u64,
        buffer: &mut [u8],
        filled: &mut usize,
    ) -> Result<(), Fault> {
        let history = &self.policy.history;
        history.requests.fetch_add(1, Relaxed);
        let range = start + *filled as u64..start + buffer.len() as u64;
        let wrong_length = part.file_len.map_or(Fault::TooShort(range.end - 1), |_| Fault::Changed);
        let is_wrong = |size| part.file_len.map_or(size < range.end, |len| size != len);
        let mut body = match self.backend.get(&part.name, Some(range.clone())).await {
            Err(Fault::Status(status)) if status.number == 416 => return Err(wrong_length),
            Ok(download) if download.size.is_some_and(is_wrong) => return Err(wrong_length),
            download => download?.body,
        };
        while let Some(bytes) = body.try_next().await? {
            let too_long = || Fault::Other("the server sent more than was asked for".into());
            let place = buffer.get_mut(*filled..*filled + bytes.len()).ok_or_else(too_long)?;
            place.copy_from_slice(&bytes);
            *filled += bytes.len();
            history.bytes.fetch_add(bytes.len() as u64, Relaxed);
        }
        if *filled < buffer.len() {
            Err(Fault::Disconnected("the answer ended early".into()))
        } else {
            Ok(())
        }
    }
}

//! A folder read with ordinary reads, whose failures are errors and not signals.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use pcr_format::{Dataset, Manifest};

use super::page_cache;
use super::record_file::{current_manifest, read_exact_at, record_error};
use crate::cancel::Cancel;
use crate::changes::ChangeCheck;
use crate::error::Result;
use crate::request::Request;
use crate::scratch::{ReadScratch, ReadSession, reuse};
use crate::store::{Stats, Store};

const NETWORK_READS_AHEAD: usize = 8;

/// On a local disk it reads only the pages that it is asked for, and many of them at once.
///
/// It holds no lock and no open file, so it keeps working in a forked process.
pub(super) struct FileStore {
    /// Only its folder and manifest are used, so it maps nothing.
    dataset: Dataset,
    location: String,
    is_remote: bool,
    changes: ChangeCheck,
    /// Cleared once the file system turns out not to tell what is in the page cache.
    can_tell_cached: AtomicBool,
    bytes_read: AtomicU64,
    requests: AtomicU64,
}

impl FileStore {
    pub fn open(folder: &Path, is_remote: bool) -> Result<Self> {
        let dataset = Dataset::open(folder)?;
        let (location, can_tell_cached) = (dataset.path().display().to_string(), true.into());
        let (bytes_read, requests) = Default::default();
        let changes = ChangeCheck::new();
        Ok(Self { dataset, location, is_remote, changes, can_tell_cached, bytes_read, requests })
    }

    /// Lends `work` the file of the record at `position`, whose length has been checked.
    fn with_file<T>(
        &self,
        position: usize,
        (session, path): (Option<&ReadSession>, &mut PathBuf),
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> Result<T> {
        let record = Request { record: position, range: 0..0 }.record_in(self.manifest())?;
        let blame = |cause| record_error(&self.dataset.path().join(record.name()), cause);
        if let Some(file) = session.and_then(|session| session.file(position)) {
            return Ok(work(file).map_err(blame)?);
        }
        path.clear();
        path.extend([self.dataset.path(), record.name().as_ref()]);
        let file = File::open(path).map_err(blame)?;
        let len = file.metadata().map_err(blame)?.len();
        record.check_len(len).map_err(|error| error.within(&self.location))?;
        if !self.is_remote {
            page_cache::turn_off_read_ahead(&file);
        }
        let kept = match session {
            Some(session) => session.keep(position, file),
            None => Err(file),
        };
        let file = kept.as_ref().map_or_else(|own| own, |kept| *kept);
        Ok(work(file).map_err(blame)?)
    }

    /// Fills `buffer` from the page cache if that holds it all, and returns whether it did.
    fn read_if_cached(&self, file: &File, buffer: &mut [u8], offset: u64) -> bool {
        if self.is_remote || !self.can_tell_cached.load(Relaxed) {
            return false;
        }
        let cannot_tell = |error: &io::Error| {
            use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
            matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported)
        };
        let read = page_cache::read_if_cached(file, buffer, offset);
        if read.as_ref().is_err_and(cannot_tell) {
            self.can_tell_cached.store(false, Relaxed);
        }
        read.unwrap_or(false)
    }

    /// Fills one buffer for each request.
    fn fill<B: AsMut<[u8]>>(
        &self,
        requests: &[Request],
        (session, path): (Option<&ReadSession>, &mut PathBuf),
        mut buffer_of: impl FnMut(usize) -> B,
        mut deliver: impl FnMut(B),
        cancel: &Cancel,
    ) -> Result<()> {
        // Where the system cannot tell what is cached, a session's steps all get advice beforehand.
        let is_advised = session.is_some() && !self.can_tell_cached.load(Relaxed);
        let (mut left, mut has_advised) = (requests, self.is_remote || is_advised);
        let explain =
            |error| self.changes.explain(error, self, || current_manifest(self.dataset.path()));
        for of_record in requests.chunk_by(|a, b| a.record == b.record) {
            self.with_file(of_record[0].record, (session, path), |file| {
                for request in of_record.iter().take_while(|_| cancel.check().is_ok()) {
                    let mut buffer = buffer_of(request.bytes() as usize);
                    if !self.read_if_cached(file, buffer.as_mut(), request.range.start) {
                        // The disk gets all that is left at once, and not one request at a time.
                        if !std::mem::replace(&mut has_advised, true) {
                            self.advise(left, session, |_, _| true);
                        }
                        read_exact_at(file, buffer.as_mut(), request.range.start)?;
                    }
                    deliver(buffer);
                    left = &left[1..];
                }
                Ok(())
            })
            .map_err(explain)?;
            cancel.check()?;
            self.bytes_read.fetch_add(of_record.iter().map(Request::bytes).sum(), Relaxed);
            if self.is_remote {
                self.requests.fetch_add(of_record.len() as u64, Relaxed);
            }
        }
        Ok(())
    }

    /// Starts to read `requests`, and notes a miss if `is_missing` holds for any of them.
    ///
    /// It passes over a record that cannot be opened, whose read will then give the error.
    fn advise(
        &self,
        requests: &[Request],
        session: Option<&ReadSession>,
        is_missing: impl Fn(&File, &Request) -> bool,
    ) {
        let (mut missed, mut path) = (false, PathBuf::new());
        for of_record in requests.chunk_by(|a, b| a.record == b.record) {
            let _ = self.with_file(of_record[0].record, (session, &mut path), |file| {
                for joined in of_record.chunk_by(|a, b| a.range.end == b.range.start) {
                    missed = missed || is_missing(file, &joined[0]);
                    let range = joined[0].range.start..joined[joined.len() - 1].range.end;
                    page_cache::start_reading(file, range);
                }
                Ok(())
            });
        }
        if let Some(session) = session.filter(|_| missed) {
            session.note_miss();
        }
    }

    /// Refuses a range outside the dataset before any memory is taken for it.
    fn check(&self, requests: &[Request]) -> Result<()> {
        requests.iter().try_for_each(|request| request.record_in(self.manifest()).map(drop))
    }
}

impl Store for FileStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn manifest(&self) -> &Manifest {
        self.dataset.manifest()
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        self.check(requests)?;
        // Each buffer has memory of its own, since the caller may keep one and drop the rest.
        let deliver = |buffer: Vec<u8>| out.push(buffer.into());
        self.fill(requests, (None, &mut PathBuf::new()), |len| vec![0; len], deliver, cancel)
    }

    fn read_with(
        &self,
        requests: &[Request],
        ReadScratch { buffer, path, session }: &mut ReadScratch,
        out: &mut Vec<Bytes>,
        cancel: &Cancel,
    ) -> Result<()> {
        self.check(requests)?;
        let mut memory = reuse(buffer, requests.iter().map(Request::bytes).sum::<u64>() as usize);
        let mut free = &mut memory[..];
        let buffer_of = |len| free.split_off_mut(..len).expect("there is room for every request");
        self.fill(requests, (session.as_deref(), path), buffer_of, drop, cancel)?;
        *buffer = memory.freeze();
        let mut rest = buffer.clone();
        out.extend(requests.iter().map(|request| rest.split_to(request.bytes() as usize)));
        Ok(())
    }

    fn will_read(&self, requests: &[Request], session: &ReadSession) {
        // A piece's first and last pages may have come with its neighbours, so this tries its middle.
        self.advise(requests, Some(session), |file, Request { range, .. }| {
            !self.read_if_cached(file, &mut [0], range.start.midpoint(range.end))
        });
    }

    fn reads_ahead(&self) -> usize {
        if self.is_remote { NETWORK_READS_AHEAD } else { 0 }
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    fn stats(&self) -> Stats {
        let (bytes_read, requests) = (self.bytes_read.load(Relaxed), self.requests.load(Relaxed));
        Stats { bytes_read, requests, ..Stats::default() }
    }
}

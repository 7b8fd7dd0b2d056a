//! Reading heads and pieces: from the cache if they are there, and otherwise in few requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use pcr_format::Record;

use crate::busy::Busy;
use crate::cache::{Cache, CacheBackend};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::parts::Parts;
use crate::piece::{LocatedPiece, Piece, extent};
use crate::request::Request;
use crate::store::{Stats, Store};

/// How much [`PieceReader::fill`] reads at a time.
const FILL_BYTES: u64 = 32 << 20;

/// A store, and perhaps a cache in front of it. It holds no lock, so it survives a fork.
#[doc(hidden)]
pub struct PieceReader {
    store: Arc<dyn Store>,
    cache: Option<Arc<dyn CacheBackend>>,
    bytes_from_cache: AtomicU64,
    /// Like the store's own totals, it is shared with the readers that are made from this one.
    busy: Arc<Busy>,
}

impl PieceReader {
    /// Reads straight from `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, cache: None, bytes_from_cache: AtomicU64::new(0), busy: Busy::new().into() }
    }

    /// A reader of the same store through `cache`.
    pub fn with_cache(&self, cache: &Cache) -> Result<Self> {
        let cache = Some(cache.open(self.store.manifest())?);
        Ok(Self { cache, busy: self.busy.clone(), ..Self::new(self.store.clone()) })
    }

    /// A reader with the same cache, whose store is wrapped in another, such as a rate limit.
    #[must_use]
    pub fn wrap_store(&self, wrap: impl FnOnce(Arc<dyn Store>) -> Arc<dyn Store>) -> Self {
        Self {
            cache: self.cache.clone(),
            busy: self.busy.clone(),
            ..Self::new(wrap(self.store.clone()))
        }
    }

    /// The store behind the cache.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// Whether there is a cache.
    pub fn is_cached(&self) -> bool {
        self.cache.is_some()
    }

    /// The store's totals, and this reader's.
    pub fn stats(&self) -> Stats {
        let (bytes_from_cache, busy) = (self.bytes_from_cache.load(Relaxed), self.busy.total());
        Stats { bytes_from_cache, busy, ..self.store.stats() }
    }

    /// The header, index and keys of each of these records, with the header checked.
    pub fn heads(&self, positions: &[usize], cancel: &Cancel) -> Result<Vec<Bytes>> {
        let (mut heads, mut requests, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for &position in positions {
            let record = self.record(position)?;
            let cached = self.cache.as_ref().and_then(|cache| cache.head(position, record));
            match &cached {
                Some(head) => _ = self.bytes_from_cache.fetch_add(head.len() as u64, Relaxed),
                None => {
                    requests.push(Request { record: position, range: 0..record.head_end() });
                    missing.push((heads.len(), position, record));
                }
            }
            heads.push(cached.unwrap_or_default());
        }
        for ((place, position, record), head) in
            missing.into_iter().zip(self.read(&requests, cancel)?)
        {
            record.check_header(&head).map_err(|error| error.within(self.store.location()))?;
            if let Some(cache) = self.cache.as_ref().filter(|_| record.verify_head(&head).is_ok()) {
                cache.keep_head(position, record, &head, cancel)?;
            }
            heads[place] = head;
        }
        Ok(heads)
    }

    /// One buffer for each piece, in their order. The caller checks them.
    ///
    /// Pieces that touch are read together, and no byte between pieces is read.
    pub fn pieces(&self, pieces: &[Piece<'_>], cancel: &Cancel) -> Result<Vec<Bytes>> {
        self.pieces_keeping(pieces, |_| true, cancel)
    }

    /// As [`pieces`](Self::pieces), but caches only those whose place in the list passes `keep`.
    pub fn pieces_keeping(
        &self,
        pieces: &[Piece<'_>],
        keep: impl Fn(usize) -> bool,
        cancel: &Cancel,
    ) -> Result<Vec<Bytes>> {
        Ok(self.pieces_kept(pieces, &keep, cancel)?.0)
    }

    /// What the cache holds of each piece, which is all of it or nothing. It reads no storage.
    pub fn cached(&self, pieces: &[Piece<'_>]) -> Result<Vec<Bytes>> {
        let (mut wanted, mut out) = (self.locate(pieces)?, vec![Bytes::new(); pieces.len()]);
        self.find(&mut wanted);
        wanted.into_iter().for_each(|wanted| out[wanted.place] = wanted.bytes.unwrap_or_default());
        Ok(out)
    }

    /// Brings these `parts` of the samples `ids`, which rise, into the cache, in large reads.
    ///
    /// It fetches only what is missing. It stops early, and returns false, once the cache is full.
    /// A record that fails is left out if `pass_over` accepts its error.
    pub fn fill<E: From<Error>>(
        &self,
        ids: impl IntoIterator<Item = u64>,
        parts: Parts<'_>,
        cancel: &Cancel,
        pass_over: impl Fn(E) -> Result<(), E>,
    ) -> Result<bool, E> {
        if !self.is_cached() {
            return Ok(false);
        }
        let (manifest, mut ids) = (self.store.manifest(), ids.into_iter().peekable());
        while let Some(&id) = ids.peek() {
            let record = manifest.locate(id).map_err(Error::from)?.0;
            let span = manifest.ids(record);
            let inside = std::iter::from_fn(|| ids.next_if(|id| span.contains(id)));
            let slots: Vec<_> = inside.map(|id| (id - span.start) as u32).collect();
            match self.fill_record(record, &slots, parts, cancel) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => pass_over(error.into())?,
            }
        }
        Ok(true)
    }

    fn fill_record(
        &self,
        record: usize,
        slots: &[u32],
        parts: Parts<'_>,
        cancel: &Cancel,
    ) -> Result<bool> {
        let (whole, head) = (self.record(record)?, &self.heads(&[record], cancel)?[0]);
        let at_once = (FILL_BYTES * u64::from(whole.samples()) / parts.bytes_in(whole)).max(1);
        for slots in slots.chunks(at_once as usize) {
            cancel.check()?;
            let mut pieces = Vec::new();
            for &slot in slots {
                let entry = whole.entry(slot, head, 0);
                let entry = entry.map_err(|error| error.within(self.store.location()))?;
                pieces.extend(parts.of(&entry).map(|section| Piece {
                    record,
                    head,
                    slot,
                    section,
                }));
            }
            if !self.pieces_kept(&pieces, &|_| true, cancel)?.1 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Also tells whether the cache now holds all that it should keep.
    fn pieces_kept(
        &self,
        pieces: &[Piece<'_>],
        keep: &dyn Fn(usize) -> bool,
        cancel: &Cancel,
    ) -> Result<(Vec<Bytes>, bool)> {
        let mut wanted = self.locate(pieces)?;
        self.find(&mut wanted);
        let mut out = vec![Bytes::new(); pieces.len()];
        wanted.retain_mut(|wanted| {
            let Some(bytes) = wanted.bytes.take() else { return true };
            self.bytes_from_cache.fetch_add(bytes.len() as u64, Relaxed);
            out[wanted.place] = bytes;
            false
        });

        let request = |span: &[LocatedPiece<'_>]| Request {
            record: span[0].piece.record,
            range: extent(span),
        };
        let requests: Vec<_> = wanted.chunk_by(LocatedPiece::touches).map(request).collect();
        for (span, bytes) in
            wanted.chunk_by_mut(LocatedPiece::touches).zip(self.read(&requests, cancel)?)
        {
            let offset = span[0].range.start;
            for wanted in span {
                out[wanted.place] = wanted.cut(&bytes, offset);
                wanted.bytes = Some(out[wanted.place].clone());
            }
        }
        let Some(cache) = &self.cache else { return Ok((out, false)) };
        wanted.retain(|wanted| {
            wanted.is_cacheable() && keep(wanted.place) && wanted.accepts(&out[wanted.place])
        });
        Ok((out, cache.keep(&wanted, cancel)?))
    }

    fn find(&self, wanted: &mut [LocatedPiece<'_>]) {
        let Some(cache) = &self.cache else { return };
        wanted.split_mut(|wanted| !wanted.is_cacheable()).for_each(|some| cache.find(some));
    }

    /// Sorted as they lie in storage.
    fn locate<'a>(&'a self, pieces: &[Piece<'a>]) -> Result<Vec<LocatedPiece<'a>>> {
        let mut wanted = Vec::with_capacity(pieces.len());
        for (place, &piece) in pieces.iter().enumerate() {
            let record = self.record(piece.record)?;
            let entry = record.entry(piece.slot, piece.head, 0);
            let entry = entry.map_err(|error| error.within(self.store.location()))?;
            let range = entry.range(piece.section);
            if piece.needs_a_read(&range) {
                wanted.push(LocatedPiece { piece, record, range, bytes: None, entry, place });
            }
        }
        wanted.sort_unstable_by_key(|wanted| (wanted.piece.record, wanted.range.start));
        Ok(wanted)
    }

    fn record(&self, record: usize) -> Result<&Record> {
        Request { record, range: 0..0 }.record_in(self.store.manifest())
    }

    fn read(&self, requests: &[Request], cancel: &Cancel) -> Result<Vec<Bytes>> {
        let mut out = Vec::with_capacity(requests.len());
        if !requests.is_empty() {
            self.busy.during(|| self.store.read(requests, &mut out, cancel))?;
        }
        Ok(out)
    }
}

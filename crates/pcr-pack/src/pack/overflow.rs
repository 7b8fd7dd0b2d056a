//! The part of a spool that has moved from the local disk to the output's object store.
//!
//! It moves in segments, each sorted in the order of the shuffle. Packing then reads every segment from
//! its start to its end, in large ranges, as the merge of an external sort does.

use std::ops::Range;
use std::sync::Arc;

use pcr_store::Bytes;

use crate::error::Result;
use crate::output::destination::ScratchObjects;

/// How much of a spool may lie on the local disk when the output is elsewhere.
const MAX_LOCAL_BYTES: u64 = 1 << 30;
/// A segment is uploaded as this many objects, so that only one of them is in memory.
const OBJECTS_PER_SEGMENT: u64 = 16;
/// What is read of a segment at a time. All segments together hold about 512 MiB, within these bounds.
const READ_BYTES: Range<u64> = 256 << 10..16 << 20;
const ALL_READ_BYTES: u64 = 512 << 20;

pub(super) struct Overflow {
    store: Arc<dyn ScratchObjects>,
    pub max_local_bytes: u64,
    /// Each object's range of the spool, and its segment. No sample lies across two objects.
    objects: Vec<(Range<u64>, usize)>,
    /// For each segment, the bytes that were last read and where they start.
    buffers: Vec<(u64, Bytes)>,
}

impl Overflow {
    pub fn new(store: Arc<dyn ScratchObjects>) -> Self {
        Self { store, max_local_bytes: MAX_LOCAL_BYTES, objects: Vec::new(), buffers: Vec::new() }
    }

    /// How many of the spool's first bytes are here.
    pub fn len(&self) -> u64 {
        self.objects.last().map_or(0, |(range, _)| range.end)
    }

    /// Adds these samples' bytes, one after another.
    pub fn add_segment(&mut self, samples: impl Iterator<Item = Result<Vec<u8>>>) -> Result<()> {
        let (mut samples, mut object) = (samples.peekable(), Vec::new());
        while let Some(sample) = samples.next() {
            object.extend(sample?);
            let (start, len) = (self.len(), object.len() as u64);
            if len >= self.max_local_bytes / OBJECTS_PER_SEGMENT || samples.peek().is_none() {
                self.store.put(self.objects.len(), std::mem::take(&mut object).into())?;
                self.objects.push((start..start + len, self.buffers.len()));
            }
        }
        self.buffers.push((0, Bytes::new()));
        Ok(())
    }

    /// One sample's bytes.
    pub fn read(&mut self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let number = self.objects.partition_point(|(range, _)| range.end <= offset);
        let (object, segment) = &self.objects[number];
        let ahead =
            (ALL_READ_BYTES / self.buffers.len() as u64).clamp(READ_BYTES.start, READ_BYTES.end);
        let (start, bytes) = &mut self.buffers[*segment];
        if offset < *start || offset + len > *start + bytes.len() as u64 {
            let end = object.end.min(offset + len.max(ahead));
            *bytes = self.store.get(number, offset - object.start..end - object.start)?;
            *start = offset;
        }
        Ok(bytes[(offset - *start) as usize..][..len as usize].into())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::pack::pin::Pin;
    use crate::pack::spool::Spool;
    use crate::sample::item::{Data, Input, Label};
    use crate::sample::key::key_hash;

    /// The objects, and the number of reads.
    #[derive(Default)]
    struct Memory(Mutex<Vec<Bytes>>, AtomicUsize);

    impl ScratchObjects for Memory {
        fn put(&self, number: usize, bytes: Bytes) -> Result<()> {
            self.0.lock().unwrap().insert(number, bytes);
            Ok(())
        }

        fn get(&self, number: usize, range: Range<u64>) -> Result<Bytes> {
            self.1.fetch_add(1, Relaxed);
            Ok(self.0.lock().unwrap()[number].slice(range.start as usize..range.end as usize))
        }
    }

    fn shuffled(overflow: Option<Overflow>) -> Vec<(blake3::Hash, u64, bool)> {
        let mut spool = Spool::new(&std::env::temp_dir(), overflow).unwrap();
        for n in 0..1000 {
            let key = (n % 900).to_string();
            let input = Input::new(&key, Label::None, Data::Bytes(vec![n as u8; n % 97]));
            spool.push(&input, &Pin::Nothing, key_hash(0, &key), n as u64).unwrap();
        }
        let mut spool = spool.into_shuffled().unwrap();
        let read = |position| {
            let spooled = spool.get(position).unwrap();
            let sample = spooled.decode().unwrap();
            (sample.fingerprint, sample.source_position, spooled.is_repeat)
        };
        (0..1000).map(read).collect()
    }

    #[test]
    fn a_spool_that_overflows_gives_the_same_shuffle_and_reads_each_object_once() {
        let memory = Arc::new(Memory::default());
        let overflow = Overflow { max_local_bytes: 10_000, ..Overflow::new(memory.clone()) };
        assert_eq!(shuffled(Some(overflow)), shuffled(None));
        let objects = memory.0.lock().unwrap();
        assert!(objects.iter().map(Bytes::len).sum::<usize>() > 80_000);
        assert_eq!(memory.1.load(Relaxed), objects.len());
    }
}

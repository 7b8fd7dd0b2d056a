//! A batch's buffers while several threads fill them, each at a different sample.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::buffer::Buffer;
use super::info::SampleInfo;
use crate::sync::lock;
use crate::transform::Crop;

pub(crate) struct BatchWriter {
    views: Vec<Rows>,
    /// Owns the memory that `views` points into, until every slot has been finished.
    buffers: Mutex<Vec<Buffer>>,
    /// Each is set by one decoding thread and then taken by the caller's, so no lock is contended.
    infos: Vec<Mutex<SampleInfo>>,
    /// View by view, each sample's crop.
    crops: Vec<Vec<Mutex<Option<Crop>>>>,
    samples: usize,
    bucket: usize,
    claimed: AtomicUsize,
    finished: AtomicUsize,
}

struct Rows {
    start: *mut u8,
    bytes_per_sample: usize,
}

// SAFETY: the pointer is only used through a `Slot`, and no two slots share a byte.
unsafe impl Send for Rows {}
// SAFETY: as for `Send`.
unsafe impl Sync for Rows {}

/// The sole right to write one sample.
pub(crate) struct Slot<'a> {
    writer: &'a BatchWriter,
    index: usize,
}

impl BatchWriter {
    /// Takes each view's buffer, with the number of bytes that one sample has in it.
    ///
    /// A batch of JPEG files has no buffers, but still a crop for each of its `transforms`.
    pub fn new(
        (samples, bucket): (usize, usize),
        transforms: usize,
        views: Vec<(Buffer, usize)>,
    ) -> Self {
        let split = |(mut buffer, bytes_per_sample): (Buffer, usize)| {
            let bytes = buffer.bytes_mut();
            assert!(samples.checked_mul(bytes_per_sample).is_some_and(|len| len <= bytes.len()));
            (Rows { start: bytes.as_mut_ptr(), bytes_per_sample }, buffer)
        };
        let (views, buffers) = views.into_iter().map(split).unzip();
        let buffers = Mutex::new(buffers);
        let (infos, crops) = (blanks(samples), (0..transforms).map(|_| blanks(samples)).collect());
        Self {
            views,
            buffers,
            infos,
            crops,
            samples,
            bucket,
            claimed: 0.into(),
            finished: 0.into(),
        }
    }

    /// Which of a transform's shapes the batch has.
    pub fn bucket(&self) -> usize {
        self.bucket
    }

    /// The next sample that nobody has claimed.
    pub fn claim(&self) -> Option<Slot<'_>> {
        let index = self.claimed.fetch_add(1, Ordering::Relaxed);
        (index < self.samples).then_some(Slot { writer: self, index })
    }

    /// Each sample's facts and each view's crops, once every sample has been loaded.
    pub fn take_facts(&self) -> (Vec<SampleInfo>, Vec<Vec<Crop>>) {
        let crop = |crop| lock::<Option<Crop>>(crop).take().expect("every sample has been loaded");
        let infos = self.infos.iter().map(|info| std::mem::take(&mut *lock(info))).collect();
        (infos, self.crops.iter().map(|view| view.iter().map(crop).collect()).collect())
    }
}

impl Slot<'_> {
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn bucket(&self) -> usize {
        self.writer.bucket
    }

    pub fn set_info(&mut self, info: SampleInfo) {
        *lock(&self.writer.infos[self.index]) = info;
    }

    pub fn set_crop(&mut self, view: usize, crop: Crop) {
        *lock(&self.writer.crops[view][self.index]) = Some(crop);
    }

    pub fn view(&mut self, view: usize) -> &mut [u8] {
        let Rows { start, bytes_per_sample } = self.writer.views[view];
        // SAFETY: `BatchWriter::new` checked the bounds. `claim` gives out each index once, and this
        // slot is borrowed mutably, so nothing else refers to these bytes. They are in a mapping,
        // which does not move, and which the writer keeps until this slot is finished.
        unsafe {
            std::slice::from_raw_parts_mut(
                start.add(self.index * bytes_per_sample),
                bytes_per_sample,
            )
        }
    }

    /// Gives up the slot. Whoever finishes the last one gets the buffers.
    pub fn finish(self) -> Option<Vec<Buffer>> {
        let finished = self.writer.finished.fetch_add(1, Ordering::AcqRel) + 1;
        (finished == self.writer.samples).then(|| std::mem::take(&mut *lock(&self.writer.buffers)))
    }
}

fn blanks<T: Default>(len: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(len).collect()
}

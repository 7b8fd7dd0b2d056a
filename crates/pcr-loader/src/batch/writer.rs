//! A batch's buffers while several threads fill them, each at a different sample.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::buffer::Buffer;
use super::info::{SampleInfo, ViewInfo};
use crate::sync::lock;

pub(crate) struct BatchWriter {
    /// Each view's images, and then view by view its masks.
    rows: Vec<Rows>,
    first_mask: usize,
    /// Owns the memory that `rows` points into, until every slot has been finished.
    buffers: Mutex<Vec<Buffer>>,
    /// Each is set by one decoding thread and then taken by the caller's, so no lock is contended.
    infos: Vec<Mutex<SampleInfo>>,
    /// View by view, where each sample's lies.
    views: Vec<Vec<Mutex<Option<ViewInfo>>>>,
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
    /// Takes buffers, each with the number of bytes that one sample has in it: one for each view's
    /// images, and from `first_mask` on, view by view, one for each field of masks.
    ///
    /// A batch of JPEG files has no buffers for images, but still has `views`.
    pub fn new(
        (samples, bucket): (usize, usize),
        views: usize,
        buffers: Vec<(Buffer, usize)>,
        first_mask: usize,
    ) -> Self {
        let split = |(mut buffer, bytes_per_sample): (Buffer, usize)| {
            let bytes = buffer.bytes_mut();
            assert!(samples.checked_mul(bytes_per_sample).is_some_and(|len| len <= bytes.len()));
            (Rows { start: bytes.as_mut_ptr(), bytes_per_sample }, buffer)
        };
        let (rows, buffers) = buffers.into_iter().map(split).unzip();
        let buffers = Mutex::new(buffers);
        let (infos, views) = (blanks(samples), (0..views).map(|_| blanks(samples)).collect());
        let (claimed, finished) = Default::default();
        Self { rows, first_mask, buffers, infos, views, samples, bucket, claimed, finished }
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

    /// The facts of each sample, and of each view of it, once every sample has been loaded.
    pub fn take_facts(&self) -> (Vec<SampleInfo>, Vec<Vec<ViewInfo>>) {
        let take = |view| lock::<Option<ViewInfo>>(view).expect("every sample has been loaded");
        let infos = self.infos.iter().map(|info| std::mem::take(&mut *lock(info))).collect();
        (infos, self.views.iter().map(|view| view.iter().map(take).collect()).collect())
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

    pub fn set_view(&mut self, view: usize, info: ViewInfo) {
        *lock(&self.writer.views[view][self.index]) = Some(info);
    }

    pub fn image(&mut self, view: usize) -> &mut [u8] {
        self.bytes(view)
    }

    /// The mask of the field at `number` among those that have that role.
    pub fn mask(&mut self, view: usize, number: usize) -> &mut [i64] {
        let BatchWriter { rows, first_mask, views, .. } = self.writer;
        let per_view = (rows.len() - first_mask) / views.len();
        bytemuck::cast_slice_mut(self.bytes(first_mask + view * per_view + number))
    }

    fn bytes(&mut self, buffer: usize) -> &mut [u8] {
        let Rows { start, bytes_per_sample } = self.writer.rows[buffer];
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

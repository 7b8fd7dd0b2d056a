//! A batch's buffers while several threads fill them, each at a different sample.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::buffer::Buffer;

pub(crate) struct Canvas {
    views: Vec<Rows>,
    /// Owns the memory that `views` points into, until every slot has been finished.
    buffers: Mutex<Vec<Buffer>>,
    samples: usize,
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
    canvas: &'a Canvas,
    index: usize,
}

impl Canvas {
    /// Takes each view's buffer, with the number of bytes that one sample has in it.
    pub fn new(samples: usize, views: Vec<(Buffer, usize)>) -> Self {
        let split = |(mut buffer, bytes_per_sample): (Buffer, usize)| {
            let bytes = buffer.bytes_mut();
            assert!(samples.checked_mul(bytes_per_sample).is_some_and(|len| len <= bytes.len()));
            (Rows { start: bytes.as_mut_ptr(), bytes_per_sample }, buffer)
        };
        let (views, buffers) = views.into_iter().map(split).unzip();
        let buffers = Mutex::new(buffers);
        Self { views, buffers, samples, claimed: 0.into(), finished: 0.into() }
    }

    /// The next sample that nobody has claimed.
    pub fn claim(&self) -> Option<Slot<'_>> {
        let index = self.claimed.fetch_add(1, Ordering::Relaxed);
        (index < self.samples).then_some(Slot { canvas: self, index })
    }
}

impl Slot<'_> {
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn view(&mut self, view: usize) -> &mut [u8] {
        let Rows { start, bytes_per_sample } = self.canvas.views[view];
        // SAFETY: `Canvas::new` checked the bounds. `claim` gives out each index once, and this
        // slot is borrowed mutably, so nothing else refers to these bytes. They are in a mapping,
        // which does not move, and which the canvas keeps until this slot is finished.
        unsafe {
            std::slice::from_raw_parts_mut(
                start.add(self.index * bytes_per_sample),
                bytes_per_sample,
            )
        }
    }

    /// Gives up the slot. Whoever finishes the last one gets the buffers.
    pub fn finish(self) -> Option<Vec<Buffer>> {
        let finished = self.canvas.finished.fetch_add(1, Ordering::AcqRel) + 1;
        (finished == self.canvas.samples)
            .then(|| std::mem::take(&mut *crate::lock(&self.canvas.buffers)))
    }
}

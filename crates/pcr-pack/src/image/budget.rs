//! Bounds the memory that large images take together.

use std::sync::{Condvar, Mutex, PoisonError};

/// Bounds the pixels that are being worked on at once. An image past the bound goes alone.
pub(crate) struct PixelBudget {
    total: u64,
    used: Mutex<u64>,
    freed: Condvar,
}

pub(crate) struct Loan<'a>(&'a PixelBudget, u64);

impl PixelBudget {
    pub fn new(total: u64) -> Self {
        Self { total, used: Mutex::new(0), freed: Condvar::new() }
    }

    pub fn borrow(&self, pixels: u64) -> Loan<'_> {
        let pixels = pixels.min(self.total);
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let used = self.freed.wait_while(used, |used| *used + pixels > self.total);
        *used.unwrap_or_else(PoisonError::into_inner) += pixels;
        Loan(self, pixels)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.0.used.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.freed.notify_all();
    }
}

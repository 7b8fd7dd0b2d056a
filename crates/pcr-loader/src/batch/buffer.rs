//! Batch memory that is used again once its batch is dropped, and so takes no new page faults.

use std::sync::{Arc, Weak};

use crossbeam::channel::{Receiver, Sender, bounded};
use memmap2::MmapMut;

use crate::error::{Error, Result};
use crate::fork::Process;

/// Spare buffers of one size.
pub(crate) struct Pool {
    buffer_len: usize,
    returns: Sender<MmapMut>,
    spares: Receiver<MmapMut>,
}

/// Page-aligned memory that goes back to its pool, if that still exists and has room.
pub(crate) struct Buffer {
    memory: Option<MmapMut>,
    pool: Weak<Pool>,
    process: Process,
}

impl Pool {
    pub fn new(buffer_len: usize, max_spares: usize) -> Arc<Self> {
        let (returns, spares) = bounded(max_spares);
        Arc::new(Self { buffer_len, returns, spares })
    }

    pub fn take(self: &Arc<Self>) -> Result<Buffer> {
        let memory = self.spares.try_recv().or_else(|_| self.allocate())?;
        Ok(Buffer { memory: Some(memory), pool: Arc::downgrade(self), process: Process::current() })
    }

    fn allocate(&self) -> Result<MmapMut> {
        let memory = MmapMut::map_anon(self.buffer_len)
            .map_err(|cause| Error::Memory { bytes: self.buffer_len, cause })?;
        // Huge pages make first use cheaper. Without them the buffer works all the same.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(memory)
    }
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        self.memory.as_deref().unwrap_or_default()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.process.has_forked()
            && let (Some(pool), Some(memory)) = (self.pool.upgrade(), self.memory.take())
        {
            let _ = pool.returns.try_send(memory);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_used_again_only_after_its_drop() {
        let pool = Pool::new(100, 2);
        let mut held = pool.take().unwrap();
        held.bytes_mut()[0] = 7;
        let other = pool.take().unwrap();
        assert_eq!(other.bytes()[0], 0);
        drop(held);
        assert_eq!(pool.take().unwrap().bytes()[0], 7);
    }
}

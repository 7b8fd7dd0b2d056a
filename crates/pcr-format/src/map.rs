//! The crate's one use of `unsafe`.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: records are immutable. A writer gives a record its name only once it is complete, and
    // afterwards only ever unlinks it, which leaves a mapping intact.
    unsafe { Mmap::map(file) }
}

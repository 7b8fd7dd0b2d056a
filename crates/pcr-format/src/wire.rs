//! Little-endian integers and length-prefixed text.

use byteorder::{ByteOrder, LE};

use crate::{Error, Result};

/// Reads from a slice, and blames `file` when that runs out.
pub(crate) struct Reader<'a> {
    pub file: &'a str,
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::damaged(self.file, cause)
    }

    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(len).ok().and_then(|len| self.rest.split_at_checked(len));
        let (taken, rest) =
            split.ok_or_else(|| self.damaged("it ends in the middle of a value"))?;
        self.rest = rest;
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N as u64)?);
        Ok(array)
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.take(2).map(LE::read_u16)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.take(4).map(LE::read_u32)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.take(8).map(LE::read_u64)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let len = self.u32()?;
        str::from_utf8(self.take(len.into())?).map_err(|_| self.damaged("a name is not UTF-8"))
    }
}

pub(crate) fn put_text(out: &mut Vec<u8>, text: &str) {
    out.extend((text.len() as u32).to_le_bytes());
    out.extend(text.as_bytes());
}

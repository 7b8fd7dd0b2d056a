//! A cursor over markers.

use super::marker::{EOI, RST0, RST7, SOI, TEM};
use crate::{Error, Result};

pub(crate) struct Segments<'a> {
    rest: &'a [u8],
}

impl<'a> Segments<'a> {
    /// Starts at the beginning of a file.
    pub fn after_soi(bytes: &'a [u8]) -> Result<Self> {
        bytes.strip_prefix(&[0xFF, SOI]).map(Self::new).ok_or(Error::NotJpeg)
    }

    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next marker's code and body. Stray bytes before it are passed over.
    pub fn next(&mut self) -> Result<Option<(u8, &'a [u8])>> {
        loop {
            let Some((_, code)) = self.advance() else { return Ok(None) };
            match code {
                0 | TEM | RST0..=RST7 => continue,
                SOI | EOI => return Ok(Some((code, &[]))),
                _ => {}
            }
            let (length, rest) = self.rest.split_first_chunk().ok_or(Error::Truncated)?;
            let length = usize::from(u16::from_be_bytes(*length)).saturating_sub(2);
            let (body, rest) = rest.split_at_checked(length).ok_or(Error::Truncated)?;
            self.rest = rest;
            return Ok(Some((code, body)));
        }
    }

    /// Moves past the next 0xFF, its fill bytes and its code. Gives the count of bytes before it.
    #[inline]
    pub fn advance(&mut self) -> Option<(usize, u8)> {
        let rest = std::mem::take(&mut self.rest);
        let plain = memchr::memchr(0xFF, rest)?;
        let code_at = plain + rest[plain..].iter().position(|&byte| byte != 0xFF)?;
        self.rest = &rest[code_at + 1..];
        Some((plain, rest[code_at]))
    }
}

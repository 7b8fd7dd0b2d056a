//! A cursor over markers, and over the entropy-coded data between them.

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

    /// Appends a scan's data to `data` without its byte stuffing, and the offset at which each
    /// restart interval ends to `ends`. Markers past `intervals` intervals are ignored.
    pub fn unstuff(
        &mut self,
        intervals: usize,
        data: &mut Vec<u8>,
        ends: &mut Vec<u32>,
    ) -> Result<()> {
        let mut found = 1;
        loop {
            let before = self.rest;
            let Some((plain, code)) = self.advance() else {
                data.extend_from_slice(before);
                break;
            };
            data.extend_from_slice(&before[..plain + usize::from(code == 0)]);
            match code {
                0 => {}
                RST0..=RST7 if found < intervals => {
                    if usize::from(code - RST0) != (found - 1) % 8 {
                        return Err(Error::Corrupt("restart markers are out of order"));
                    }
                    found += 1;
                    ends.push(data.len() as u32);
                }
                _ => {
                    self.rest = &before[plain..];
                    break;
                }
            }
        }
        ends.push(data.len() as u32);
        match (found == intervals, self.rest.is_empty()) {
            (true, _) => Ok(()),
            (false, true) => Err(Error::Truncated),
            (false, false) => Err(Error::Corrupt("a scan lacks restart markers")),
        }
    }

    /// Moves past the next 0xFF, its fill bytes and its code. Gives the count of bytes before it.
    #[inline]
    fn advance(&mut self) -> Option<(usize, u8)> {
        let rest = std::mem::take(&mut self.rest);
        let plain = memchr::memchr(0xFF, rest)?;
        let code_at = plain + rest[plain..].iter().position(|&byte| byte != 0xFF)?;
        self.rest = &rest[code_at + 1..];
        Some((plain, rest[code_at]))
    }
}

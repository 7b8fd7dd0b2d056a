//! Segmentation masks: PNG files whose palette indices or gray values are class numbers.

mod header;
#[cfg(test)]
mod tests;
mod unfilter;

use std::io::Cursor;

use fdeflate::Decompressor;
use png::Limits;

use crate::error::{self, MAX_DECODED_BYTES};
use crate::guard::guarded;
use crate::png::with_iend;
pub use header::{Error, check, size};
use header::{MaskHeader, pixel_chunks};

/// Decodes masks. It owns scratch memory, so keep one for each thread.
#[derive(Debug, Default)]
pub struct MaskDecoder {
    /// Each row as the file has it, after the byte that names its filter.
    filtered: Vec<u8>,
    /// A row of zeros for the filters to start from, and then the rows.
    rows: Vec<u8>,
    narrow: Vec<u8>,
    wide: Vec<u16>,
}

/// A decoded mask.
#[derive(Clone, Copy, Debug)]
pub struct Mask<'a> {
    /// Pixels across.
    pub width: u32,
    /// Pixels down, in the file.
    pub height: u32,
    /// The rows that were asked for, without padding.
    pub values: Values<'a>,
}

/// The values of `numpy.array(PIL.Image.open(file))`. As there, gray of 1 bit is 0 or 1, and gray
/// of 2 or 4 bits is stretched to 255.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values<'a> {
    /// From a file of 1 to 8 bits.
    U8(&'a [u8]),
    /// From a file of 16 bits.
    U16(&'a [u16]),
}

impl MaskDecoder {
    /// Decodes the first `rows` rows of `png`, or all of them if it has fewer.
    pub fn decode(&mut self, png: &[u8], rows: u32) -> Result<Mask<'_>, Error> {
        let header = MaskHeader::read(png)?;
        let (row_len, rows) = (header.row_len(), rows.min(header.height) as usize);
        let packed = match header.is_interlaced {
            true => self.read_interlaced(png, header)?..rows * row_len,
            false => self.read_rows(png, header, rows)?..(rows + 1) * row_len,
        };
        let packed = &self.rows[packed];
        let values = match header.bits {
            8 => Values::U8(packed),
            16 => {
                self.wide.clear();
                self.wide.extend(packed.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)));
                Values::U16(&self.wide)
            }
            1 => Values::U8(unpack::<8>(packed, header, &mut self.narrow)),
            2 => Values::U8(unpack::<4>(packed, header, &mut self.narrow)),
            _ => Values::U8(unpack::<2>(packed, header, &mut self.narrow)),
        };
        Ok(Mask { width: header.width, height: header.height, values })
    }

    /// Returns where the first row starts in `self.rows`.
    fn read_rows(&mut self, png: &[u8], header: MaskHeader, rows: usize) -> error::Result<usize> {
        let row_len = header.row_len();
        let filtered = at_least(&mut self.filtered, rows * (row_len + 1));
        inflate(png, filtered)?;
        let out = at_least(&mut self.rows, (rows + 1) * row_len);
        let (mut above, mut rest) = out.split_at_mut(row_len);
        above.fill(0);
        for line in filtered.chunks_exact(row_len + 1) {
            let (row, below) = rest.split_at_mut(row_len);
            match header.bits {
                16 => unfilter::row::<2>(line[0], &line[1..], above, row)?,
                _ => unfilter::row::<1>(line[0], &line[1..], above, row)?,
            }
            (above, rest) = (row, below);
        }
        Ok(row_len)
    }

    /// As [`read_rows`](Self::read_rows). Interlaced masks are rare, so the library reads them.
    fn read_interlaced(&mut self, png: &[u8], header: MaskHeader) -> error::Result<usize> {
        let out = at_least(&mut self.rows, header.height as usize * header.row_len());
        out.fill(0);
        let limits = Limits { bytes: MAX_DECODED_BYTES };
        let decoder = png::Decoder::new_with_limits(Cursor::new(with_iend(png)), limits);
        guarded(|| decoder.read_info()?.next_frame(out))??;
        Ok(0)
    }
}

/// The first `len` bytes of `buffer`, which only ever grows.
fn at_least(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(len), 0);
    &mut buffer[..len]
}

/// Fills `out` from the file's compressed pixels, and stops there.
fn inflate(png: &[u8], out: &mut [u8]) -> error::Result<()> {
    let (mut decompressor, mut filled) = (Decompressor::new(), 0);
    decompressor.ignore_adler32();
    // The decompressor keeps the last bits of each chunk until more come, or an empty one ends them.
    for chunk in pixel_chunks(png).map(Some).chain([None]) {
        if filled == out.len() {
            break;
        }
        let read = decompressor.read(chunk.unwrap_or_default(), out, filled, chunk.is_none());
        filled += match read {
            Ok((_, written)) => written,
            Err(fdeflate::DecompressionError::InsufficientInput) => 0,
            Err(cause) => return Err(error::Error::damaged(format!("{cause:?} in its pixels"))),
        };
    }
    if filled == out.len() { Ok(()) } else { Err(error::Error::Truncated) }
}

/// A byte for each value, where a byte of `packed` holds `N`, and each row starts at a byte.
fn unpack<'a, const N: usize>(packed: &[u8], header: MaskHeader, out: &'a mut Vec<u8>) -> &'a [u8] {
    let (bits, width, row_len) = (8 / N, header.width as usize, header.row_len());
    let max = (1u8 << bits) - 1;
    let scale = if header.is_palette || bits == 1 { 1 } else { 255 / max };
    let table: [[u8; N]; 256] = std::array::from_fn(|byte| {
        std::array::from_fn(|at| (byte as u8 >> (8 - bits * (at + 1)) & max) * scale)
    });
    let len = packed.len() / row_len * width;
    // A row's padding spills into the next row, which then overwrites it.
    let values = at_least(out, len + N);
    for (y, row) in packed.chunks_exact(row_len).enumerate() {
        for (values, &byte) in values[y * width..].as_chunks_mut().0.iter_mut().zip(row) {
            *values = table[usize::from(byte)];
        }
    }
    &values[..len]
}

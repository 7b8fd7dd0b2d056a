//! Strips and tiles in the CCITT fax codings, of which the `tiff` crate has only Group 4.

use hayro_ccitt::{DecodeSettings, Decoder, DecoderContext, EncodingMode};
use tiff::tags::CompressionMethod as Compression;

use super::super::error::{Error, MAX_SIDE, Result};
use super::page::Page;

/// The first `columns` × `rows` samples of a chunk whose coded rows have `width` pixels.
pub(super) fn decode(
    data: &[u8],
    page: &Page,
    width: usize,
    (columns, rows): (usize, usize),
) -> Result<Vec<u8>> {
    if (page.stored_bits, page.header.samples) != (1, 1) || width > MAX_SIDE as usize {
        return Err(Error::damaged("its tags do not fit its fax compression"));
    }
    let encoding = match page.compression {
        Compression::Fax4 => EncodingMode::Group4,
        // Each row says how it is coded, so the decoder has no use for `k`.
        Compression::Fax3 if page.is_fax_2d => EncodingMode::Group3_2D { k: 1 },
        _ => EncodingMode::Group3_1D,
    };
    let mut context = DecoderContext::new(DecodeSettings {
        columns: width as u32,
        rows: rows as u32,
        end_of_block: true,
        end_of_line: page.compression == Compression::Fax3,
        rows_are_byte_aligned: page.compression == Compression::Huffman,
        encoding,
        invert_black: false,
    });
    let mut sink = Rows { samples: Vec::new(), columns, complete: 0 };
    hayro_ccitt::decode(data, &mut sink, &mut context).map_err(Error::damaged)?;
    Ok(sink.samples)
}

struct Rows {
    samples: Vec<u8>,
    columns: usize,
    complete: usize,
}

impl Rows {
    /// A "white" run is one of zeros. The photometric tag says which colour that is.
    fn push(&mut self, white: bool, count: usize) {
        self.samples.resize(self.samples.len() + count, if white { 0 } else { u8::MAX });
    }
}

impl Decoder for Rows {
    fn push_pixel(&mut self, white: bool) {
        self.push(white, 1);
    }

    fn push_pixel_chunk(&mut self, white: bool, chunk_count: u32) {
        self.push(white, 8 * chunk_count as usize);
    }

    fn next_line(&mut self) {
        self.complete += 1;
        self.samples.truncate(self.complete * self.columns);
    }
}

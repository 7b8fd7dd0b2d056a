//! Strips and tiles in the CCITT fax codings, of which the `tiff` crate has only Group 4.

use hayro_ccitt::{DecodeSettings, Decoder, DecoderContext, EncodingMode};
use tiff::tags::CompressionMethod as Compression;

use super::page::Page;
use crate::error::{Error, MAX_DECODED_BYTES, Result};

/// The samples of a chunk's first `rows` rows, or fewer if its data ends early.
pub(super) fn decode(data: &[u8], page: &Page, rows: usize) -> Result<Vec<u8>> {
    let width = page.chunk_size.0;
    if page.stored_bits != 1 || width as usize * rows > MAX_DECODED_BYTES {
        return Err(Error::damaged("its tags do not fit its fax compression"));
    }
    let encoding = match page.compression {
        Compression::Fax4 => EncodingMode::Group4,
        // Each row says how it is coded, so the decoder has no use for `k`.
        Compression::Fax3 if page.is_fax_2d => EncodingMode::Group3_2D { k: 1 },
        _ => EncodingMode::Group3_1D,
    };
    let mut context = DecoderContext::new(DecodeSettings {
        columns: width,
        rows: rows as u32,
        end_of_block: true,
        end_of_line: page.compression == Compression::Fax3,
        rows_are_byte_aligned: page.compression == Compression::Huffman,
        encoding,
        invert_black: false,
    });
    let mut samples = Samples(Vec::new());
    hayro_ccitt::decode(data, &mut samples, &mut context).map_err(Error::damaged)?;
    Ok(samples.0)
}

struct Samples(Vec<u8>);

impl Samples {
    /// A "white" run is one of zeros. The photometric tag says which colour that is.
    fn push(&mut self, white: bool, count: usize) {
        self.0.resize(self.0.len() + count, if white { 0 } else { u8::MAX });
    }
}

impl Decoder for Samples {
    fn push_pixel(&mut self, white: bool) {
        self.push(white, 1);
    }

    fn push_pixel_chunk(&mut self, white: bool, chunk_count: u32) {
        self.push(white, 8 * chunk_count as usize);
    }

    fn next_line(&mut self) {}
}

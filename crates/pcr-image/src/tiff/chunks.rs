//! A page's strips or tiles, which the `tiff` crate calls chunks → its samples, pixel by pixel.

use byteorder::{BigEndian, ByteOrder, LittleEndian};
use tiff::decoder::{ChunkType, DecodingResult};
use tiff::tags::{CompressionMethod as Compression, Tag};

use super::fax;
use super::page::Page;
use super::tags;
use crate::error::{Error, Result};
use crate::raster::Sample;

const BLACK_IS_ZERO: u32 = 1;
const NO_PREDICTOR: u32 = 1;

/// A type that the library gives samples in.
pub(super) trait Stored: Sample {
    fn from_chunk(chunk: DecodingResult) -> Option<Vec<Self>>;
}

macro_rules! stored {
    ($($type:ty => $variant:ident),+) => {$(
        impl Stored for $type {
            fn from_chunk(chunk: DecodingResult) -> Option<Vec<Self>> {
                if let DecodingResult::$variant(samples) = chunk { Some(samples) } else { None }
            }
        }
    )+};
}

stored!(u8 => U8, u16 => U16, f32 => F32);

/// Every sample of the page, interleaved. Those of under 8 bits are stretched to 0 to 255.
///
/// The chunks are read one by one, since the library's own assembly panics on planar tiles.
pub(super) fn read<T: Stored>(file: &[u8], page: &Page) -> Result<Vec<T>> {
    let mut decoder = tags::decoder(as_bare_samples(file, page).ok_or(Error::Truncated)?)?;
    let (offsets, lens) = match decoder.get_chunk_type() {
        ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
        ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
    };
    let (offsets, lens) = (decoder.get_tag_u64_vec(offsets)?, decoder.get_tag_u64_vec(lens)?);
    if page.is_lsb_first {
        // No tag is read after this, so they may be reversed with the data.
        decoder.inner().get_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
    }

    let (width, height) = (page.header.width as usize, page.header.height as usize);
    let samples = usize::from(page.header.samples);
    let chunk_samples = if page.is_planar { 1 } else { samples };
    let (chunk_width, chunk_height) = (page.chunk_size.0 as usize, page.chunk_size.1 as usize);
    let row_len = chunk_width * chunk_samples;
    let (across, down) = (width.div_ceil(chunk_width), height.div_ceil(chunk_height));
    let mut all = vec![T::default(); width * height * samples];
    for (index, (offset, len)) in offsets.into_iter().zip(lens).enumerate() {
        let (x, y) = (index % across * chunk_width, index / across % down * chunk_height);
        let (columns, rows) = (chunk_width.min(width - x), chunk_height.min(height - y));
        if offset == 0 {
            return Err(Error::unsupported("a page with missing strips or tiles"));
        }
        let data = decoder.inner().get_ref().get(offset as usize..);
        let data = data.and_then(|rest| rest.get(..len as usize));
        let chunk = match page.compression {
            Compression::Huffman | Compression::Fax3 | Compression::Fax4 => {
                let data = data.ok_or(Error::Truncated)?;
                DecodingResult::U8(fax::decode(data, page, rows)?)
            }
            // The JPEG decoder makes up what is cut off.
            Compression::ModernJPEG if data.is_none() => return Err(Error::Truncated),
            _ => match decoder.read_chunk(index as u32)? {
                DecodingResult::U8(packed) if page.stored_bits < 8 => {
                    DecodingResult::U8(unpack(&packed, page.stored_bits.into(), row_len))
                }
                chunk => chunk,
            },
        };
        let chunk = T::from_chunk(chunk).filter(|chunk| chunk.len() >= rows * row_len);
        let chunk = chunk.ok_or_else(|| Error::damaged("its data does not fit its tags"))?;

        let plane = index / (across * down);
        for (row, from) in (y..y + rows).zip(chunk.chunks_exact(row_len)) {
            let to = &mut all[(row * width + x) * samples..][..columns * samples];
            if chunk_samples == samples {
                to.copy_from_slice(&from[..to.len()]);
            } else {
                to[plane..]
                    .iter_mut()
                    .step_by(samples)
                    .zip(from)
                    .for_each(|(to, from)| *to = *from);
            }
        }
    }
    Ok(all)
}

/// A byte for each sample of 1, 2 or 4 `bits`. Each packed row starts at a byte.
fn unpack(packed: &[u8], bits: usize, row_len: usize) -> Vec<u8> {
    let max = (1 << bits) - 1;
    let rows = packed.chunks_exact((row_len * bits).div_ceil(8));
    let sample =
        |row: &[u8], bit: usize| (row[bit / 8] >> (8 - bits - bit % 8) & max) * (255 / max);
    rows.flat_map(|row| (0..row_len).map(move |at| sample(row, at * bits))).collect()
}

/// A copy of the file that is marked as gray, for which the library gives all samples unchanged.
fn as_bare_samples(file: &[u8], page: &Page) -> Option<Vec<u8>> {
    use Compression::{Deflate, LZW, OldDeflate, ZSTD};
    let mut copy = file.to_vec();
    let set = if file[0] == b'M' { set_tag::<BigEndian> } else { set_tag::<LittleEndian> };
    set(&mut copy, Tag::PhotometricInterpretation, BLACK_IS_ZERO)?;
    // The library reads a tile that overhangs the page row by row, on which its LZW decoder may fail.
    let padded_width = page.header.width.checked_next_multiple_of(page.chunk_size.0)?;
    set(&mut copy, Tag::ImageWidth, padded_width)?;
    // libtiff ignores a predictor under any other compression, and so do the files that it writes.
    if !matches!(page.compression, LZW | Deflate | OldDeflate | ZSTD) {
        set(&mut copy, Tag::Predictor, NO_PREDICTOR)?;
    }
    Some(copy)
}

/// Overwrites the value of a tag of the first page, if the page has that tag.
fn set_tag<Order: ByteOrder>(file: &mut [u8], tag: Tag, value: u32) -> Option<()> {
    const BIG_TIFF: usize = 43;
    const LONG: u16 = 4;
    let number = |at: usize, len| Some(Order::read_uint(file.get(at..)?.get(..len)?, len) as usize);
    let (offset_len, count_len) = if number(2, 2)? == BIG_TIFF { (8, 8) } else { (4, 2) };
    let directory = number(offset_len, offset_len)?;
    let count = number(directory, count_len)?;
    // An entry is the tag, a type, a count and a value.
    let entries = file[directory + count_len..].chunks_exact_mut(4 + 2 * offset_len).take(count);
    for entry in entries.filter(|entry| Order::read_u16(entry) == tag.to_u16()) {
        Order::write_u16(&mut entry[2..], LONG);
        Order::write_u32(&mut entry[4 + offset_len..], value);
    }
    Some(())
}

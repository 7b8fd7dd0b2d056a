//! PNG. A file is whole once it has every row, and its EXIF data may follow the rows.

use std::io::Cursor;

use png::{Decoder, DecodingError, Info, InterlaceInfo, Limits, Transformations};

use super::error::{Error, MAX_DECODED_BYTES, Result};
use super::exif;
use super::raster::{self, Header, Opened, Raster};

type Reader<'a> = png::Reader<Cursor<&'a [u8]>>;

/// The text chunk in which ImageMagick and ExifTool keep EXIF data, as hexadecimal digits.
const EXIF_KEYWORD: &str = "Raw profile type exif";

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::IoError(error) => error.into(),
            _ => Self::damaged(error),
        }
    }
}

pub(super) fn open(file: &[u8]) -> Result<Opened<'_>> {
    let mut decoder =
        Decoder::new_with_limits(Cursor::new(file), Limits { bytes: MAX_DECODED_BYTES });
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info()?.size();
    // Reading on sets aside memory for a row.
    Header { width, height, bits: 8, samples: 1 }.check_limits()?;
    let mut reader = decoder.read_info()?;
    let (colour, depth) = reader.output_color_type();
    let header = Header { width, height, bits: depth as u16, samples: colour.samples() as u16 };
    Opened::new(header, move || {
        let bytes = read_rows(&mut reader, header)?;
        let image = if header.bits == 8 {
            raster::image(header, colour.samples(), bytes)?
        } else {
            let samples = bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
            raster::image(header, colour.samples(), samples.collect())?
        };
        // Only metadata is wanted of the rest, so damage there loses no pixel.
        let _ = reader.finish();
        let info = reader.info();
        let exif = match &info.exif_metadata {
            Some(whole) => exif::fit(whole),
            None => exif_in_text(info).and_then(|whole| exif::orientation_only(&whole)),
        };
        Ok(Raster { image, exif, icc: info.icc_profile.as_deref().map(Vec::from) })
    })
}

fn read_rows(reader: &mut Reader<'_>, header: Header) -> Result<Vec<u8>> {
    let pixel_bits = header.bits * header.samples;
    let stride = header.width as usize * usize::from(pixel_bits / 8);
    let (mut bytes, mut filled) = (vec![0; stride * header.height as usize], 0);
    while filled < bytes.len() {
        let row = reader.next_interlaced_row()?.ok_or(Error::Truncated)?;
        match row.interlace() {
            InterlaceInfo::Null(_) => bytes[filled..][..stride].copy_from_slice(row.data()),
            InterlaceInfo::Adam7(pass) => {
                png::expand_interlaced_row(&mut bytes, stride, row.data(), pass, pixel_bits as u8);
            }
        }
        filled += row.data().len();
    }
    // This checks the last rows' checksum, if the file has it.
    match reader.next_row().map_err(Error::from) {
        Ok(_) | Err(Error::Truncated) => Ok(bytes),
        Err(error) => Err(error),
    }
}

fn exif_in_text(info: &Info<'_>) -> Option<Vec<u8>> {
    let plain = info.uncompressed_latin1_text.iter().find(|text| text.keyword == EXIF_KEYWORD);
    let text = plain.map(|plain| plain.text.clone()).or_else(|| {
        let mut all = info.compressed_latin1_text.iter();
        let mut compressed = all.find(|text| text.keyword == EXIF_KEYWORD)?.clone();
        // Unlike `get_text` alone, this limits how far the text may expand.
        compressed.decompress_text().and_then(|()| compressed.get_text()).ok()
    })?;
    // An empty line, the profile's name and its length come first.
    let digits = text.lines().skip(3).flat_map(str::chars).filter_map(|digit| digit.to_digit(16));
    let digits: Vec<_> = digits.collect();
    Some(digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

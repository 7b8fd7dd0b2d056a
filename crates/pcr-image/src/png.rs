//! PNG. A file may lack its closing chunk, and its EXIF data may follow its pixels.

use std::borrow::Cow;
use std::io::Cursor;

use png::{Decoder, DecodingError, Info, Limits, Transformations};

use crate::error::{Error, MAX_DECODED_BYTES, Result};
use crate::exif;
use crate::raster::{self, Header, Opened, Raster};

const FIRST_CHUNK: usize = 8;
const IEND: &[u8] = b"\0\0\0\0IEND\xAE\x42\x60\x82";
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

pub(crate) fn open(file: &[u8]) -> Result<Opened<'_>> {
    let limits = Limits { bytes: MAX_DECODED_BYTES };
    let mut decoder = Decoder::new_with_limits(Cursor::new(with_iend(file)), limits);
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info()?.size();
    // Reading on sets aside memory for a row.
    Header { width, height, bits: 8, samples: 1 }.check_limits()?;
    let mut reader = decoder.read_info()?;
    let (colour, depth) = reader.output_color_type();
    let header = Header { width, height, bits: depth as u16, samples: colour.samples() as u16 };
    Opened::new(header, move || {
        let mut bytes =
            vec![0; header.pixels() as usize * usize::from(header.samples * header.bits / 8)];
        reader.next_frame(&mut bytes)?;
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

/// The file, or a copy that ends in IEND if its chunks stop early. The library holds the last rows
/// back until it sees a chunk after them. A file that is cut inside its pixels or their CRC
/// stays as it is.
pub(crate) fn with_iend(file: &[u8]) -> Cow<'_, [u8]> {
    let (mut at, mut has_pixels) = (FIRST_CHUNK, false);
    // A chunk is a length, a name of four letters, a body and a CRC.
    while let Some([len, name, ..]) = file.get(at..).map(|rest| rest.as_chunks::<4>().0) {
        let end = at + 12 + u32::from_be_bytes(*len) as usize;
        if name == b"IEND" || (name == b"IDAT" && end > file.len()) {
            return Cow::Borrowed(file);
        } else if !name.iter().all(u8::is_ascii_alphabetic) || end > file.len() {
            break;
        }
        (at, has_pixels) = (end, has_pixels || name == b"IDAT");
    }
    if has_pixels { [&file[..at], IEND].concat().into() } else { Cow::Borrowed(file) }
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

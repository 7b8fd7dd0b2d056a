//! An image's size and orientation, which say where its annotations lie.

use std::io::Read;
use std::path::Path;

use pcr_image::{Content, Format, Rendering, guarded, identify};
use pcr_jpeg::Orientation;

use crate::error::{Context, Result, Verdict};
use crate::image::load::load;
use crate::image::outline::segments;
use crate::sample::item::Data;
use crate::storage::{self, File};

/// Nearly every JPEG has its size and its EXIF data within this many bytes.
const HEADER_BYTES: u64 = 96 << 10;
const APP1: u8 = 0xE1;
const DAMAGED: &str = "its header is damaged or cut short; copy it again or remove it";

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// The width and height before the orientation.
    pub stored: (u32, u32),
    pub orientation: Orientation,
}

impl Frame {
    pub fn read(path: &Path) -> Result<Verdict<Self>> {
        let mut start = Vec::with_capacity(HEADER_BYTES as usize);
        let file = File::open(path).cannot("open", path)?;
        file.take(HEADER_BYTES).read_to_end(&mut start).cannot("read", path)?;
        Ok(match of_jpeg(&start) {
            Some(frame) => Ok(frame),
            None => load(Data::File(path.into()))?.and_then(|file| Self::of(&file)),
        })
    }

    /// Of a whole file.
    pub fn of(file: &[u8]) -> Verdict<Self> {
        let Content::Raster(format) = identify(file) else {
            return of_jpeg(file).ok_or(DAMAGED.into());
        };
        let read = || {
            let opened = pcr_image::open(file, format)?;
            if !may_be_turned(file, format) {
                return Ok(((opened.header.width, opened.header.height), None));
            }
            let image = opened.read()?.flatten(Rendering::default());
            Ok(((image.width, image.height), image.exif))
        };
        let (stored, exif) = (guarded(read).flatten())
            .map_err(|cause| format!("this {format} file cannot be decoded: {cause}"))?;
        let orientation = exif.and_then(|exif| Orientation::from_tiff(&exif)).unwrap_or_default();
        Ok(Self { stored, orientation })
    }

    pub fn upright(self) -> (u32, u32) {
        self.orientation.upright_size(self.stored)
    }

    pub fn is_turned(self) -> bool {
        self.orientation != Orientation::default()
    }

    /// Where a point of the stored image is in the upright one.
    pub fn turn(self, (x, y): (f64, f64)) -> (f64, f64) {
        let exif = self.orientation.to_exif();
        let x = if matches!(exif, 2 | 3 | 7 | 8) { f64::from(self.stored.0) - x } else { x };
        let y = if matches!(exif, 3 | 4 | 6 | 7) { f64::from(self.stored.1) - y } else { y };
        if exif >= 5 { (y, x) } else { (x, y) }
    }
}

/// An image's width and height after its EXIF orientation, if its header can be read.
#[doc(hidden)]
pub fn upright_size(data: &Data) -> Option<(u32, u32)> {
    let frame = match data {
        Data::File(path) if storage::is_file(path) => Frame::read(path).ok()?,
        Data::Bytes(file) => Frame::of(file),
        _ => return None,
    };
    frame.ok().map(Frame::upright)
}

fn of_jpeg(start: &[u8]) -> Option<Frame> {
    let (mut stored, mut orientation) = (None, None);
    for segment in segments(start.strip_prefix(b"\xFF\xD8")?) {
        match *segment {
            [_, 0xC0..=0xC3 | 0xC9..=0xCB, _, _, _, h1, h0, w1, w0, ..] => {
                let side = |high, low| u32::from(u16::from_be_bytes([high, low]));
                stored = stored.or(Some((side(w1, w0), side(h1, h0))));
            }
            [_, APP1, _, _, ref body @ ..] => {
                let tiff = body.strip_prefix(b"Exif\0\0");
                orientation = orientation.or_else(|| Orientation::from_tiff(tiff?));
            }
            _ => {}
        }
    }
    Some(Frame { stored: stored?, orientation: orientation.unwrap_or_default() })
}

/// Whether the file may have an orientation, which only decoding tells.
fn may_be_turned(file: &[u8], format: Format) -> bool {
    let has = |name: &[u8; 4]| file.windows(4).any(|bytes| bytes == name);
    match format {
        Format::Png => has(b"eXIf") || has(b"exif"),
        Format::WebP => has(b"EXIF"),
        Format::Tiff => true,
        _ => false,
    }
}

//! One source file → the pieces of one sample, or the reason why not.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use image::ImageFormat;
use pcr_format::MAX_KEY_BYTES;
use pcr_jpeg::{Ladder, Transcoded, Transcoder};

use crate::error::Context;
use crate::source::Data;
use crate::{Result, raster};

const MAX_FILE_BYTES: u64 = 1 << 30;
const SIGNATURE_BYTES: u64 = 16;

/// A result that is the image's fault, with the reason to show. An I/O error is never one.
pub(crate) type Verdict<T> = std::result::Result<T, String>;

enum Kind {
    Jpeg,
    Raster(ImageFormat),
}

/// Why a sample cannot have this key, if it cannot.
pub(crate) fn key_fault(key: &str, is_repeat: bool) -> Option<String> {
    if is_repeat {
        return Some("an earlier sample has the same key; rename one of them".into());
    }
    let fits = (1..=MAX_KEY_BYTES).contains(&key.len());
    (!fits).then(|| format!("a key must have 1 to {MAX_KEY_BYTES} bytes; rename it"))
}

/// An image file's type, by its first bytes.
fn identify(start: &[u8], len: u64) -> Verdict<Kind> {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    const SUPPORTED: &str = "JPEG, PNG, WebP, BMP, GIF or TIFF";
    let kind = match (start, image::guess_format(start)) {
        ([], _) => return Err("the file is empty; copy it again or remove it".into()),
        ([0xFF, 0xD8, ..], _) => Kind::Jpeg,
        (_, Ok(format @ (Bmp | Gif | Png | Tiff | WebP))) => Kind::Raster(format),
        _ => return Err(format!("its content is not {SUPPORTED}; convert it or remove it")),
    };
    if len > MAX_FILE_BYTES {
        return Err(format!("it has {len} bytes, and the limit is 1 GiB; shrink it"));
    }
    Ok(kind)
}

/// Opens a file and reads just enough to identify it.
fn peek(path: &Path) -> Result<(File, Vec<u8>, u64)> {
    let file = File::open(path).cannot("open", path)?;
    let len = file.metadata().cannot("open", path)?.len();
    let mut start = Vec::with_capacity(SIGNATURE_BYTES as usize);
    (&file).take(SIGNATURE_BYTES).read_to_end(&mut start).cannot("read", path)?;
    Ok((file, start, len))
}

pub(crate) fn looks_like_image(path: &Path) -> Result<bool> {
    Ok(identify(&peek(path)?.1, 0).is_ok())
}

/// The whole file, unless its first bytes rule it out: a stray video is never read.
pub(crate) fn load(data: Data) -> Result<Verdict<Vec<u8>>> {
    match data {
        Data::Bytes(bytes) => Ok(Ok(bytes)),
        Data::File(path) => {
            let (file, mut bytes, len) = peek(&path)?;
            if let Err(reason) = identify(&bytes, len) {
                return Ok(Err(reason));
            }
            bytes.reserve(len as usize);
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).cannot("read", &path)?;
            Ok(Ok(bytes))
        }
    }
}

pub(crate) struct Converted<'a> {
    pub image: Transcoded,
    /// The JPEG that was transcoded: the source itself, unless that had to be re-encoded.
    pub jpeg: Cow<'a, [u8]>,
}

impl Converted<'_> {
    pub fn is_reencoded(&self) -> bool {
        matches!(self.jpeg, Cow::Owned(_))
    }
}

pub(crate) fn convert<'a>(
    transcoder: &mut Transcoder,
    file: &'a [u8],
    ladder: &Ladder,
    allow_16_bit: bool,
) -> Verdict<Converted<'a>> {
    let reencoded = match identify(file, file.len() as u64)? {
        Kind::Jpeg => match transcoder.transcode(file, ladder) {
            Ok(image) => return Ok(Converted { image, jpeg: Cow::Borrowed(file) }),
            Err(pcr_jpeg::Error::Arithmetic) => {
                guarded(|| pcr_jpeg::reencode_arithmetic(file).map_err(|error| error.to_string()))?
            }
            Err(error) => return Err(error.to_string()),
        },
        Kind::Raster(format) => guarded(|| raster::reencode(file, format, allow_16_bit))?,
    };
    let image = transcoder.transcode(&reencoded, ladder).map_err(|error| error.to_string())?;
    Ok(Converted { image, jpeg: Cow::Owned(reencoded) })
}

/// One odd file that trips another library's decoder must not end a run of hours.
fn guarded(decode: impl FnOnce() -> Verdict<Vec<u8>>) -> Verdict<Vec<u8>> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err("its decoder failed on it; save it again or remove it".into()))
}

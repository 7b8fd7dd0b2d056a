//! One source file → the pieces of one sample, or the reason why not.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::num::NonZero;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use image::ImageFormat;
use pcr_format::MAX_KEY_BYTES;
use pcr_jpeg::{Ladder, Transcoded, Transcoder};

use crate::error::Context;
use crate::large::{self, PixelBudget};
use crate::source::Data;
use crate::{Result, parallel, raster};

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
const SIGNATURE_BYTES: u64 = 16;
/// An image with more pixels waits for room, and gives its scratch memory back afterwards.
const LARGE_PIXELS: u64 = 1 << 24;
const PIXELS_PER_THREAD: u64 = 1 << 25;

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
    size_fault(len).map_or(Ok(kind), Err)
}

pub(crate) fn size_fault(len: u64) -> Option<String> {
    (len > MAX_FILE_BYTES).then(|| format!("it has {len} bytes, and the limit is 1 GiB; shrink it"))
}

/// Opens a file, or a range of it, and reads just enough to identify it.
fn peek(path: &Path, range: Option<&Range<u64>>) -> Result<(File, Vec<u8>, u64)> {
    let mut file = File::open(path).cannot("open", path)?;
    let len = match range {
        Some(range) => {
            file.seek(SeekFrom::Start(range.start)).map(|at| range.end.saturating_sub(at))
        }
        None => file.metadata().map(|facts| facts.len()),
    };
    let (len, mut start) =
        (len.cannot("open", path)?, Vec::with_capacity(SIGNATURE_BYTES as usize));
    (&file).take(SIGNATURE_BYTES.min(len)).read_to_end(&mut start).cannot("read", path)?;
    Ok((file, start, len))
}

pub(crate) fn starts_as_image(start: &[u8]) -> bool {
    identify(start, 0).is_ok()
}

pub(crate) fn looks_like_image(path: &Path) -> Result<bool> {
    Ok(starts_as_image(&peek(path, None)?.1))
}

/// The whole file, unless its first bytes rule it out: a stray video is never read.
pub(crate) fn load(data: Data) -> Result<Verdict<Vec<u8>>> {
    let (path, range) = match data {
        Data::Bytes(bytes) => return Ok(Ok(bytes)),
        Data::File(path) => (path, None),
        Data::Range { path, range } => (path, Some(range)),
    };
    let (mut file, mut bytes, len) = peek(&path, range.as_ref())?;
    if let Err(reason) = identify(&bytes, len) {
        return Ok(Err(reason));
    }
    let peeked = bytes.len();
    bytes.resize(len as usize, 0);
    file.read_exact(&mut bytes[peeked..]).cannot("read", &path)?;
    Ok(Ok(bytes))
}

pub(crate) struct Converted<'a> {
    pub image: Transcoded,
    /// The JPEG that was transcoded: the source itself, unless that had to be re-encoded.
    pub jpeg: Cow<'a, [u8]>,
    pub is_shrunk: bool,
}

impl Converted<'_> {
    pub fn is_reencoded(&self) -> bool {
        matches!(self.jpeg, Cow::Owned(_))
    }
}

pub(crate) struct Converter {
    ladder: Ladder,
    max_side: Option<u32>,
    budget: PixelBudget,
}

impl Converter {
    pub fn new(ladder: Ladder, max_side: Option<u32>, threads: Option<NonZero<usize>>) -> Self {
        let budget = PixelBudget::new(PIXELS_PER_THREAD * parallel::thread_count(threads) as u64);
        Self { ladder, max_side, budget }
    }

    /// Runs `work` on `file` once memory allows, with a transcoder that suits its size.
    pub fn with_room<T>(
        &self,
        transcoder: &mut Transcoder,
        file: &[u8],
        work: impl FnOnce(&mut Transcoder) -> T,
    ) -> T {
        let pixels = guarded(|| Ok(large::outline(file).pixels)).unwrap_or(0);
        if pixels <= LARGE_PIXELS {
            return work(transcoder);
        }
        let _loan = self.budget.borrow(pixels);
        work(&mut Transcoder::default())
    }

    pub fn convert<'a>(
        &self,
        transcoder: &mut Transcoder,
        file: &'a [u8],
        allow_16_bit: bool,
    ) -> Verdict<Converted<'a>> {
        let whole = transcode(transcoder, file, &self.ladder, allow_16_bit)?;
        let longer = whole.image.width.max(whole.image.height);
        let Some(side) = self.max_side.filter(|&side| longer > side) else { return Ok(whole) };
        // The decoder needs about as much memory as the transcoder holds.
        *transcoder = Transcoder::default();
        let small = large::shrink(&whole.jpeg, &whole.image, side).map_err(|e| e.to_string())?;
        let mut image = transcoder.transcode(&small, &self.ladder).map_err(|e| e.to_string())?;
        image.had_trailing_data = whole.image.had_trailing_data;
        Ok(Converted { image, jpeg: Cow::Owned(small), is_shrunk: true })
    }
}

fn transcode<'a>(
    transcoder: &mut Transcoder,
    file: &'a [u8],
    ladder: &Ladder,
    allow_16_bit: bool,
) -> Verdict<Converted<'a>> {
    let reencoded = match identify(file, file.len() as u64)? {
        Kind::Jpeg => match transcoder.transcode(file, ladder) {
            Ok(image) => {
                return Ok(Converted { image, jpeg: Cow::Borrowed(file), is_shrunk: false });
            }
            Err(pcr_jpeg::Error::Arithmetic) => {
                guarded(|| pcr_jpeg::reencode_arithmetic(file).map_err(|error| error.to_string()))?
            }
            Err(error) => return Err(error.to_string()),
        },
        Kind::Raster(format) => guarded(|| raster::reencode(file, format, allow_16_bit))?,
    };
    let image = transcoder.transcode(&reencoded, ladder).map_err(|error| error.to_string())?;
    Ok(Converted { image, jpeg: Cow::Owned(reencoded), is_shrunk: false })
}

/// One odd file that trips another library's decoder must not end a run of hours.
fn guarded<T>(decode: impl FnOnce() -> Verdict<T>) -> Verdict<T> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err("its decoder failed on it; save it again or remove it".into()))
}

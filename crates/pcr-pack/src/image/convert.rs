//! One source file → the pieces of one sample, or the reason why not.

use std::borrow::Cow;
use std::num::NonZero;

use pcr_format::Packing;
use pcr_image::Rendering;
use pcr_jpeg::{Ladder, Transcoded, Transcoder};

use crate::error::Verdict;
use crate::image::budget::PixelBudget;
use crate::image::identify::{Kind, identify};
use crate::image::outline::outline;
use crate::image::reencode::{Reencoded, reencode, reencode_arithmetic};
use crate::image::shrink::shrink;
use crate::parallel::thread_count;

/// An image with more pixels waits for room, and gives its scratch memory back afterwards.
const LARGE_PIXELS: u64 = 1 << 24;
const PIXELS_PER_THREAD: u64 = 1 << 25;

pub(crate) struct Converted<'a> {
    pub image: Transcoded,
    /// The JPEG that was transcoded: the source itself, unless that had to be re-encoded.
    pub jpeg: Cow<'a, [u8]>,
    /// The width and height before shrinking, if the image was shrunk.
    pub shrunk_from: Option<(u32, u32)>,
    pub dropped_transparency: bool,
}

impl Converted<'_> {
    pub fn is_reencoded(&self) -> bool {
        matches!(self.jpeg, Cow::Owned(_))
    }
}

pub(crate) struct Converter {
    ladder: Ladder,
    pub max_side: Option<u32>,
    pub rendering: Rendering,
    budget: PixelBudget,
}

impl Converter {
    pub fn new(ladder: Ladder, packing: &Packing, threads: Option<NonZero<usize>>) -> Self {
        let budget = PixelBudget::new(PIXELS_PER_THREAD * thread_count(threads) as u64);
        let rendering = Rendering { background: packing.background, window: packing.window };
        Self { ladder, max_side: packing.max_side, rendering, budget }
    }

    /// Runs `work` on `file` once memory allows, with a transcoder that suits its size.
    pub fn with_room<T>(
        &self,
        transcoder: &mut Transcoder,
        file: &[u8],
        work: impl FnOnce(&mut Transcoder) -> T,
    ) -> T {
        let pixels = outline(file).pixels;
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
        let whole = self.transcode(transcoder, file, allow_16_bit)?;
        let longer = whole.image.width.max(whole.image.height);
        let Some(side) = self.max_side.filter(|&side| longer > side) else { return Ok(whole) };
        // The decoder needs about as much memory as the transcoder holds.
        *transcoder = Transcoder::default();
        let small = shrink(&whole.jpeg, &whole.image, side).map_err(|e| e.to_string())?;
        let mut image = transcoder.transcode(&small, &self.ladder).map_err(|e| e.to_string())?;
        image.had_trailing_data = whole.image.had_trailing_data;
        let shrunk_from = Some((whole.image.width, whole.image.height));
        Ok(Converted { image, jpeg: Cow::Owned(small), shrunk_from, ..whole })
    }

    fn transcode<'a>(
        &self,
        transcoder: &mut Transcoder,
        file: &'a [u8],
        allow_16_bit: bool,
    ) -> Verdict<Converted<'a>> {
        let Reencoded { jpeg, dropped_transparency } = match identify(file, file.len() as u64)? {
            Kind::Jpeg => match transcoder.transcode(file, &self.ladder) {
                Ok(image) => {
                    let jpeg = Cow::Borrowed(file);
                    return Ok(Converted {
                        image,
                        jpeg,
                        shrunk_from: None,
                        dropped_transparency: false,
                    });
                }
                Err(pcr_jpeg::Error::Arithmetic) => reencode_arithmetic(file)?,
                Err(error) => return Err(error.to_string()),
            },
            Kind::Raster(format) => reencode(file, format, allow_16_bit, self.rendering)?,
        };
        let image = transcoder.transcode(&jpeg, &self.ladder).map_err(|error| error.to_string())?;
        Ok(Converted { image, jpeg: Cow::Owned(jpeg), shrunk_from: None, dropped_transparency })
    }
}

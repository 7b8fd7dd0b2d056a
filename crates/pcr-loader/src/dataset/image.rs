//! One sample's image as a whole: as a JPEG, as pixels, or as its source file.

use std::cell::RefCell;

use pcr_format::{Level, Packing, Section, assemble_jpeg};
use pcr_image::{Pixels, Rendering};
use pcr_jpeg::{DecodeOptions, Decoder, PixelFormat, RgbImage, Transcoder};
use pcr_store::{Cancel, Parts};

use super::read::{NO_PIECES, PieceBuffer, StoredImage};
use super::sample::Sample;
use crate::error::{Error, Result};

thread_local! {
    /// The last decoder and its options. Its scratch memory is used again for each image.
    static DECODER: RefCell<(DecodeOptions, Decoder)> = RefCell::default();
}

/// A whole image as it is stored, before any EXIF orientation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// Rows of red, green and blue.
    pub pixels: Vec<u8>,
}

impl Sample<'_> {
    /// The image at `level` as a JPEG file, without EXIF, ICC or other metadata.
    ///
    /// If its source was in another format, this is lossy even at `full`, unlike [`image`](Self::image).
    pub fn jpeg(&self, level: Level) -> Result<Vec<u8>> {
        let levels = (1..=self.manifest().resolve(level)?).map(Section::Level);
        Ok(assemble_jpeg(&PieceBuffer::default().read_checked(*self, levels)?, &[]))
    }

    /// The pixels at `level`. At `full`, an image that was not a JPEG is decoded from its original.
    ///
    /// Like a loader, it uses [`midpoint`](DecodeOptions::midpoint) if the levels were fitted for it.
    pub fn image(&self, level: Level) -> Result<Image> {
        self.image_with(level, DecodeOptions::default())
    }

    /// As [`image`](Self::image), with the options that a loader takes as
    /// [`decode_options`](crate::Builder::decode_options).
    pub fn image_with(&self, level: Level, options: DecodeOptions) -> Result<Image> {
        let parts = Parts::pixels(self.manifest(), self.manifest().resolve(level)?, &[]);
        let (mut buffer, mut room) = (PieceBuffer::default(), NO_PIECES);
        match buffer.read(*self, parts, &Cancel::default())?.image(parts.level, &mut room)? {
            StoredImage::Levels(pieces) => {
                let decoded = decode_rgb(pieces, options.as_fitted());
                let RgbImage { width, height, pixels, .. } =
                    decoded.map_err(|cause| self.undecodable(cause))?;
                Ok(Image { width, height, pixels })
            }
            StoredImage::Original(file) => {
                let mut decoder = pcr_image::Decoder::default();
                let Pixels { width, height, format, .. } =
                    self.decode_original(file, &mut decoder)?;
                let pixels = match (format, decoder.into_pixels()) {
                    (PixelFormat::Gray, gray) => {
                        gray.iter().map(|&value| [value; 3]).collect::<Vec<_>>().into_flattened()
                    }
                    (_, rgb) => rgb,
                };
                Ok(Image { width, height, pixels })
            }
        }
    }

    /// The source file, bit for bit. It fails unless the sample [has one](pcr_format::Entry::has_original).
    pub fn original(&self) -> Result<Vec<u8>> {
        let mut buffer = PieceBuffer::default();
        if !self.range(Section::Original).is_empty() {
            return Ok(buffer.read_checked(*self, [Section::Original].into_iter())?.concat());
        } else if !self.has_original() {
            return Err(self.no_original());
        }
        let levels = (1..=self.manifest().levels()).map(Section::Level);
        let sections = [Section::Metadata, Section::Rebuild].into_iter().chain(levels);
        let pieces = buffer.read_checked(*self, sections)?;
        let file = Transcoder::default().rebuild(&pieces[2..], pieces[0], pieces[1]);
        file.map_err(|cause| self.undecodable(cause))
    }

    /// Decodes the piece of [`Section::Original`] with the dataset's background and window.
    pub(crate) fn decode_original<'d>(
        &self,
        file: &[u8],
        decoder: &'d mut pcr_image::Decoder,
    ) -> Result<Pixels<'d>> {
        let &Packing { background, window, .. } = self.manifest().packing();
        let cause = match decoder.decode(file, Rendering { background, window }) {
            Ok(pixels) if (pixels.width, pixels.height) == self.size() => return Ok(pixels),
            Ok(_) => "its original differs in size from its levels".into(),
            // The packer decoded it, so it is this build that lacks something.
            Err(pcr_image::Error::Unsupported(kind)) => {
                let problem = format!(
                    "at `full` the original is decoded, and this build does not read {kind}; turn \
                     on the cargo feature `zstd`, upgrade PCR, or take a lower level"
                );
                return Err(self.blame(Error::option("level", problem)));
            }
            Err(error) => format!("its original cannot be decoded: {error}"),
        };
        Err(self.blame(pcr_format::Error::Damaged { file: self.file(), cause }))
    }

    /// The error for a sample whose levels the decoder refused.
    #[doc(hidden)]
    pub fn undecodable(&self, cause: pcr_jpeg::Error) -> Error {
        self.blame(Error::Decode { file: self.file(), cause })
    }

    fn no_original(&self) -> Error {
        let (manifest, location) = (self.manifest(), self.reader.store().location());
        let why = match manifest.packing().max_side {
            Some(side) => format!("its images were packed with a longest side of {side}"),
            None => "it was packed by version 0.1, or told to drop them".into(),
        };
        let remedy = "pack its source again to keep them, or take the image as a JPEG at `full`";
        match manifest.original_bytes() {
            0 => {
                pcr_format::Error::Misuse(format!("{location} holds no originals: {why}; {remedy}"))
                    .into()
            }
            _ => self.blame(pcr_format::Error::Misuse(format!(
                "{location} holds originals only of other samples; {remedy}"
            ))),
        }
    }
}

fn decode_rgb(pieces: &[&[u8]], options: DecodeOptions) -> pcr_jpeg::Result<RgbImage> {
    DECODER.with_borrow_mut(|last| {
        if last.0 != options {
            *last = (options, Decoder::new(options));
        }
        last.1.decode_rgb(pieces)
    })
}

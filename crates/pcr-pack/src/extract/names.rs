//! The name under which a source file is given back.

use std::collections::HashSet;

use pcr_image::{Content, Format, identify};

use crate::check::reader::SampleReader;
use crate::error::Result;
use crate::sample::key::key_hash;
use crate::source::names::has_image_extension;

/// Gives an extension to the keys that lack one, such as the row numbers of a Parquet file.
pub(super) struct Names {
    /// The hashes of the keys that are file names already.
    taken: HashSet<u128>,
}

impl Names {
    pub fn new(reader: SampleReader<'_>) -> Result<Self> {
        let mut taken = HashSet::new();
        reader.for_each_key(|_, key, _| {
            taken.extend(has_image_extension(key).then(|| key_hash(0, key)));
        })?;
        Ok(Self { taken })
    }

    /// A key with an image's extension is the source's own name, and stays even if it names another
    /// format. `None` if the name is another sample's key.
    pub fn path(&self, key: &str, file: &[u8]) -> Option<String> {
        if has_image_extension(key) {
            return Some(key.into());
        }
        Some(format!("{key}.{}", extension(file)))
            .filter(|path| !self.taken.contains(&key_hash(0, path)))
    }
}

/// The usual extension of a file's true format.
pub(super) fn extension(file: &[u8]) -> &'static str {
    match identify(file) {
        Content::Raster(Format::Bmp) => "bmp",
        Content::Raster(Format::Gif) => "gif",
        Content::Raster(Format::Png) => "png",
        Content::Raster(Format::Tiff) => "tif",
        Content::Raster(Format::WebP) => "webp",
        Content::Raster(Format::Pnm) => match file.get(1) {
            Some(b'1' | b'4') => "pbm",
            Some(b'2' | b'5') => "pgm",
            Some(b'3' | b'6') => "ppm",
            _ => "pnm",
        },
        _ => "jpg",
    }
}

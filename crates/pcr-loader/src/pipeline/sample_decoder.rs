//! Turning one sample's bytes into its part of a batch.

use pcr_format::assemble_jpeg;
use pcr_jpeg::{Decoder, Orientation, View};

use crate::batch::info::SampleInfo;
use crate::batch::writer::Slot;
use crate::config::{Config, PlainOptions};
use crate::dataset::{NO_PIECES, SampleBytes};
use crate::error::{Error, Result};
use crate::options::Dtype;
use crate::plan::Draw;
use crate::random::{Purpose, Random};
use crate::recipe::Recipe;

const NO_LABEL: i64 = -1;

/// One thread's decoder and scratch memory, which are used again for each sample.
pub(super) struct SampleDecoder {
    decoder: Decoder,
    views: Vec<View>,
    /// One view as bytes, on its way to floats.
    pixels: Vec<u8>,
}

impl SampleDecoder {
    pub fn new(config: &Config) -> Self {
        Self { decoder: Decoder::new(config.options.decode_options), views: vec![], pixels: vec![] }
    }

    /// Checks the bytes, draws each view's crop, and writes the crops and pixels to `slot`.
    pub fn decode(
        &mut self,
        bytes: SampleBytes<'_>,
        draw: Draw,
        (seed, epoch): (u64, u64),
        recipe: &Recipe,
        slot: &mut Slot<'_>,
    ) -> Result<SampleInfo> {
        let (sample, config, mut room) = (&bytes.sample, &*recipe.config, NO_PIECES);
        let pieces = bytes.checked_pieces(draw.level, &mut room)?;
        let orientation = match config.options.apply_orientation {
            true => Orientation::from_exif(sample.orientation()),
            false => Orientation::default(),
        };
        let info = SampleInfo {
            id: draw.id,
            label: sample.label().unwrap_or(NO_LABEL),
            level: draw.level,
            padding: draw.padding,
            source_size: orientation.upright_size(sample.size()),
            orientation,
            jpeg: (!config.options.decode).then(|| assemble_jpeg(pieces, &[])),
            values: bytes.values(draw.level, &config.fields)?,
            replaces: None,
        };

        let random =
            Random::new(Purpose::Crop, seed).with(epoch).with(draw.id).with(draw.occurrence);
        self.views.clear();
        for (number, transform) in recipe.transforms.iter().enumerate() {
            let (view, crop) = transform.view(info.source_size, random.with(number as u64));
            self.views.push(view.orientation(orientation));
            slot.set_crop(number, crop);
        }

        if config.options.decode {
            self.render(pieces, config, slot)
                .map_err(|cause| sample.blame(Error::Decode { file: sample.file(), cause }))?;
        }
        Ok(info)
    }

    fn render(
        &mut self,
        pieces: &[&[u8]],
        config: &Config,
        slot: &mut Slot<'_>,
    ) -> Result<(), pcr_jpeg::Error> {
        let PlainOptions { dtype, layout, .. } = config.options;
        let mut decoded = self.decoder.decode(pieces, &self.views)?;
        for view in 0..self.views.len() {
            let out = slot.view(view);
            if dtype == Dtype::Uint8 {
                decoded.render(view, layout, out)?;
                continue;
            }
            let len = out.len() / dtype.bytes();
            self.pixels.resize(len.max(self.pixels.len()), 0);
            decoded.render(view, layout, &mut self.pixels[..len])?;
            config.normalizer.convert(&self.pixels[..len], out);
        }
        Ok(())
    }
}

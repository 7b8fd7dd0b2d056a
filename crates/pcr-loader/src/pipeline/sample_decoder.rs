//! Turning one sample's bytes into its part of a batch.

use pcr_augment::{Augmenter, Pixels};
use pcr_format::assemble_jpeg;
use pcr_jpeg::{Decoder, Isa, Layout, Orientation, PixelFormat, View};

use crate::batch::info::SampleInfo;
use crate::batch::writer::Slot;
use crate::config::{Config, PlainOptions};
use crate::dataset::{NO_PIECES, SampleBytes, StoredImage};
use crate::error::{Error, Result};
use crate::options::Dtype;
use crate::plan::Draw;
use crate::random::{Purpose, Random};
use crate::recipe::Recipe;
use crate::transform::ViewPlan;

const NO_LABEL: i64 = -1;

/// One thread's decoder and scratch memory, which are used again for each sample.
pub(super) struct SampleDecoder {
    decoder: Decoder,
    originals: pcr_image::Decoder,
    augmenter: Augmenter,
    views: Vec<View>,
    plans: Vec<ViewPlan>,
}

impl SampleDecoder {
    pub fn new(config: &Config) -> Self {
        Self {
            decoder: Decoder::new(config.options.decode_options),
            originals: pcr_image::Decoder::default(),
            augmenter: Augmenter::new(Isa::best()),
            views: vec![],
            plans: vec![],
        }
    }

    /// Checks the bytes, draws each view's steps, and writes the crops and pixels to `slot`.
    pub fn decode(
        &mut self,
        bytes: SampleBytes<'_>,
        draw: Draw,
        (seed, epoch): (u64, u64),
        recipe: &Recipe,
        slot: &mut Slot<'_>,
    ) -> Result<SampleInfo> {
        let (sample, config, mut room) = (&bytes.sample, &*recipe.config, NO_PIECES);
        let image = bytes.image(draw.level, &mut room)?;
        let orientation = match config.options.apply_orientation {
            true => Orientation::from_exif(sample.orientation()),
            false => Orientation::default(),
        };
        let info = SampleInfo {
            id: draw.id,
            source: 0,
            label: sample.label().unwrap_or(NO_LABEL),
            level: draw.level,
            padding: draw.padding,
            source_size: orientation.upright_size(sample.size()),
            orientation,
            jpeg: match image {
                StoredImage::Levels(pieces) if !config.options.decode => {
                    Some(assemble_jpeg(pieces, &[]))
                }
                _ => None,
            },
            values: bytes.values(draw.level, &config.fields)?,
            replaces: None,
        };

        let random =
            Random::new(Purpose::Crop, seed).with(epoch).with(draw.id).with(draw.occurrence);
        self.views.clear();
        let views = recipe.views(slot.bucket());
        self.plans.resize_with(views.len(), ViewPlan::default);
        for (number, (view, plan)) in views.zip(&mut self.plans).enumerate() {
            let drawn = view.draw(info.source_size, random.with(number as u64).key(), plan);
            let (view, crop) = drawn.map_err(|error| sample.blame(error))?;
            self.views.push(view.orientation(orientation));
            slot.set_crop(number, crop);
        }

        match image {
            StoredImage::Levels(_) if !config.options.decode => {}
            StoredImage::Levels(pieces) => {
                let damaged = |cause| Error::Decode { file: sample.file(), cause };
                self.render(pieces, config, slot, damaged).map_err(|error| sample.blame(error))?;
            }
            StoredImage::Original(file) => {
                let whole = sample.decode_original(file, &mut self.originals)?;
                let channels = if whole.format == PixelFormat::Gray { 1 } else { 3 };
                let pixels = Pixels::new(whole.data, sample.size(), channels);
                let pixels = pixels.orientation(orientation.to_exif());
                for (number, plan) in self.plans.iter().enumerate() {
                    let applied = self.augmenter.apply_to(pixels, plan.ops());
                    applied.map_err(|error| sample.blame(error))?;
                    self.augmenter.write(&config.output, plan.erases(), slot.view(number))?;
                }
            }
        }
        Ok(info)
    }

    fn render(
        &mut self,
        pieces: &[&[u8]],
        config: &Config,
        slot: &mut Slot<'_>,
        damaged: impl Fn(pcr_jpeg::Error) -> Error,
    ) -> Result<()> {
        let PlainOptions { dtype, layout, .. } = config.options;
        let mut decoded = self.decoder.decode(pieces, &self.views).map_err(&damaged)?;
        for (number, (view, plan)) in self.views.iter().zip(&self.plans).enumerate() {
            let out = slot.view(number);
            if dtype == Dtype::Uint8 && plan.is_only_decoded() {
                decoded.render(number, layout, out).map_err(&damaged)?;
                continue;
            }
            let planes = self.augmenter.input(view.output_size())?;
            decoded.render(number, Layout::ChannelsFirst, planes).map_err(&damaged)?;
            plan.ops_left().into_iter().try_for_each(|ops| self.augmenter.apply(ops))?;
            self.augmenter.write(&config.output, plan.erases(), out)?;
        }
        Ok(())
    }
}

//! Turning one sample's bytes into its part of a batch.

use std::io::ErrorKind;

use pcr_augment::{Augmenter, Pixels};
use pcr_format::assemble_jpeg;
use pcr_jpeg::{Decoder, Isa, Layout, Orientation, PixelFormat, Rect, View};

use crate::annotate::{Annotator, Frame};
use crate::batch::info::{SampleInfo, ViewInfo};
use crate::batch::writer::Slot;
use crate::config::{Config, PlainOptions};
use crate::dataset::{NO_PIECES, Sample, SampleBytes, StoredImage};
use crate::error::{Error, Result};
use crate::options::Dtype;
use crate::plan::Draw;
use crate::random::Random;
use crate::recipe::Recipe;
use crate::transform::{Subject, ViewPlan};

const NO_LABEL: i64 = -1;

/// One thread's decoders and scratch memory, which are used again for each sample.
pub(super) struct SampleDecoder {
    decoder: Decoder,
    originals: pcr_image::Decoder,
    augmenter: Augmenter,
    annotator: Annotator,
    views: Vec<View>,
    plans: Vec<ViewPlan>,
}

impl SampleDecoder {
    pub fn new(config: &Config) -> Self {
        Self {
            decoder: Decoder::new(config.options.decode_options.as_fitted()),
            originals: pcr_image::Decoder::default(),
            augmenter: Augmenter::new(Isa::best()),
            annotator: Annotator::default(),
            views: vec![],
            plans: vec![],
        }
    }

    /// Checks the bytes, draws each view's steps, and writes the pixels and masks to `slot`.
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
        let mut info = SampleInfo {
            id: draw.id,
            label: sample.label().unwrap_or(NO_LABEL),
            level: draw.level,
            padding: draw.padding,
            source_size: orientation.upright_size(sample.size()),
            orientation,
            values: bytes.values(draw.level, &config.plain_fields)?,
            ..SampleInfo::default()
        };

        let (frame, read) = (frame(sample, config)?, (draw.level, &*config.fields));
        self.annotator.read(&bytes, read, &config.annotations)?;
        let random = Random::for_sample(seed, epoch, draw.id, draw.occurrence);
        self.draw(recipe, random, frame, &mut info, slot).map_err(|error| sample.blame(error))?;
        self.annotator.write_masks(
            &bytes,
            read,
            &config.annotations,
            (frame, &self.plans),
            slot,
        )?;

        match image {
            StoredImage::Levels(pieces) if !config.options.decode => {
                info.jpeg = Some(assemble_jpeg(pieces, &[]));
            }
            StoredImage::Levels(pieces) => {
                let damaged = |cause| Error::Decode { file: sample.file(), cause };
                self.render(pieces, config, slot, damaged).map_err(|error| sample.blame(error))?;
            }
            StoredImage::Original(file) => {
                self.render_original(sample, file, orientation, config, slot)?;
            }
        }
        Ok(info)
    }

    /// Draws each view's steps, and notes where they take the source and its objects.
    fn draw(
        &mut self,
        recipe: &Recipe,
        random: Random,
        Frame { to_image, .. }: Frame,
        info: &mut SampleInfo,
        slot: &mut Slot<'_>,
    ) -> Result<()> {
        let (config, views) = (&recipe.config, recipe.views(slot.bucket()));
        let (boxes, is_gray) =
            (self.annotator.boxes().unwrap_or_default(), config.options.channels == 1);
        let subject = Subject { size: info.source_size, boxes, to_image, is_gray };
        self.views.clear();
        self.plans.resize_with(views.len(), ViewPlan::default);
        for (number, (view, plan)) in views.zip(&mut self.plans).enumerate() {
            let (view, crop) = view.draw(subject, random.with(number as u64).key(), plan)?;
            self.views.push(view.orientation(info.orientation));
            let geometry = plan.geometry(to_image);
            let [x, y, right, bottom] = geometry.valid_region();
            let valid_region = Rect { x, y, width: right - x, height: bottom - y };
            slot.set_view(number, ViewInfo { crop, affine: geometry.affine(), valid_region });
            self.annotator.map(geometry, &config.annotations, &mut info.annotations)?;
        }
        Ok(())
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
            let out = slot.image(number);
            if dtype == Dtype::Uint8 && plan.is_only_decoded() {
                decoded.render(number, layout, out).map_err(&damaged)?;
                continue;
            }
            let planes = match plan.is_luma() {
                true => self.augmenter.input_luma(view.output_size())?,
                false => self.augmenter.input(view.output_size())?,
            };
            decoded.render(number, Layout::ChannelsFirst, planes).map_err(&damaged)?;
            plan.ops_left().into_iter().try_for_each(|ops| self.augmenter.apply(ops))?;
            self.augmenter.write(&config.output, plan.erases(), out)?;
        }
        Ok(())
    }

    /// The whole file is decoded, so the augmenter runs all the operations.
    fn render_original(
        &mut self,
        sample: &Sample<'_>,
        file: &[u8],
        orientation: Orientation,
        config: &Config,
        slot: &mut Slot<'_>,
    ) -> Result<()> {
        let whole = sample.decode_original(file, &mut self.originals)?;
        let channels = if whole.format == PixelFormat::Gray { 1 } else { 3 };
        let pixels =
            Pixels::new(whole.data, sample.size(), channels).orientation(orientation.to_exif());
        let render = |(number, plan): (usize, &ViewPlan)| {
            self.augmenter.apply_to(pixels.luma(plan.is_luma()), plan.ops())?;
            self.augmenter.write(&config.output, plan.erases(), slot.image(number))
        };
        self.plans.iter().enumerate().try_for_each(render).map_err(|error| sample.blame(error))
    }
}

fn frame(sample: &Sample<'_>, Config { options, annotations, .. }: &Config) -> Result<Frame> {
    let orientation = Orientation::from_exif(sample.orientation());
    match sample.source_size() {
        Ok(source) => Ok(Frame::new(source, sample.size(), orientation, options.apply_orientation)),
        // The size was not recorded, which matters only to annotations.
        Err(error)
            if error.kind() == ErrorKind::InvalidInput && annotations.annotated.is_empty() =>
        {
            Ok(Frame::UNKNOWN)
        }
        Err(error) => Err(error),
    }
}

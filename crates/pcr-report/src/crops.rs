//! One sample's evaluation crop at every level, from a single read.

use pcr_augment::{Augmenter, Dtype, Interpolation, Op, Output, Padding, Pixels};
use pcr_format::Section;
use pcr_jpeg::{DecodeOptions, Decoder, Layout, Orientation, Rect, View};
use pcr_loader::{Dataset, Error, Level, Result, Sample};

pub struct Cropper<'a> {
    dataset: &'a Dataset,
    decoder: Decoder,
    size: u32,
}

pub struct LevelCrop {
    /// The sample's bytes up to this level.
    pub bytes: u64,
    /// Channel by channel.
    pub pixels: Vec<u8>,
}

impl<'a> Cropper<'a> {
    pub fn new(dataset: &'a Dataset, size: u32, options: DecodeOptions) -> Self {
        Self { dataset, decoder: Decoder::new(options), size }
    }

    pub fn crops(&mut self, id: u64) -> Result<Vec<LevelCrop>> {
        let sample = self.dataset.sample(id)?;
        let jpeg = sample.jpeg(Level::Full)?;
        let orientation = Orientation::from_exif(sample.orientation());
        let (width, height) = orientation.upright_size(sample.size());
        let (resized, window) = centre_crop((width, height), self.size);
        let whole = View::new(Rect { x: 0, y: 0, width, height }, resized);
        let views = [whole.window(window).orientation(orientation)];
        let undecodable = |cause| {
            let file = self.dataset.store().location().to_string();
            let key = sample.key().ok().map(str::to_owned);
            Error::Sample { id, key, cause: Box::new(Error::Decode { file, cause }) }
        };
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        let crop = |level| {
            let range = sample.range(Section::Level(level));
            let end = bytes + (range.end - range.start);
            pieces.push(&jpeg[bytes as usize..end as usize]);
            bytes = end;
            let mut pixels = vec![0; 3 * (self.size as usize).pow(2)];
            self.decoder
                .decode(&pieces, &views)
                .and_then(|mut image| image.render(0, Layout::ChannelsFirst, &mut pixels))
                .map_err(undecodable)?;
            Ok(LevelCrop { bytes, pixels })
        };
        let mut crops =
            (1..=self.dataset.manifest().levels()).map(crop).collect::<Result<Vec<_>>>()?;
        if let Some(full) = crops.last_mut().filter(|_| !sample.range(Section::Original).is_empty())
        {
            *full = original_crop(&sample, resized, window)?;
        }
        Ok(crops)
    }
}

/// What `full` gives of a sample that it decodes from its original.
fn original_crop(sample: &Sample<'_>, resized: (u32, u32), window: Rect) -> Result<LevelCrop> {
    let (image, stored) = (sample.image(Level::Full)?, sample.range(Section::Original));
    let whole = Pixels::new(&image.pixels, sample.size(), 3).orientation(sample.orientation());
    let (origin, size) = ((window.x as i32, window.y as i32), (window.width, window.height));
    let ops = [
        Op::Resize { size: resized, interpolation: Interpolation::Bilinear },
        Op::Crop { origin, size, padding: Padding::Edge },
    ];
    let mut pixels = vec![0; 3 * size.0 as usize * size.1 as usize];
    let mut augmenter = Augmenter::default();
    (augmenter.apply_to(whole, &ops))
        .and_then(|()| augmenter.write(&Output::new(Dtype::Uint8), &[], &mut pixels))
        .map_err(|error| Error::Option { name: "size", problem: error.to_string() })?;
    Ok(LevelCrop { bytes: stored.end - stored.start, pixels })
}

/// The geometry of the loader's `Transform::center_crop`: the resized image's size, and the crop in it.
fn centre_crop((width, height): (u32, u32), size: u32) -> ((u32, u32), Rect) {
    let short_side = u64::from(size) * 256 / 224;
    let resize = |side| (u64::from(side) * short_side / u64::from(width.min(height))) as u32;
    let margin = |side| (f64::from(resize(side) - size) / 2.0).round_ties_even() as u32;
    let window = Rect { x: margin(width), y: margin(height), width: size, height: size };
    ((resize(width), resize(height)), window)
}

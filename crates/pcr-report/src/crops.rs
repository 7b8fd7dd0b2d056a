//! One sample's crops at every level, from a single read.

use std::time::Duration;

use cpu_time::ThreadTime;
use pcr_augment::{Augmenter, Dtype, Op, Output, Pixels};
use pcr_format::Section;
use pcr_jpeg::{DecodeOptions, Decoder, Layout, Orientation};
use pcr_loader::{Error, Level, Result, Sample, Transform};

pub struct Cropper {
    decoder: Decoder,
    augmenter: Augmenter,
    /// The seed of the loader whose first epoch has these crops.
    seed: u64,
    levels: u8,
}

pub struct LevelCrop {
    /// The sample's bytes up to this level.
    pub bytes: u64,
    /// Channel by channel.
    pub pixels: Vec<u8>,
    /// The processor time that decoding and resizing took.
    pub time: Duration,
}

impl Cropper {
    pub fn new(options: DecodeOptions, seed: u64, levels: u8) -> Self {
        Self { decoder: Decoder::new(options), augmenter: Augmenter::default(), seed, levels }
    }

    /// What `transform` gives of the sample at each level. `jpeg` is the sample at `full`.
    pub fn crops(
        &mut self,
        sample: &Sample<'_>,
        jpeg: &[u8],
        transform: &Transform,
    ) -> Result<Vec<LevelCrop>> {
        let orientation = Orientation::from_exif(sample.orientation());
        let (view, ops) = transform.first_view(self.seed, sample.id(), sample.upright_size())?;
        let (views, len) =
            ([view.orientation(orientation)], 3 * (transform.size() as usize).pow(2));
        let (mut crops, mut pieces, mut bytes) = (Vec::new(), Vec::new(), 0);
        for level in 1..=self.levels {
            let (mut pixels, original) = (vec![0; len], sample.range(Section::Original));
            let start = ThreadTime::now();
            if level == self.levels && !original.is_empty() {
                bytes = original.end - original.start;
                self.crop_original(sample, &ops, &mut pixels)?;
            } else {
                let range = sample.range(Section::Level(level));
                let end = bytes + (range.end - range.start);
                pieces.push(&jpeg[bytes as usize..end as usize]);
                bytes = end;
                (self.decoder.decode(&pieces, &views))
                    .and_then(|mut image| image.render(0, Layout::ChannelsFirst, &mut pixels))
                    .map_err(|cause| sample.undecodable(cause))?;
            }
            crops.push(LevelCrop { bytes, pixels, time: start.elapsed() });
        }
        Ok(crops)
    }

    /// What `full` gives of a sample that it decodes from its original.
    fn crop_original(&mut self, sample: &Sample<'_>, ops: &[Op], out: &mut [u8]) -> Result<()> {
        let image = sample.image(Level::Full)?;
        let whole = Pixels::new(&image.pixels, sample.size(), 3).orientation(sample.orientation());
        (self.augmenter.apply_to(whole, ops))
            .and_then(|()| self.augmenter.write(&Output::new(Dtype::Uint8), &[], out))
            .map_err(|error| Error::Option { name: "size", problem: error.to_string() })
    }
}

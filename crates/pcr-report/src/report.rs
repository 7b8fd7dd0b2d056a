//! The figures. They serialise as the JSON of `pcr report`.

use serde::Serialize;

/// What a [`Survey`](crate::Survey) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The last part of the dataset's path or URL.
    pub name: String,
    /// The dataset's id.
    pub id: String,
    /// The samples in the dataset.
    pub samples: u64,
    /// How many of them have levels that were re-encoded as JPEG.
    pub reencoded: u64,
    /// How many of those have no original either, and so are lossy even at the last level.
    pub lossy: u64,
    /// How many samples' source files can be given back bit for bit.
    pub originals: u64,
    /// The bytes that the dataset spends on that.
    pub original_bytes: u64,
    /// The size of their source files.
    pub source_bytes: u64,
    /// The ladder's name.
    pub ladder: String,
    /// The level that the manifest recommends.
    pub standard_level: u8,
    /// How many samples were measured.
    pub measured: u64,
    /// The seed that chose them, and their training crops.
    pub seed: u64,
    /// The side in pixels of the crops that were compared.
    pub size: u32,
    /// Whether held-back bits were restored to the middle of their interval: in every image if
    /// the survey was told to, and otherwise in those whose levels were fitted for it.
    pub midpoint: bool,
    /// How many of the dataset's samples have levels that were fitted for that.
    pub fitted_for_midpoint: u64,
    /// The scales of MS-SSIM that fit in that size: five from 161 pixels.
    pub ms_ssim_scales: usize,
    /// The MS-SSIM that counts as passing.
    pub threshold: f64,
    /// The lowest level whose mean MS-SSIM is at least the threshold. Models often need more.
    pub lowest_passing_level: u8,
    /// The most [detail](TrainingFigures::detail_loss) that the recommended level may lose on average.
    pub max_detail_loss: f64,
    /// The most that it may lose at the 95th percentile.
    pub max_detail_loss_p95: f64,
    /// The level to train at: the lowest whose training crops are within both limits.
    pub recommended_level: u8,
    /// Every level, from 1.
    pub levels: Vec<LevelFigures>,
    /// How fast each level decodes. These are the only figures that vary from run to run.
    pub speeds: Vec<Speed>,
    /// The instruction set that they were timed with.
    pub isa: String,
    /// The level by whose MS-SSIM the examples were chosen: the recommended one, or the highest
    /// below it that loses anything.
    pub ranked_level: u8,
    /// The measured samples with the lowest MS-SSIM, lowest first.
    pub worst: Vec<Example>,
    /// Samples evenly spaced through the ranking of the others.
    pub typical: Vec<Example>,
    /// Every label, in order, counted over the whole dataset.
    pub classes: Vec<ClassCount>,
    /// The samples without a label.
    pub unlabelled: u64,
}

/// One level, compared with the last. Apart from `training`, quality is that of centre crops.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LevelFigures {
    /// Its number.
    pub level: u8,
    /// The bytes to read for the whole dataset, index included.
    pub bytes: u64,
    /// The PSNR in decibels of the mean squared error over all crops, unless that is zero.
    pub psnr: Option<f64>,
    /// The mean MS-SSIM.
    pub ms_ssim: f64,
    /// The standard error of that mean as an estimate for the whole dataset. It is zero when
    /// every sample was measured, and unknown from one sample of several.
    pub ms_ssim_error: Option<f64>,
    /// The fifth percentile of MS-SSIM.
    pub ms_ssim_p5: f64,
    /// The lowest MS-SSIM.
    pub ms_ssim_min: f64,
    /// The share of measured samples that reach the threshold, from 0 to 1.
    pub passing: f64,
    /// The quality of training crops.
    pub training: TrainingFigures,
}

/// One level, compared with the last on the random resized crops of a loader's first epoch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainingFigures {
    /// The mean share of fine detail that is missing or wrong, from 0 to 1.
    pub detail_loss: f64,
    /// The standard error of that mean, as for [`LevelFigures::ms_ssim_error`].
    pub detail_loss_error: Option<f64>,
    /// The 95th percentile of that share.
    pub detail_loss_p95: f64,
    /// The PSNR in decibels of the mean squared error over all crops, unless that is zero.
    pub psnr: Option<f64>,
    /// The mean MS-SSIM.
    pub ms_ssim: f64,
}

/// How fast one level decodes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Speed {
    /// The level's number.
    pub level: u8,
    /// Training crops for each second of one thread's processor time, unless the clock saw none pass.
    pub images_per_second: Option<f64>,
}

/// One sample that the page shows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its index in the dataset.
    pub id: u64,
    /// Its name in the source.
    pub key: String,
    /// Its class's name, if it has one.
    pub class: Option<String>,
    /// Pixels across, as stored.
    pub width: u32,
    /// Pixels down, as stored.
    pub height: u32,
    /// Every level, from 1.
    pub levels: Vec<ExampleLevel>,
}

/// One sample at one level.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExampleLevel {
    /// The level's number.
    pub level: u8,
    /// The sample's bytes up to this level, without its index entry.
    pub bytes: u64,
    /// In decibels, unless the crop is identical to the last level's.
    pub psnr: Option<f64>,
    /// From 0 to 1.
    pub ms_ssim: f64,
    #[serde(skip)]
    pub(crate) png: Vec<u8>,
}

/// The samples that have one label.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassCount {
    /// The label.
    pub label: i64,
    /// Its name, unless labels are plain integers.
    pub name: Option<String>,
    /// How many there are.
    pub samples: u64,
}

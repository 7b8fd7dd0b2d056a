//! Measuring a seeded share of a dataset.

use pcr_loader::{Dataset, DecodeOptions, Isa, Level, Transform};
use rayon::prelude::*;

use crate::census::{choose, class_name, count_classes};
use crate::crops::{Cropper, LevelCrop};
use crate::detail::{MAX_DETAIL_LOSS, MAX_DETAIL_LOSS_P95};
use crate::error::{Error, Result};
use crate::page;
use crate::quality::{psnr, scales};
use crate::report::{Example, ExampleLevel, LevelFigures, Report};
use crate::scores::{LevelScores, Quality, Score};

/// The largest side of the crops that a survey compares.
#[doc(hidden)]
pub const MAX_SIZE: u32 = 4096;
/// The most examples of each kind that a report holds.
#[doc(hidden)]
pub const MAX_EXAMPLES: usize = 50;

/// What to measure in a dataset. Apart from its timings, the report never depends on the threads.
#[derive(Clone, Debug)]
pub struct Survey {
    dataset: Dataset,
    samples: u64,
    seed: u64,
    size: u32,
    threshold: f64,
    midpoint: Option<bool>,
    examples: usize,
    threads: usize,
}

impl Survey {
    /// A survey at the dataset's training size.
    pub fn new(dataset: Dataset) -> Self {
        Self {
            size: dataset.manifest().packing().train_size,
            dataset,
            samples: 500,
            seed: 0,
            threshold: 0.95,
            midpoint: None,
            examples: 3,
            threads: pcr_loader::default_threads(),
        }
    }

    /// The most samples to measure. The default is 500.
    pub fn samples(self, samples: u64) -> Self {
        Self { samples, ..self }
    }

    /// The seed that chooses them, and their training crops. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The side of the crops that are compared.
    pub fn size(self, size: u32) -> Self {
        Self { size, ..self }
    }

    /// The MS-SSIM that counts as passing. The default is 0.95. It has no say in the recommended level.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Decodes with or without [`DecodeOptions::midpoint`]. By default, as in a loader, it is used
    /// for the images whose levels were fitted for it.
    pub fn midpoint(self, midpoint: bool) -> Self {
        Self { midpoint: Some(midpoint), ..self }
    }

    /// How many worst cases to show, and how many typical ones. The default is 3.
    pub fn examples(self, examples: usize) -> Self {
        Self { examples, ..self }
    }

    /// The threads that measure. The default is the loader's.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Measures the dataset.
    pub fn run(&self) -> Result<Report> {
        self.run_watched(|| ())
    }

    /// Measures the dataset, and calls `measured` after each sample, from any thread.
    pub fn run_watched(&self, measured: impl Fn() + Sync) -> Result<Report> {
        self.check()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build();
        pool.map_err(|error| Error::Thread(error.to_string()))?.install(|| self.measure(&measured))
    }

    fn check(&self) -> Result<()> {
        let refuse = |name, problem| Err(pcr_loader::Error::Option { name, problem }.into());
        let Self { size, threshold, examples, .. } = *self;
        if !(1..=MAX_SIZE).contains(&size) {
            refuse("size", format!("{size} is not from 1 to {MAX_SIZE}; give another size"))
        } else if !(0.0..=1.0).contains(&threshold) {
            refuse("threshold", format!("{threshold} is not from 0 to 1"))
        } else if examples > MAX_EXAMPLES {
            refuse("examples", format!("{examples} is more than {MAX_EXAMPLES}"))
        } else if self.samples == 0 {
            refuse("samples", "give at least 1".into())
        } else if self.threads == 0 {
            refuse("threads", "give at least 1".into())
        } else if self.dataset.is_empty() {
            Err(Error::Empty(self.dataset.store().location().to_string()))
        } else {
            Ok(())
        }
    }

    fn measure(&self, measured: &(impl Fn() + Sync)) -> Result<Report> {
        let manifest = self.dataset.manifest();
        let (classes, unlabelled) = count_classes(&self.dataset)?;
        let ids = choose(manifest.samples(), self.samples, self.seed);
        let score =
            |cropper: &mut Cropper, &id: &u64| self.score(cropper, id).inspect(|_| measured());
        let scores: Vec<_> =
            ids.par_iter().map_init(|| self.cropper(), score).collect::<Result<_>>()?;
        let at = |level: u8| LevelScores {
            level,
            scores: scores.iter().map(|sample| sample[usize::from(level) - 1]).collect(),
            unmeasured: 1.0 - scores.len() as f64 / self.dataset.len() as f64,
        };
        let figures = |level| at(level).figures(manifest.level_bytes(level), self.threshold);
        let levels: Vec<_> = (1..=manifest.levels()).map(figures).collect();
        let passing = levels.iter().find(|level| level.ms_ssim >= self.threshold);
        let enough = levels.iter().find(|LevelFigures { training, .. }| {
            training.detail_loss <= MAX_DETAIL_LOSS
                && training.detail_loss_p95 <= MAX_DETAIL_LOSS_P95
        });
        let recommended_level = enough.map_or(manifest.levels(), |level| level.level);

        // A level that loses nothing cannot tell samples apart.
        let lossy = levels[..recommended_level.into()].iter().rfind(|level| level.psnr.is_some());
        let ranked_level = lossy.map_or(1, |level| level.level);
        let ranked = at(ranked_level).scores.into_iter().map(|score| score.centre.ms_ssim);
        let mut ranking: Vec<_> = ranked.zip(ids).collect();
        ranking.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (worst, others) = ranking.split_at(self.examples.min(ranking.len()));
        let count = self.examples.min(others.len());
        let typical: Vec<_> =
            (0..count).map(|n| others[(2 * n + 1) * others.len() / (2 * count)]).collect();
        let examples = |chosen: &[(f64, u64)]| -> Result<Vec<_>> {
            chosen.par_iter().map(|&(_, id)| self.example(id)).collect()
        };

        Ok(Report {
            name: short_name(self.dataset.store().location()).into(),
            id: manifest.id().to_string(),
            samples: manifest.samples(),
            reencoded: manifest.reencoded(),
            lossy: manifest.lossy(),
            originals: manifest.originals(),
            original_bytes: manifest.original_bytes(),
            source_bytes: manifest.source_bytes(),
            ladder: manifest.packing().ladder.clone(),
            standard_level: manifest.standard_level(),
            measured: scores.len() as u64,
            seed: self.seed,
            size: self.size,
            midpoint: self.midpoint.unwrap_or(manifest.fitted_for_midpoint() > 0),
            fitted_for_midpoint: manifest.fitted_for_midpoint(),
            ms_ssim_scales: scales(self.size as usize),
            threshold: self.threshold,
            lowest_passing_level: passing.map_or(manifest.levels(), |level| level.level),
            max_detail_loss: MAX_DETAIL_LOSS,
            max_detail_loss_p95: MAX_DETAIL_LOSS_P95,
            recommended_level,
            levels,
            speeds: (1..=manifest.levels()).map(|level| at(level).speed()).collect(),
            isa: Isa::best().to_string(),
            ranked_level,
            worst: examples(worst)?,
            typical: examples(&typical)?,
            classes,
            unlabelled,
        })
    }

    fn cropper(&self) -> Cropper {
        let options = DecodeOptions::default().as_fitted();
        let options = self.midpoint.map_or(options, |midpoint| options.midpoint(midpoint));
        Cropper::new(options, self.seed, self.dataset.manifest().levels())
    }

    fn score(&self, cropper: &mut Cropper, id: u64) -> Result<Vec<Score>> {
        let sample = self.dataset.sample(id)?;
        let jpeg = sample.jpeg(Level::Full)?;
        // The centre crops come first, so that growing the decoder's memory is not timed.
        let centre = cropper.crops(&sample, &jpeg, &Transform::center_crop(self.size))?;
        let training = cropper.crops(&sample, &jpeg, &Transform::random_resized_crop(self.size))?;
        Ok(Score::of_levels(&centre, &training, self.size as usize))
    }

    fn example(&self, id: u64) -> Result<Example> {
        let (sample, transform) = (self.dataset.sample(id)?, Transform::center_crop(self.size));
        let crops = self.cropper().crops(&sample, &sample.jpeg(Level::Full)?, &transform)?;
        let scores = Quality::of_levels(&crops, self.size as usize);
        let level = |((crop, score), level): ((&LevelCrop, Quality), u8)| ExampleLevel {
            level,
            bytes: crop.bytes,
            psnr: psnr(score.squared_error),
            ms_ssim: score.ms_ssim,
            png: page::png(&crop.pixels, self.size),
        };
        Ok(Example {
            id,
            key: sample.key()?.into(),
            class: class_name(&self.dataset, sample.label()),
            width: sample.size().0,
            height: sample.size().1,
            levels: crops.iter().zip(scores).zip(1..=u8::MAX).map(level).collect(),
        })
    }
}

/// Pages get passed around, so they leave out a location's folders, user and query.
fn short_name(location: &str) -> &str {
    let ends: &[char] = if location.contains("://") { &['?', '#'] } else { &[] };
    let path = location.split(ends).next().unwrap_or_default();
    let starts: &[char] = if ends.is_empty() { &['/', '\\'] } else { &['/', '@'] };
    path.rsplit(starts).find(|part| !part.is_empty()).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use pcr_testkit::site::Site;

    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_failed_read_keeps_its_kind_and_the_systems_error() {
        let site = Site::new();
        let (dataset, record) = (Dataset::open(site.dataset()).unwrap(), site.record(0));
        std::fs::remove_file(&record).unwrap();
        std::os::unix::fs::symlink(&record, &record).unwrap();
        let error = Survey::new(dataset).samples(1).run().unwrap_err();
        let mut sources = std::iter::successors(error.source(), |&cause| cause.source());
        let system = sources.find_map(|cause| cause.downcast_ref::<io::Error>()).unwrap();
        assert_eq!(error.kind(), system.kind());
        assert_eq!(system.kind(), record.metadata().unwrap_err().kind());
    }

    #[test]
    fn a_name_is_the_last_part_of_a_location() {
        let locations = ["/data/a#1@2.pcr/", "https://u:p@host/x/a.pcr?sig=b/c", "http://u:p@host"];
        assert_eq!(locations.map(short_name), ["a#1@2.pcr", "a.pcr", "host"]);
    }
}

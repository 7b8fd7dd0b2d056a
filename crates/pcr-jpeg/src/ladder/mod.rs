//! Ladders: which scans an image gets, and in which level each goes.

mod adaptive;
mod grain;
mod rate_distortion;
mod script;
mod statistics;

pub(crate) use grain::describe_grain;

use crate::coefficients::Coefficients;
use crate::syntax::{Frame, ScanSpec};
use crate::{Isa, Result};

/// A scan and its level, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Step {
    pub level: usize,
    pub spec: ScanSpec,
}

/// Says which scans an image gets, and in which level each goes. The last level is lossless.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ladder {
    name: &'static str,
    levels: usize,
    standard: usize,
    scans: Scans,
    script: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Scans {
    Baseline,
    /// The same for every image, as written for `components` components.
    Fixed {
        steps: Vec<Step>,
        components: usize,
    },
    Adaptive {
        train_size: u32,
    },
}

/// A scan of a built-in ladder: level from 1, components, band, and bits held before and after.
type Row = (usize, &'static [usize], (u8, u8), (u8, u8));

const LIBJPEG: [Row; 10] = [
    (1, &[0, 1, 2], (0, 0), (0, 1)),
    (2, &[0], (1, 5), (0, 2)),
    (3, &[2], (1, 63), (0, 1)),
    (4, &[1], (1, 63), (0, 1)),
    (5, &[0], (6, 63), (0, 2)),
    (6, &[0], (1, 63), (2, 1)),
    (7, &[0, 1, 2], (0, 0), (1, 0)),
    (8, &[2], (1, 63), (1, 0)),
    (9, &[1], (1, 63), (1, 0)),
    (10, &[0], (1, 63), (1, 0)),
];

const SPECTRAL: [Row; 11] = [
    (1, &[0], (0, 0), (0, 0)),
    (1, &[1], (0, 0), (0, 0)),
    (1, &[2], (0, 0), (0, 0)),
    (2, &[0], (1, 5), (0, 0)),
    (3, &[0], (6, 14), (0, 0)),
    (3, &[1], (1, 5), (0, 0)),
    (3, &[2], (1, 5), (0, 0)),
    (4, &[0], (15, 27), (0, 0)),
    (5, &[0], (28, 63), (0, 0)),
    (5, &[1], (6, 63), (0, 0)),
    (5, &[2], (6, 63), (0, 0)),
];

impl Ladder {
    /// Six levels fitted to each image, so that a level means the same quality in a crop of
    /// `train_size` pixels whatever the image's size and compression. `standard` is 4.
    pub fn adaptive(train_size: u32) -> Self {
        let scans = Scans::Adaptive { train_size: train_size.max(1) };
        Self {
            name: "adaptive",
            levels: adaptive::LEVELS,
            standard: adaptive::STANDARD,
            scans,
            script: None,
        }
    }

    /// Five levels of frequency bands with no bits held back: the fastest to decode in full.
    /// `standard` is 4.
    pub fn spectral() -> Self {
        Self::built_in("spectral", &SPECTRAL, 4)
    }

    /// libjpeg's ten scans, a level each, as in the paper. `standard` is 5.
    pub fn libjpeg() -> Self {
        Self::built_in("libjpeg", &LIBJPEG, 5)
    }

    /// A level for each scan of a script in the syntax of `jpegtran -scans`.
    ///
    /// If the script leaves bits unsent, one more level sends them. Components that an image
    /// lacks are passed over, and those that the script lacks get the scans of component 0. A
    /// sequential script gives one level with a baseline scan. `standard` is the middle level.
    pub fn from_script(text: &str) -> Result<Self> {
        let (scans, levels) = script::parse(text)?;
        Ok(Self {
            name: "script",
            levels,
            standard: levels.div_ceil(2),
            scans,
            script: Some(text.to_owned()),
        })
    }

    /// `adaptive`, `spectral`, `libjpeg` or `script`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The level to recommend for training, counted from 1.
    pub fn standard_level(&self) -> usize {
        self.standard
    }

    /// The size that [`Self::adaptive`] was given. Other ladders have none.
    pub fn train_size(&self) -> Option<u32> {
        match self.scans {
            Scans::Adaptive { train_size } => Some(train_size),
            _ => None,
        }
    }

    /// The text that [`Self::from_script`] was given.
    pub fn script(&self) -> Option<&str> {
        self.script.as_deref()
    }

    /// Whether its levels are fitted for restoring held-back bits. Images that hold bits back
    /// then say so, for [`DecodeOptions::as_fitted`](crate::DecodeOptions::as_fitted).
    #[doc(hidden)]
    pub fn is_fitted(&self) -> bool {
        self.is_adaptive()
    }

    fn built_in(name: &'static str, rows: &[Row], standard: usize) -> Self {
        let step = |&(level, components, band, bits): &Row| Step {
            level: level - 1,
            spec: ScanSpec::new(components.iter().copied(), band, bits),
        };
        let scans = Scans::Fixed { steps: rows.iter().map(step).collect(), components: 3 };
        Self { name, levels: rows[rows.len() - 1].0, standard, scans, script: None }
    }

    pub(crate) fn is_adaptive(&self) -> bool {
        matches!(self.scans, Scans::Adaptive { .. })
    }

    /// Appends scans that together send every bit of an image.
    pub(crate) fn plan(
        &self,
        frame: &Frame,
        coefficients: &Coefficients,
        isa: Isa,
        out: &mut Vec<Step>,
    ) {
        let count = frame.components.len();
        match &self.scans {
            Scans::Baseline => out.push(baseline(count)),
            Scans::Adaptive { train_size } => {
                adaptive::plan(frame, coefficients, *train_size, isa, out)
            }
            Scans::Fixed { steps, components } => {
                for &Step { level, spec } in steps {
                    let model = |c: usize| if c < *components { c as u8 } else { 0 };
                    let present = (0..count).filter(|&c| spec.components().contains(&model(c)));
                    if spec.ss > 0 {
                        out.extend(
                            present.map(|c| Step { level, spec: spec.with_components([c]) }),
                        );
                    } else if present.clone().next().is_some() {
                        out.push(Step { level, spec: spec.with_components(present) });
                    }
                }
                // A script may start with components that the image lacks.
                out[0].level = 0;
            }
        }
    }
}

fn baseline(components: usize) -> Step {
    Step { level: 0, spec: ScanSpec::new(0..components, (0, 63), (0, 0)) }
}

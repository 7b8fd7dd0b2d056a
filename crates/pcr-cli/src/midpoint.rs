//! Whether the bits that a level holds back are restored to the middle of their interval.

use pcr_format::Manifest;

/// The flags of the commands that decode levels.
#[derive(clap::Args)]
#[group(skip)]
pub struct Midpoint {
    /// Restore held-back bits to the middle of their interval, and add grain to fitted images [default: in fitted images]
    #[arg(long, overrides_with = "no_midpoint")]
    midpoint: bool,
    /// Take held-back bits as zero, as other JPEG decoders do
    #[arg(long)]
    no_midpoint: bool,
}

impl Midpoint {
    /// `None` leaves the choice to each image.
    pub fn choice(&self) -> Option<bool> {
        (self.midpoint || self.no_midpoint).then_some(self.midpoint)
    }
}

/// What loaders do with this dataset unless they are told otherwise.
pub fn describe(manifest: &Manifest) -> String {
    match (manifest.fitted_for_midpoint(), manifest.samples()) {
        (0, _) => "off by default; the levels were not fitted for it".into(),
        (fitted, all) if fitted == all => "on by default; the levels were fitted for it".into(),
        (fitted, all) => {
            format!("on by default for {fitted} of {all} samples, whose levels were fitted for it")
        }
    }
}

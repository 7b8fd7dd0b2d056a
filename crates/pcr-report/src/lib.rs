//! Measures what each level of a dataset costs and keeps, and shows it on one HTML page.
//!
//! ```
//! # let site = pcr_testkit::site::Site::new();
//! # std::fs::rename(site.dataset(), site.root().join("train.pcr"))?;
//! # std::env::set_current_dir(site.root())?;
//! let dataset = pcr_loader::Dataset::open("train.pcr")?;
//! let report = pcr_report::Survey::new(dataset).samples(20).run()?;
//! println!("level {} is enough", report.recommended_level);
//! std::fs::write("report.html", report.to_html())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod census;
mod crops;
mod detail;
mod error;
mod page;
mod quality;
mod report;
mod scores;
mod survey;
#[doc(hidden)]
pub mod svg;

pub use error::{Error, Result};
pub use report::{ClassCount, Example, ExampleLevel, LevelFigures, Report, Speed, TrainingFigures};
pub use survey::{MAX_EXAMPLES, MAX_SIZE, Survey};

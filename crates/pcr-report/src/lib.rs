//! Measures what each level of a dataset costs and keeps, and shows it on one HTML page.
//!
//! ```no_run
//! let dataset = pcr_loader::Dataset::open("train.pcr")?;
//! let report = pcr_report::Survey::new(dataset).threshold(0.97).run()?;
//! println!("level {} is enough", report.lowest_passing_level);
//! std::fs::write("report.html", report.to_html())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod census;
mod crops;
mod error;
mod page;
mod quality;
mod report;
mod survey;

pub use error::{Error, Result};
pub use report::{ClassCount, Example, ExampleLevel, LevelFigures, Report};
pub use survey::{LARGEST_SIZE, MOST_EXAMPLES, Survey};

//! The argument that names a dataset to read.

use std::path::PathBuf;
use std::sync::Arc;

use pcr_store::{Options, Store};

#[derive(clap::Args)]
pub struct Location {
    /// The dataset's folder or URL
    dataset: PathBuf,
    /// How to reach it, such as endpoint=URL, anonymous=true or timeout=SECONDS (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    storage_option: Vec<(String, String)>,
}

pub fn parse_option(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE, such as anonymous=true")?;
    Ok((key.into(), value.into()))
}

impl Location {
    /// For reading samples, in any order.
    pub fn open(&self) -> pcr_loader::Result<pcr_loader::Dataset> {
        pcr_loader::Dataset::open_with(
            &self.dataset,
            &Options::from_iter(self.storage_option.clone()),
        )
    }

    /// For going through records.
    pub fn store(&self) -> pcr_loader::Result<Arc<dyn Store>> {
        Ok(self.open()?.store().clone())
    }
}

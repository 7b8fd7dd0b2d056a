//! The arguments that name a dataset, and say how to reach it.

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

/// For a command that reads in one place and writes in another.
#[derive(clap::Args)]
pub struct StorageArgs {
    /// How to reach URLs, such as endpoint=URL, profile=NAME or timeout=SECONDS (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    storage_option: Vec<(String, String)>,
    /// How to reach the output, in place of every --storage-option (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    output_storage_option: Vec<(String, String)>,
}

impl StorageArgs {
    pub fn input(&self) -> Options {
        Options::from_iter(self.storage_option.clone())
    }

    pub fn output(&self) -> Options {
        match self.output_storage_option.is_empty() {
            true => self.input(),
            false => Options::from_iter(self.output_storage_option.clone()),
        }
    }
}

pub fn parse_option(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE, such as anonymous=true")?;
    Ok((key.into(), value.into()))
}

impl Location {
    pub fn options(&self) -> Options {
        Options::from_iter(self.storage_option.clone())
    }

    /// For reading samples, in any order.
    pub fn open(&self) -> pcr_loader::Result<pcr_loader::Dataset> {
        pcr_loader::Dataset::open_with(&self.dataset, &self.options())
    }

    /// For going through records.
    pub fn store(&self) -> pcr_loader::Result<Arc<dyn Store>> {
        Ok(self.open()?.store().clone())
    }
}

//! Stands in for the Parquet reader in a build without it.

use std::ops::ControlFlow;
use std::path::Path;

use pcr_format::Value;

use crate::error::{Error, Result};
use crate::source::options::Options;
use crate::source::sink::Sink;

fn refuse(path: &Path) -> Result<()> {
    Err(Error::in_source(path, "build with the feature `parquet` to read it"))
}

pub(super) fn holds_images(_: &Path) -> Result<bool> {
    Ok(true)
}

pub(super) fn read(path: &Path, _: &Options, _: &mut Sink) -> Result<()> {
    refuse(path)
}

pub(super) fn each_row(
    path: &Path,
    _: impl FnMut(u64, Vec<(String, Value)>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    refuse(path)
}

//! Where samples come from. A source is an iterator of [`Item`]s, read once and in order.

mod folder;

use std::path::{Path, PathBuf};

use crate::{Rejection, Result};

/// One thing found in a source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// An image to pack.
    Sample(Input),
    /// A class that exists even if no sample has it.
    Class(String),
    /// Something that should have been a sample, and cannot be.
    Rejected(Rejection),
    /// The key of a file that was never meant as a sample, such as a licence beside the class folders.
    Ignored(String),
}

/// An image in any supported format, with its key and label.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The sample's name, which is unique in the source. `/` separates folders.
    pub key: String,
    /// What the sample is.
    pub label: Label,
    /// The image file.
    pub data: Data,
}

impl Input {
    /// A sample to pack.
    pub fn new(key: impl Into<String>, label: Label, data: Data) -> Self {
        Self { key: key.into(), label, data }
    }
}

/// A sample's label. One source cannot mix class names with integers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Label {
    /// The sample has none.
    None,
    /// A class name. Its index is its place among the sorted names, as in torchvision's `ImageFolder`.
    Class(String),
    /// An integer, which keeps its value.
    Integer(i64),
}

/// The bytes of an image file, or where to find them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Data {
    /// A file that can be read later, in any order.
    File(PathBuf),
    /// The bytes themselves. They wait on the output's disk until the shuffle is known.
    Bytes(Vec<u8>),
}

/// The items of each path in turn. All paths are opened first, so a mistyped one fails at once.
pub fn open(paths: &[impl AsRef<Path>]) -> Result<Box<dyn Iterator<Item = Result<Item>>>> {
    let sources: Result<Vec<_>> = paths.iter().map(|path| folder::open(path.as_ref())).collect();
    Ok(Box::new(sources?.into_iter().flatten()))
}

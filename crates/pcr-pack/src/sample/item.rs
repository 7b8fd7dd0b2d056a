//! What a source gives.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use pcr_format::{FieldType, Manifest, Value};
use pcr_jpeg::PixelFormat;

use crate::error::{Error, Rejection, Result};
use crate::sample::stored::Stored;

/// One thing found in a source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// An image to pack.
    Sample(Input),
    /// A sample that is not packed, but whose class and fields the dataset lists all the same.
    #[doc(hidden)]
    OtherSplit(Input),
    /// A class that exists even if no sample has it.
    Class(String),
    /// Classes in the order that the source numbers them.
    Classes(Vec<String>),
    /// The classes that the next samples' `box_labels` and `mask` mean, by number. A number that no
    /// class has is `None`.
    #[doc(hidden)]
    Categories(Vec<Option<String>>),
    /// Something that should have been a sample, and cannot be.
    Rejected(Rejection),
    /// The key of a file that was never meant as a sample, such as a licence beside the class folders.
    Ignored(String),
    /// A line for the user on how the source was understood.
    Note(String),
    /// A note that may mean wrong labels, with the option that would change them.
    Warning(String),
    /// The location and manifest of the dataset whose samples follow. They settle the options that were
    /// not given.
    #[doc(hidden)]
    Dataset(PathBuf, Box<Manifest>),
    /// Classes that must keep their numbers, since a field of the dataset at this location may hold those.
    #[doc(hidden)]
    FixedClasses(PathBuf, Vec<String>),
    /// A field that exists, with at least this type, even if no sample has it. Such fields come first.
    #[doc(hidden)]
    Field(String, FieldType),
}

impl Item {
    pub(crate) fn rejected(key: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Rejected(Rejection::new(key, reason))
    }
}

impl From<Input> for Item {
    fn from(input: Input) -> Self {
        Self::Sample(input)
    }
}

/// An image in any supported format, with its key, label and fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The sample's name, which is unique in the source. `/` separates folders.
    pub key: String,
    /// What the sample is.
    pub label: Label,
    /// The image file.
    pub data: Data,
    /// Its other values, by name. A field gets the narrowest type that holds all samples' values.
    pub fields: Vec<(String, Value)>,
}

impl Input {
    /// A sample without fields.
    pub fn new(key: impl Into<String>, label: Label, data: Data) -> Self {
        Self { key: key.into(), label, data, fields: Vec::new() }
    }

    /// The same sample with one more field.
    #[must_use]
    pub fn field(mut self, name: impl Into<String>, value: Value) -> Self {
        self.fields.push((name.into(), value));
        self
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
    /// Any number of class names or integers. The sample gets no single label. Its field
    /// [`labels`](pcr_format::LABELS_FIELD) holds the classes' numbers, in ascending order.
    Several(Vec<Label>),
}

impl Label {
    /// The class names and integers in it.
    pub(crate) fn each(&self) -> Vec<&Self> {
        match self {
            Self::None => Vec::new(),
            Self::Several(labels) => labels.iter().flat_map(Self::each).collect(),
            single => vec![single],
        }
    }
}

/// The name or the integer, or several with commas between. No label prints as nothing.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Class(name) => f.write_str(name),
            Self::Integer(value) => value.fmt(f),
            _ => {
                f.write_str(&Vec::from_iter(self.each().iter().map(ToString::to_string)).join(", "))
            }
        }
    }
}

/// The bytes of an image file, or where to find them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Data {
    /// A file that can be read later, in any order.
    File(PathBuf),
    /// A stretch of such a file, as a member of a tar is.
    Range {
        /// The file.
        path: PathBuf,
        /// The image's bytes in it.
        range: Range<u64>,
    },
    /// The bytes themselves. They wait on the output's disk until the shuffle is known.
    Bytes(Vec<u8>),
    /// A sample of a dataset, with all its levels and its original if it has one.
    #[doc(hidden)]
    Stored(Box<Stored>),
}

impl Data {
    /// Decoded pixels, row by row. They wait as a PNG file, and are packed as one is.
    pub fn from_pixels(
        pixels: &[u8],
        width: u32,
        height: u32,
        format: PixelFormat,
    ) -> Result<Self> {
        let (colour, channels) = match format {
            PixelFormat::Gray => (ExtendedColorType::L8, 1),
            _ => (ExtendedColorType::Rgb8, 3),
        };
        let found = pixels.len();
        let wrong =
            || Error::Misuse(format!("{found} bytes are not a {width}x{height} {format:?} image"));
        if found as u128 != u128::from(width) * u128::from(height) * channels {
            return Err(wrong());
        }
        let mut file = Vec::new();
        PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Up)
            .write_image(pixels, width, height, colour)
            .map_err(|_| wrong())?;
        Ok(Self::Bytes(file))
    }
}

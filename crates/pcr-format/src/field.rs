//! Typed values that a sample carries beside its label.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Section};

/// The most fields that a dataset may have.
pub const MAX_FIELDS: usize = 1024;
/// The largest value of a field, in bytes as stored, without its type code.
pub const MAX_FIELD_BYTES: usize = 64 << 20;

/// The field of `ints` in which a multi-label dataset has each sample's class numbers.
pub const LABELS_FIELD: &str = "labels";
/// The field of `ints` that has the class number of each box.
#[doc(hidden)]
pub const BOX_LABELS_FIELD: &str = "box_labels";

/// What a field holds. It prints as `int`, `float`, `ints`, `floats`, `text`, `json` or `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldType {
    /// A signed 64-bit integer.
    Int = 1,
    /// A 64-bit float.
    Float = 2,
    /// A [`List`] of integers.
    Ints = 3,
    /// A [`List`] of floats.
    Floats = 4,
    /// UTF-8 text.
    Text = 5,
    /// The text of one JSON value.
    Json = 6,
    /// Any bytes.
    Bytes = 7,
}

const TYPE_NAMES: [(FieldType, &str); 7] = [
    (FieldType::Int, "int"),
    (FieldType::Float, "float"),
    (FieldType::Ints, "ints"),
    (FieldType::Floats, "floats"),
    (FieldType::Text, "text"),
    (FieldType::Json, "json"),
    (FieldType::Bytes, "bytes"),
];

impl FieldType {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        TYPE_NAMES.get(usize::from(code).checked_sub(1)?).map(|&(kind, _)| kind)
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(TYPE_NAMES[*self as usize - 1].1)
    }
}

impl FromStr for FieldType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = TYPE_NAMES.iter().find(|(_, name)| *name == text).map(|&(kind, _)| kind);
        found.ok_or_else(|| Error::Misuse(format!("{text:?} is not a type of field")))
    }
}

/// One of a dataset's fields, from [`Manifest::field`](crate::Manifest::field).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub(crate) number: u16,
    pub(crate) name: String,
    pub(crate) kind: FieldType,
}

impl Field {
    /// The field's name, which no other field of the dataset has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of all its values.
    pub fn kind(&self) -> FieldType {
        self.kind
    }

    /// The section that holds its values, for planning reads.
    pub fn section(&self) -> Section {
        Section::Field(self.number)
    }

    /// Where `fields` has this name, or else the first that differs from it only in letter case.
    #[doc(hidden)]
    pub fn position(fields: &[Self], name: &str) -> Option<usize> {
        let is_like = |field: &Self| field.name.to_lowercase() == name.to_lowercase();
        let exact = fields.iter().position(|field| field.name == name);
        exact.or_else(|| fields.iter().position(is_like))
    }
}

/// Numbers in a row, or in rows of one width, as boxes are.
#[derive(Clone, Debug, PartialEq)]
pub struct List<T> {
    values: Vec<T>,
    /// 0 for a flat list.
    width: u32,
}

impl<T> List<T> {
    /// `values` as rows of `width`, unless that is 0 or does not divide them.
    pub fn rows(values: Vec<T>, width: u32) -> Option<Self> {
        (values.len().checked_rem(width as usize) == Some(0)).then_some(Self { values, width })
    }

    /// All the numbers, row after row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The length of each row, unless the list is flat.
    pub fn width(&self) -> Option<u32> {
        (self.width > 0).then_some(self.width)
    }

    /// A list of the same shape.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        List { values: self.values.into_iter().map(convert).collect(), width: self.width }
    }

    fn parse(body: &[u8], number: fn([u8; 8]) -> T) -> Option<Self> {
        let (width, rest) = body.split_first_chunk()?;
        let (numbers, []) = rest.as_chunks() else { return None };
        let values = numbers.iter().copied().map(number).collect();
        match u32::from_le_bytes(*width) {
            0 => Some(Self { values, width: 0 }),
            width => Self::rows(values, width),
        }
    }

    fn put(&self, out: &mut Vec<u8>, bytes: impl Fn(&T) -> [u8; 8]) {
        out.extend(self.width.to_le_bytes());
        out.extend(self.values.iter().flat_map(bytes));
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(values: Vec<T>) -> Self {
        Self { values, width: 0 }
    }
}

/// One sample's value of a field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An integer.
    Int(i64),
    /// A float, kept to the bit.
    Float(f64),
    /// Integers, such as several labels.
    Ints(List<i64>),
    /// Floats, such as boxes.
    Floats(List<f64>),
    /// Text, such as a caption.
    Text(String),
    /// The text of one JSON value.
    Json(String),
    /// Any bytes, such as a mask in a PNG file.
    Bytes(Vec<u8>),
}

impl Value {
    /// The value's type.
    pub fn kind(&self) -> FieldType {
        match self {
            Self::Int(_) => FieldType::Int,
            Self::Float(_) => FieldType::Float,
            Self::Ints(_) => FieldType::Ints,
            Self::Floats(_) => FieldType::Floats,
            Self::Text(_) => FieldType::Text,
            Self::Json(_) => FieldType::Json,
            Self::Bytes(_) => FieldType::Bytes,
        }
    }

    /// The size that [`MAX_FIELD_BYTES`] limits.
    #[doc(hidden)]
    pub fn stored_len(&self) -> usize {
        match self {
            Self::Int(_) | Self::Float(_) => 8,
            Self::Ints(list) => 4 + 8 * list.values.len(),
            Self::Floats(list) => 4 + 8 * list.values.len(),
            Self::Text(text) | Self::Json(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// The value as a record stores it. That is never empty, since an empty piece is no value.
    #[doc(hidden)]
    pub fn to_piece(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(1 + self.stored_len());
        out.push(self.kind() as u8);
        match self {
            Self::Int(value) => out.extend(value.to_le_bytes()),
            Self::Float(value) => out.extend(value.to_le_bytes()),
            Self::Ints(list) => list.put(&mut out, |value| value.to_le_bytes()),
            Self::Floats(list) => list.put(&mut out, |value| value.to_le_bytes()),
            Self::Text(text) | Self::Json(text) => out.extend(text.as_bytes()),
            Self::Bytes(bytes) => out.extend(bytes),
        }
        out
    }

    /// The value in a piece, if it holds one.
    #[doc(hidden)]
    pub fn from_piece(piece: &[u8]) -> Option<Self> {
        let (&code, body) = piece.split_first()?;
        Some(match FieldType::from_code(code)? {
            FieldType::Int => Self::Int(i64::from_le_bytes(body.try_into().ok()?)),
            FieldType::Float => Self::Float(f64::from_le_bytes(body.try_into().ok()?)),
            FieldType::Ints => Self::Ints(List::parse(body, i64::from_le_bytes)?),
            FieldType::Floats => Self::Floats(List::parse(body, f64::from_le_bytes)?),
            FieldType::Text => Self::Text(str::from_utf8(body).ok()?.into()),
            FieldType::Json => Self::Json(str::from_utf8(body).ok()?.into()),
            FieldType::Bytes => Self::Bytes(body.into()),
        })
    }
}

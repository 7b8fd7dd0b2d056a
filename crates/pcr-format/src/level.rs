use std::fmt;
use std::str::FromStr;

use crate::Error;

/// How much of each image to read. [`Manifest::resolve`](crate::Manifest::resolve) turns it into a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// The level that the dataset recommends for training.
    Standard,
    /// The last level, which is lossless.
    #[default]
    Full,
    /// A level counted from 1.
    Number(u8),
}

impl From<u8> for Level {
    fn from(number: u8) -> Self {
        Self::Number(number)
    }
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.parse()) {
            ("standard", _) => Ok(Self::Standard),
            ("full", _) => Ok(Self::Full),
            (_, Ok(number @ 1..)) => Ok(Self::Number(number)),
            _ => Err(Error::Misuse(format!(
                "{text:?} is not a level; give `standard`, `full` or a number from 1 to 255"
            ))),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standard => f.pad("standard"),
            Self::Full => f.pad("full"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

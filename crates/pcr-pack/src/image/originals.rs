//! Whether source files are kept, and which values of a 16-bit one are shown.

use std::str::FromStr;

use crate::error::Error;

/// Whether a dataset can give its source files back, for [`Packer::originals`](crate::Packer::originals).
///
/// It is parsed from `keep` or `drop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Originals {
    /// A JPEG is stored with the little that it takes to rebuild it. Any other file is stored whole,
    /// beside its levels, and is what `full` decodes.
    Keep,
    /// Only the levels are stored, so an image that was not a JPEG is lossy at every level.
    Drop,
}

impl FromStr for Originals {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "keep" => Ok(Self::Keep),
            "drop" => Ok(Self::Drop),
            _ => Err(Error::Misuse(format!("{text:?} is neither keep nor drop"))),
        }
    }
}

/// The values of a 16-bit image that become 0 and 255, for [`Packer::window`](crate::Packer::window).
///
/// It is made from a pair, or parsed from `LOW,HIGH`.
///
/// ```
/// use pcr_pack::Window;
///
/// assert_eq!("0,4095".parse::<Window>()?, Window::from((0, 4095)));
/// # Ok::<(), pcr_pack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window(pub(crate) (u16, u16));

impl From<(u16, u16)> for Window {
    fn from(ends: (u16, u16)) -> Self {
        Self(ends)
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let ends = text
            .split_once([',', ':', '-'])
            .and_then(|(low, high)| Some((low.trim().parse().ok()?, high.trim().parse().ok()?)));
        ends.filter(|(low, high)| low < high).map(Self).ok_or_else(|| {
            let forms = "give LOW,HIGH, two integers from 0 to 65535 with the lower first";
            Error::Misuse(format!("{text:?} is not a window; {forms}"))
        })
    }
}

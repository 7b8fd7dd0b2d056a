//! The colour that shows through transparent pixels.

use std::str::FromStr;

use crate::error::Error;

/// A colour for [`Packer::background`](crate::Packer::background).
///
/// It is made from red, green and blue, or parsed from `white`, `black`, `gray`, `#RRGGBB` or `R,G,B`.
///
/// ```
/// use pcr_pack::Background;
///
/// assert_eq!("#ff8000".parse::<Background>()?, Background::from([255, 128, 0]));
/// # Ok::<(), pcr_pack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Background(pub(crate) [u8; 3]);

impl From<[u8; 3]> for Background {
    fn from(rgb: [u8; 3]) -> Self {
        Self(rgb)
    }
}

impl FromStr for Background {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const FORMS: &str = "white, black, gray, #RRGGBB, or R,G,B from 0 to 255";
        let rgb = parse(&text.trim().to_ascii_lowercase());
        rgb.map(Self)
            .ok_or_else(|| Error::Misuse(format!("{text:?} is not a colour; give {FORMS}")))
    }
}

fn parse(text: &str) -> Option<[u8; 3]> {
    // A shell takes a bare `#` for a comment, so it may be left out.
    let digits = text.strip_prefix('#').unwrap_or(text);
    match text {
        "white" => Some([255; 3]),
        "black" => Some([0; 3]),
        "gray" | "grey" => Some([128; 3]),
        _ if digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            let [_, rgb @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
            Some(rgb)
        }
        _ => {
            let values: Option<Vec<u8>> = text.split(',').map(|v| v.trim().parse().ok()).collect();
            values?.try_into().ok()
        }
    }
}

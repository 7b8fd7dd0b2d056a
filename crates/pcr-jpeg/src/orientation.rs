//! EXIF orientation: how stored pixels are turned to stand upright.

/// One of EXIF's eight orientations. The default is upright.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Orientation(u8);

impl Orientation {
    /// From the tag's value, 1 to 8. Any other value means upright, as it does to viewers.
    pub fn from_exif(value: u8) -> Self {
        Self(if (1..=8).contains(&value) { value - 1 } else { 0 })
    }

    /// The tag's value, 1 to 8.
    pub fn to_exif(self) -> u8 {
        self.0 + 1
    }

    /// The width and height of a stored image once it is upright.
    pub fn upright_size(self, (width, height): (u32, u32)) -> (u32, u32) {
        if self.transposes() { (height, width) } else { (width, height) }
    }

    pub(crate) fn transposes(self) -> bool {
        self.to_exif() >= 5
    }

    /// Whether the stored x and y axes run backwards in the upright image.
    pub(crate) fn reverses(self) -> [bool; 2] {
        [matches!(self.to_exif(), 2 | 3 | 7 | 8), matches!(self.to_exif(), 3 | 4 | 6 | 7)]
    }

    /// Reads the tag from the first directory of EXIF's TIFF structure.
    #[doc(hidden)]
    pub fn from_tiff(tiff: &[u8]) -> Option<Self> {
        const TAG: usize = 0x0112;
        const LONG: usize = 4;
        let big_endian = match tiff.get(..2)? {
            b"MM" => true,
            b"II" => false,
            _ => return None,
        };
        let number = |at: usize, len: usize| {
            let bytes = tiff.get(at..at.checked_add(len)?)?.iter();
            let push = |value: usize, byte: &u8| value << 8 | usize::from(*byte);
            Some(if big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
        };
        let directory = number(4, 4)?;
        let entry = (0..number(directory, 2)?)
            .map(|index| directory + 2 + 12 * index)
            .find(|&entry| number(entry, 2) == Some(TAG))?;
        let len = if number(entry + 2, 2)? == LONG { 4 } else { 2 };
        Some(Self::from_exif(number(entry + 8, len)?.try_into().ok()?))
    }
}

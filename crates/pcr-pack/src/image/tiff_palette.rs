//! TIFFs with an 8-bit palette, which the `image` crate refuses. It reads their indices once they are
//! marked as gray, and the colours are looked up afterwards.

const BITS_PER_SAMPLE: usize = 258;
const PHOTOMETRIC: usize = 262;
const COLOR_MAP: usize = 320;
const BLACK_IS_ZERO: u8 = 1;
const PALETTE: usize = 3;

/// A copy of the file that decodes to gray indices, and each index's colour. `None` for any other file.
pub(crate) fn split(file: &[u8]) -> Option<(Vec<u8>, Vec<[u8; 3]>)> {
    let is_big_endian = match file.first_chunk()? {
        b"MM\0*" => true,
        b"II*\0" => false,
        _ => return None,
    };
    let number = |at: usize, len: usize| {
        let bytes = file.get(at..)?.get(..len)?.iter();
        let push = |value: usize, &byte: &u8| value << 8 | usize::from(byte);
        Some(if is_big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    };
    let directory = number(4, 4)?;
    let rows = (0..number(directory, 2)?).map(|row| directory + 2 + 12 * row);
    let value_at = |tag| Some(rows.clone().find(|&row| number(row, 2) == Some(tag))? + 8);

    let photometric = value_at(PHOTOMETRIC)?;
    if number(photometric, 2)? != PALETTE || number(value_at(BITS_PER_SAMPLE)?, 2)? != 8 {
        return None;
    }
    // 256 reds, then the greens, then the blues, of 16 bits each.
    let map = file.get(number(value_at(COLOR_MAP)?, 4)?..)?.get(..3 * 512)?;
    let high_byte = usize::from(!is_big_endian);
    let colour = |index: usize| [0, 512, 1024].map(|start| map[start + 2 * index + high_byte]);
    let mut gray = file.to_vec();
    gray[photometric + usize::from(is_big_endian)] = BLACK_IS_ZERO;
    Some((gray, (0..256).map(colour).collect()))
}

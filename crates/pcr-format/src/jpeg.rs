const SOI_LEN: usize = 2;
const EOI: [u8; 2] = [0xFF, 0xD9];

/// Joins a sample's first pieces into a JPEG file, with `metadata` (which may be empty) back in its place.
pub fn assemble_jpeg(pieces: &[&[u8]], metadata: &[u8]) -> Vec<u8> {
    let (first, rest) = pieces.split_first().map_or((&[][..], &[][..]), |(&f, rest)| (f, rest));
    // JFIF requires its APP0 segment to come directly after SOI.
    let place = match *first {
        [_, _, 0xFF, 0xE0, high, low, ..] => {
            SOI_LEN + 2 + usize::from(u16::from_be_bytes([high, low]))
        }
        _ => SOI_LEN,
    };
    let (before, after) = first.split_at(place.min(first.len()));
    [&[before, metadata, after], rest, &[&EOI]].concat().concat()
}

//! Masks that the `png` crate writes, with each of its filters, against the values put in.

use png::{BitDepth, ColorType, Encoder, Filter};

use super::*;

/// Flat shapes with slanted edges, and a noisy band.
fn values((width, height): (usize, usize), bits: usize) -> Vec<u16> {
    let value = |x: usize, y: usize| match y % 11 {
        9 => x * x * 7919 + y,
        _ => (x + 2 * y) / 37 * 20_011 + usize::from(y % 7 > 3 && x > 20) * 771,
    };
    (0..width * height).map(|at| (value(at % width, at / width) % (1 << bits)) as u16).collect()
}

fn encode(values: &[u16], width: usize, bits: usize, colour: ColorType, filter: Filter) -> Vec<u8> {
    let pack = |row: &[u16]| -> Vec<u8> {
        if bits == 16 {
            return row.iter().flat_map(|value| value.to_be_bytes()).collect();
        }
        let shifted = |(at, &value): (usize, &u16)| (value as u8) << (8 - bits * (at + 1));
        row.chunks(8 / bits).map(|few| few.iter().enumerate().map(shifted).sum()).collect()
    };
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, (values.len() / width) as u32);
    encoder.set_color(colour);
    encoder.set_depth(BitDepth::from_u8(bits as u8).unwrap());
    encoder.set_filter(filter);
    if colour == ColorType::Indexed {
        encoder.set_palette(vec![9; 3 << bits]);
    }
    let mut writer = encoder.write_header().unwrap();
    // Small chunks, so that the pixels are spread over many.
    let mut stream = writer.stream_writer_with_size(50).unwrap();
    let data: Vec<_> = values.chunks(width).flat_map(pack).collect();
    std::io::Write::write_all(&mut stream, &data).unwrap();
    stream.finish().unwrap();
    writer.finish().unwrap();
    file
}

fn widened(mask: Mask<'_>) -> Vec<u16> {
    match mask.values {
        Values::U8(values) => values.iter().map(|&value| value.into()).collect(),
        Values::U16(values) => values.into(),
    }
}

#[test]
fn every_depth_and_filter_gives_its_values() {
    let (gray, palette) = (ColorType::Grayscale, ColorType::Indexed);
    let kinds = [(1, gray, 1), (2, gray, 85), (4, gray, 17), (8, gray, 1), (16, gray, 1)];
    let kinds = kinds.into_iter().chain([1, 2, 4, 8].map(|bits| (bits, palette, 1)));
    let mut decoder = MaskDecoder::default();
    for (bits, colour, scale) in kinds {
        for filter in [Filter::NoFilter, Filter::Sub, Filter::Up, Filter::Avg, Filter::Paeth] {
            for (width, height) in [(211, 24), (1, 3)] {
                let values = values((width, height), bits);
                let file = encode(&values, width, bits, colour, filter);
                let expected: Vec<_> = values.iter().map(|value| value * scale).collect();
                for rows in [u32::MAX, 2, 0] {
                    let found = widened(decoder.decode(&file, rows).unwrap());
                    let wanted = &expected[..width * height.min(rows as usize)];
                    assert_eq!(found, wanted, "{bits} {colour:?} {filter:?} {width} {rows}");
                }
            }
        }
    }
}

#[test]
fn a_cut_or_altered_file_never_panics() {
    let values = values((40, 12), 8);
    let file = encode(&values, 40, 8, ColorType::Grayscale, Filter::Paeth);
    let mut decoder = MaskDecoder::default();
    for at in 0..file.len() {
        if let Ok(mask) = decoder.decode(&file[..at], u32::MAX) {
            assert_eq!(widened(mask), values);
        }
        let mut altered = file.clone();
        altered[at] ^= 0x11;
        _ = decoder.decode(&altered, u32::MAX);
    }
    assert!(decoder.decode(&file[..file.len() / 2], u32::MAX).is_err());
}

#[test]
fn a_wrong_size_or_kind_is_named() {
    let mut file = encode(&[0; 6], 3, 8, ColorType::Grayscale, Filter::Up);
    let reason = |file: &[u8], image| check(file, image).unwrap_err().to_string();
    check(&file, (3, 2)).unwrap();
    assert!(reason(&file, (2, 3)).contains("it is 3×2, and its image is 2×3; turn it"));
    assert!(reason(&file, (6, 4)).contains("resize it"));
    assert!(reason(b"\xFF\xD8\xFF", (3, 2)).contains("not a PNG"));
    file[25] = 2;
    assert!(reason(&file, (3, 2)).contains("RGB colours"));
}

//! The example tables of the standard's annex K.

use super::{Class, Table};

/// The symbols with codes under 16 bits. The others follow in ascending order.
const LUMA_AC: [u8; 37] = [
    0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51, 0x61, 0x07,
    0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xA1, 0x08, 0x23, 0x42, 0xB1, 0xC1, 0x15, 0x52, 0xD1, 0xF0,
    0x24, 0x33, 0x62, 0x72, 0x82,
];
const CHROMA_AC: [u8; 43] = [
    0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61, 0x71,
    0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33, 0x52, 0xF0,
    0x15, 0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1,
];

impl Table {
    pub fn standard(class: Class, chroma: bool) -> Self {
        let counts = match (class, chroma) {
            (Class::Dc, false) => [0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0],
            (Class::Dc, true) => [0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0],
            (Class::Ac, false) => [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
            (Class::Ac, true) => [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
        };
        let mut symbols = std::array::from_fn(|size| if size < 12 { size as u8 } else { 0 });
        if class == Class::Ac {
            let short: &[u8] = if chroma { &CHROMA_AC } else { &LUMA_AC };
            let long = (0..=255).filter(|s| matches!(s & 15, 1..=10) && !short.contains(s));
            for (slot, symbol) in symbols.iter_mut().zip(short.iter().copied().chain(long)) {
                *slot = symbol;
            }
        }
        Self { counts, symbols }
    }
}

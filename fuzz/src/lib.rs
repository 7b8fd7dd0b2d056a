//! What the JPEG targets share.

const MOST_PIXELS: u32 = 1 << 18;

/// Whether anything that looks like a frame header declares a large image. Those only cost time.
pub fn may_be_large(jpeg: &[u8]) -> bool {
    jpeg.windows(9).any(|bytes| match *bytes {
        [0xFF, 0xC0..=0xC3 | 0xC9..=0xCB, _, _, _, h1, h0, w1, w0] => {
            let side = |high, low| u32::from(u16::from_be_bytes([high, low]));
            side(h1, h0) * side(w1, w0) > MOST_PIXELS
        }
        _ => false,
    })
}

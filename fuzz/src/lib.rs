//! What the targets share.

use std::fs;
use std::path::Path;

use pcr_pack::source::Options;
use tempfile::TempDir;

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

/// A new folder that holds the images `0.jpg` and `1.jpg`, and a file of this name.
pub fn folder_with(name: &str, bytes: &[u8]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("0.jpg", &b"\xFF\xD8"[..]), ("1.jpg", b"\xFF\xD8"), (name, bytes)] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// Reads every item of every split, up to the first error.
pub fn read_source(path: &Path) {
    let Ok(whole) = Options::default().open(&[path]) else { return };
    let splits = whole.splits().iter().map(|name| whole.split(name).unwrap());
    for source in splits.chain([whole.clone()]) {
        source.items().into_iter().flatten().for_each(drop);
    }
}

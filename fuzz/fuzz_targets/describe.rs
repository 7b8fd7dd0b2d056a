//! Any JPEG that transcodes comes back bit for bit.

#![no_main]

use pcr_jpeg::{Ladder, Transcoder};

libfuzzer_sys::fuzz_target!(|jpeg: &[u8]| {
    if pcr_fuzz::may_be_large(jpeg) {
        return;
    }
    let mut transcoder = Transcoder::default();
    let Ok(image) = transcoder.transcode(jpeg, &Ladder::adaptive(32)) else { return };
    let description = transcoder.describe(jpeg, &image).unwrap();
    let pieces: Vec<_> = image.pieces.iter().map(Vec::as_slice).collect();
    assert!(transcoder.rebuild(&pieces, &image.metadata, &description).unwrap() == jpeg);
});

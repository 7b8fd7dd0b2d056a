//! Any bytes are refused, or transcoded without changing a coefficient.

#![no_main]

use pcr_jpeg::{Ladder, Transcoder};

libfuzzer_sys::fuzz_target!(|jpeg: &[u8]| {
    if pcr_fuzz::may_be_large(jpeg) {
        return;
    }
    let mut transcoder = Transcoder::default();
    for ladder in [Ladder::adaptive(32), Ladder::spectral(), Ladder::libjpeg()] {
        let Ok(image) = transcoder.transcode(jpeg, &ladder) else { return };
        let pieces: Vec<_> = image.pieces.iter().map(Vec::as_slice).collect();
        let again = pcr_format::assemble_jpeg(&pieces, &image.metadata);
        assert!(transcoder.same_coefficients(jpeg, &again).unwrap());
    }
});

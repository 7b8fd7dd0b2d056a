//! The segment by which an image says that its levels were fitted for restoring held-back bits.

use pcr_jpeg::{DecodeOptions, Decoder, Ladder, Transcoded, Transcoder, is_fitted};

use crate::support::*;

const SEGMENT: &[u8] = b"\xFF\xE9\0\x07PCR\0\x01";

fn fitted() -> Transcoded {
    transcode(&jpeg(500, 375, SAMPLINGS[0], 96), &Ladder::adaptive(224))
}

/// `jpeg` with `other` in place of the segment.
fn replace_segment(jpeg: &[u8], other: &[u8]) -> Vec<u8> {
    let at = jpeg.windows(SEGMENT.len()).position(|bytes| bytes == SEGMENT).unwrap();
    [&jpeg[..at], other, &jpeg[at + SEGMENT.len()..]].concat()
}

fn decode(jpeg: &[u8], options: DecodeOptions) -> Vec<u8> {
    Decoder::new(options).decode_rgb(&[jpeg]).unwrap().pixels
}

#[test]
fn only_the_adaptive_ladder_writes_it_and_only_where_bits_are_held_back() {
    let source = jpeg(500, 375, SAMPLINGS[0], 96);
    for ladder in ladders() {
        assert_eq!(ladder.is_fitted(), ladder.name() == "adaptive");
        assert_eq!(is_fitted(&transcode(&source, &ladder).pieces[0]), ladder.is_fitted());
    }
    let tiny = transcode(&jpeg(48, 48, SAMPLINGS[1], 75), &Ladder::adaptive(224));
    assert!(!is_fitted(&tiny.pieces[0]) && !is_fitted(&source) && !is_fitted(b""));
}

#[test]
fn a_decoder_follows_it_only_when_asked_and_midpoint_overrides_it() {
    let (image, plain) = (fitted(), DecodeOptions::default());
    let standard = file(&image, 4);
    let unmarked = replace_segment(&standard, &[]);
    let (zeros, restored) = (decode(&unmarked, plain), decode(&standard, plain.midpoint(true)));
    let full = decode(&file(&image, 6), plain);
    assert!(mean_error(&restored, &full) < mean_error(&zeros, &full));

    assert!(decode(&standard, plain) == zeros);
    assert!(decode(&standard, plain.as_fitted()) == restored);
    assert!(decode(&standard, plain.midpoint(false).as_fitted()) == zeros);
    assert!(decode(&standard, plain.as_fitted().midpoint(false)) == zeros);
    assert!(decode(&unmarked, plain.as_fitted()) == zeros);
    assert!(decode(&file(&image, 6), plain.as_fitted()) == full);

    // One image's segment does not carry over to the next.
    let mut decoder = Decoder::new(plain.as_fitted());
    decoder.decode_rgb(&[&standard]).unwrap();
    assert!(decoder.decode_rgb(&[&unmarked]).unwrap().pixels == zeros);
}

#[test]
fn other_kinds_and_extra_bytes_are_ignored() {
    let (standard, options) = (file(&fitted(), 4), DecodeOptions::default().as_fitted());
    for (segment, counts) in [
        (&b"\xFF\xE9\0\x09PCR\0\x01\xFF\xDA"[..], true),
        (b"\xFF\xE9\0\x07PCR\0\x02", false),
        (b"\xFF\xE9\0\x06PCR\0", false),
        (b"\xFF\xE8\0\x07PCR\0\x01", false),
    ] {
        let changed = replace_segment(&standard, segment);
        assert_eq!(is_fitted(&changed), counts);
        assert!(decode(&changed, options) == decode(&standard, options.midpoint(counts)));
    }
}

#[test]
fn an_extracted_image_is_packed_again_without_its_segment_and_still_rebuilds() {
    let (image, mut transcoder) = (fitted(), Transcoder::default());
    assert!(transcode(&file(&image, 6), &Ladder::adaptive(224)) == image);
    for (level, ladder, marked) in [
        (6, Ladder::adaptive(224), true),
        (6, Ladder::libjpeg(), false),
        // Its scans stop early, and `full` must give the pixels that other decoders do.
        (4, Ladder::adaptive(224), false),
    ] {
        let source = file(&image, level);
        let again = transcoder.transcode(&source, &ladder).unwrap();
        assert_eq!((is_fitted(&again.pieces[0]), &again.metadata), (marked, &image.metadata));
        let description = transcoder.describe(&source, &again).unwrap();
        assert!(description.len() < source.len() / 10);
        let pieces = prefix(&again, ladder.levels());
        assert!(transcoder.rebuild(&pieces, &again.metadata, &description).unwrap() == source);
    }
}

//! The segment by which an image says that its levels were fitted for restoring held-back bits,
//! and the grain that it describes.

use pcr_jpeg::{
    DecodeOptions, Decoder, Isa, Ladder, Rect, Transcoded, Transcoder, View, is_fitted,
};
use proptest::prelude::*;

use crate::support::*;

/// The segment with no grain in it.
const BARE_SEGMENT: &[u8] = b"\xFF\xE9\0\x07PCR\0\x01";

fn fitted() -> Transcoded {
    transcode(&jpeg(500, 375, SAMPLINGS[0], 96), &Ladder::adaptive(224))
}

/// `jpeg` with `other` in place of the segment.
fn replace_segment(jpeg: &[u8], other: &[u8]) -> Vec<u8> {
    let at = jpeg.windows(5).position(|bytes| bytes == &BARE_SEGMENT[4..]).unwrap() - 4;
    let len = usize::from(u16::from_be_bytes([jpeg[at + 2], jpeg[at + 3]]));
    [&jpeg[..at], other, &jpeg[at + 2 + len..]].concat()
}

fn squared_error(a: &[u8], b: &[u8]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum::<f64>() / a.len() as f64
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
    assert!(restored != zeros);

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
fn other_kinds_and_a_partial_entry_are_ignored() {
    let (standard, options) = (file(&fitted(), 4), DecodeOptions::default().as_fitted());
    for (segment, counts) in [
        (&b"\xFF\xE9\0\x09PCR\0\x01\xFF\xDA"[..], true),
        (b"\xFF\xE9\0\x07PCR\0\x02", false),
        (b"\xFF\xE9\0\x06PCR\0", false),
        (b"\xFF\xE8\0\x07PCR\0\x01", false),
    ] {
        let changed = replace_segment(&standard, segment);
        assert_eq!(is_fitted(&changed), counts);
        let unmarked = replace_segment(&standard, &[]);
        assert!(decode(&changed, options) == decode(&unmarked, options.midpoint(counts)));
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

#[test]
fn grain_is_added_from_level_2_to_level_5_and_adds_no_more_error_than_midpoint_removes() {
    let (image, plain) = (fitted(), DecodeOptions::default());
    let full = decode(&file(&image, 6), plain);
    for level in 1..=6 {
        let marked = file(&image, level);
        let grainy = decode(&marked, plain.as_fitted());
        let smooth = decode(&replace_segment(&marked, BARE_SEGMENT), plain.as_fitted());
        assert_eq!(grainy != smooth, (2..=5).contains(&level), "level {level}");
        if (4..=5).contains(&level) {
            let zeros = decode(&marked, plain);
            let ratio = squared_error(&grainy, &full) / squared_error(&zeros, &full);
            assert!(ratio < 1.05, "level {level}: {ratio}");
        }
    }
}

#[test]
fn grain_has_the_amplitude_that_the_segment_gives() {
    let standard = file(&fitted(), 4);
    let options = DecodeOptions::default().as_fitted();
    // Luma's second diagonal has three coefficients. Each adds 12 squared over 64 samples.
    let entry = [&[1, 0x0C][..], &[0; 20]].concat();
    let segment = [b"\xFF\xE9\0\x1DPCR\0\x01", &entry[..]].concat();
    let grainy = decode(&replace_segment(&standard, &segment), options);
    let smooth = decode(&replace_segment(&standard, BARE_SEGMENT), options);
    let added = squared_error(&grainy, &smooth);
    assert!((added - 3.0 * 144.0 / 64.0).abs() < 0.3, "{added}");
    let sum = |pixels: &[u8]| pixels.iter().map(|&x| f64::from(x)).sum::<f64>();
    assert!((sum(&grainy) - sum(&smooth)).abs() < 0.05 * smooth.len() as f64);
}

#[test]
fn grain_leaves_photographs_as_close_to_their_sources_as_other_decoders_do() {
    let (plain, mut ratios) = (DecodeOptions::default(), Vec::new());
    for path in real_images("imagenet-sample").iter().step_by(25) {
        let image = transcode(&std::fs::read(path).unwrap(), &Ladder::adaptive(224));
        let (standard, full) = (file(&image, 4), decode(&file(&image, 6), plain));
        let error = |options| squared_error(&decode(&standard, options), &full) + 0.5;
        ratios.push(error(plain.as_fitted()) / error(plain));
    }
    assert!(ratios.iter().all(|&ratio| ratio < 1.1), "{ratios:?}");
    assert!(ratios.iter().sum::<f64>() <= ratios.len() as f64, "{ratios:?}");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_window_has_the_grain_of_the_whole_image_with_every_instruction_set(
        sampling in 0..3usize, shrink in 0..3u32, x in 0..100u32, y in 0..70u32, side in 1..30u32,
    ) {
        let image = transcode(&jpeg(640, 480, SAMPLINGS[sampling], 96), &Ladder::adaptive(160));
        let (pieces, options) = (prefix(&image, 4), DecodeOptions::default().as_fitted());
        // Each halving takes the next smaller IDCT.
        let (width, height) = (640 >> shrink, 480 >> shrink);
        let view = View::new(Rect { x: 0, y: 0, width: 640, height: 480 }, (width, height));
        let whole = render(&pieces, view, options.isa(Isa::Portable));
        let smooth = replace_segment(&file(&image, 4), BARE_SEGMENT);
        prop_assert!(whole != render(&[&smooth], view, options));

        let (x, y) = ((4 * x) >> shrink, (4 * y) >> shrink);
        let rows = whole.chunks(3 * width as usize).skip(y as usize).take(side as usize);
        let expected: Vec<u8> =
            rows.flat_map(|row| &row[3 * x as usize..][..3 * side as usize]).copied().collect();
        let window = view.window(Rect { x, y, width: side, height: side });
        for isa in Isa::available() {
            prop_assert!(render(&pieces, window, options.isa(isa)) == expected, "{isa} differs");
        }
    }
}

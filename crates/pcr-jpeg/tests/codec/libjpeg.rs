//! Byte-for-byte agreement with libjpeg-turbo.

use pcr_jpeg::{DecodeOptions, Decoder, Error, Isa, Ladder, Transcoder, reencode_arithmetic};

use crate::support::*;

/// Lossless in full, free of warnings at every level, and decoded as libjpeg does unsmoothed.
fn check(name: &str, source: &[u8], pixels: &[u8], ladder: &Ladder) {
    let image =
        Transcoder::default().transcode(source, ladder).unwrap_or_else(|e| panic!("{name}: {e}"));
    let name = format!("{name} with {}", ladder.name());
    assert!(djpeg(&file(&image, ladder.levels())).as_deref() == Some(pixels), "{name} changed");
    for level in (1..=ladder.levels()).filter(|level| !image.pieces[level - 1].is_empty()) {
        let plain = run("jpegtran", &[], &file(&image, level)).and_then(|jpeg| djpeg(&jpeg));
        let plain = plain.unwrap_or_else(|| panic!("{name} draws a warning at level {level}"));
        for isa in Isa::available() {
            let ours =
                Decoder::new(DecodeOptions::default().isa(isa)).decode_rgb(&prefix(&image, level));
            assert!(ours.unwrap().pixels == plain, "{name} differs at level {level} with {isa}");
        }
    }
}

#[test]
fn generated_images_agree_at_every_level() {
    if !has_libjpeg() {
        return;
    }
    for (sampling, (width, height)) in
        SAMPLINGS.into_iter().flat_map(|s| [(s, (3, 5)), (s, (333, 250))])
    {
        let source = jpeg(width, height, sampling, 95);
        for ladder in ladders() {
            check(
                &format!("{sampling:?} {width}x{height}"),
                &source,
                &djpeg(&source).unwrap(),
                &ladder,
            );
        }
    }
}

#[test]
fn real_images_agree_at_every_level() {
    if !has_libjpeg() {
        return;
    }
    let photographs =
        ["imagenet-sample", "flowers"].map(|set| real_images(set).into_iter().step_by(40));
    let paths = real_images("jpeg-variety").into_iter().chain(photographs.into_iter().flatten());
    for (path, ladder) in paths.zip(ladders().iter().cycle()) {
        let (name, source) = (path.display().to_string(), std::fs::read(&path).unwrap());
        let Some(pixels) = djpeg(&source) else { continue };
        if Transcoder::default().transcode(&source, ladder) == Err(Error::Arithmetic) {
            let again = reencode_arithmetic(&source).unwrap_or_else(|e| panic!("{name}: {e}"));
            assert!(mean_error(&djpeg(&again).unwrap(), &pixels) < 2.5, "{name}");
        } else {
            check(&name, &source, &pixels, ladder);
        }
    }
}

#[test]
fn missing_huffman_tables_mean_the_standard_ones() {
    let whole = jpeg(120, 90, SAMPLINGS[1], 100);
    let mut bare = whole.clone();
    while let Some(at) = bare.windows(2).position(|marker| marker == [0xFF, 0xC4]) {
        bare.drain(at..at + 2 + usize::from(u16::from_be_bytes([bare[at + 2], bare[at + 3]])));
    }
    assert!(bare.len() + 400 < whole.len());
    assert_eq!(Transcoder::default().same_coefficients(&whole, &bare), Ok(true));
}

#[test]
fn a_source_whose_scans_stop_early_keeps_its_smoothed_pixels() {
    if !has_libjpeg() {
        return;
    }
    let source = file(&transcode(&jpeg(200, 150, SAMPLINGS[0], 90), &Ladder::libjpeg()), 2);
    let again = transcode(&source, &Ladder::spectral());
    assert!(djpeg(&file(&again, 5)).unwrap() == djpeg(&source).unwrap());
}

#[test]
fn arithmetic_coding_is_reencoded_unless_cut_short() {
    if !has_libjpeg() {
        return;
    }
    let huffman = jpeg(150, 100, SAMPLINGS[0], 80);
    let source = run("jpegtran", &["-arithmetic"], &huffman).unwrap();
    assert_eq!(
        Transcoder::default().transcode(&source, &Ladder::spectral()),
        Err(Error::Arithmetic)
    );
    let again = reencode_arithmetic(&source).unwrap();
    assert!(mean_error(&djpeg(&again).unwrap(), &djpeg(&huffman).unwrap()) < 2.0);
    assert_eq!(reencode_arithmetic(&source[..source.len() / 2]), Err(Error::Truncated));
}

#[test]
fn a_small_progressive_source_hardly_grows() {
    if !has_libjpeg() {
        return;
    }
    for side in [64, 128, 200] {
        let source =
            run("jpegtran", &["-progressive"], &jpeg(side, side, SAMPLINGS[1], 95)).unwrap();
        check("a small image", &source, &djpeg(&source).unwrap(), &Ladder::adaptive(224));
        let bytes = file(&transcode(&source, &Ladder::adaptive(224)), 6).len();
        assert!(bytes <= source.len() + source.len() / 50, "{} to {bytes} at {side}", source.len());
    }
}

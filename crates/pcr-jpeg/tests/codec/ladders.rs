//! Ladders and scan scripts.

use pcr_jpeg::{DecodeOptions, Decoder, Isa, Ladder, PixelFormat, Transcoder, encode_pixels};
use proptest::prelude::*;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

use crate::support::*;

fn zune(jpeg: &[u8]) -> Vec<u8> {
    let options = DecoderOptions::default().set_strict_mode(true);
    JpegDecoder::new_with_options(ZCursor::new(jpeg), options).decode().unwrap()
}

/// A DC scan, then first passes over random bands. The ladder adds whatever is left.
fn scripts() -> impl Strategy<Value = String> {
    let bands = prop::collection::vec((0..3usize, 1..40u8, 0..4u8), 0..8);
    (0..3u8, any::<bool>(), bands).prop_map(|(al, together, bands)| {
        let groups: &[&str] = if together { &["0,1,2"] } else { &["0", "1 2"] };
        let mut text: String =
            groups.iter().map(|group| format!("{group}: 0-0, 0, {al};\n")).collect();
        let mut next = [1; 3];
        for (c, len, al) in bands {
            if next[c] <= 63 {
                let last = (next[c] + len - 1).min(63);
                text += &format!("{c}: {} {last} 0 {al}; # a band\n", next[c]);
                next[c] = last + 1;
            }
        }
        text
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_script_is_lossless_with_every_instruction_set(
        script in scripts(), width in 1..300u32, height in 1..300u32, sampling in 0..4usize, quality in 30..=100u8,
    ) {
        let (source, ladder) = (jpeg(width, height, SAMPLINGS[sampling], quality), Ladder::from_script(&script).unwrap());
        let image = transcode(&source, &ladder);
        let whole = file(&image, ladder.levels());
        prop_assert!(zune(&whole) == zune(&source));
        for isa in Isa::available() {
            let mut transcoder = Transcoder::default().isa(isa);
            prop_assert_eq!(transcoder.same_coefficients(&source, &whole), Ok(true));
            prop_assert!(transcoder.transcode(&whole, &ladder).unwrap() == image);
        }
    }
}

#[test]
fn zune_opens_every_level_and_each_is_closer_to_the_source() {
    let source = jpeg(500, 375, SAMPLINGS[0], 96);
    for ladder in ladders() {
        let image = transcode(&source, &ladder);
        let errors: Vec<f64> = (1..=ladder.levels())
            .map(|level| mean_error(&zune(&file(&image, level)), &zune(&source)))
            .collect();
        assert!(errors.is_sorted_by(|a, b| a >= b), "{}: {errors:?}", ladder.name());
        assert!(errors[0] > 3.0 && errors[ladder.levels() - 1] == 0.0);
        for isa in Isa::available() {
            assert!(Transcoder::default().isa(isa).transcode(&source, &ladder).unwrap() == image);
        }
    }
}

#[test]
fn adaptive_reads_less_for_a_smaller_training_size() {
    let source = jpeg(640, 480, SAMPLINGS[0], 96);
    let bytes =
        [64, 224, 512].map(|size| file(&transcode(&source, &Ladder::adaptive(size)), 4).len());
    assert!(3 * bytes[0] < 2 * bytes[1] && 3 * bytes[1] < 2 * bytes[2], "{bytes:?}");
}

#[test]
fn adaptive_leaves_a_tiny_image_baseline() {
    let source = jpeg(48, 48, SAMPLINGS[1], 75);
    let image = transcode(&source, &Ladder::adaptive(224));
    assert!(image.pieces[1..].iter().all(Vec::is_empty));
    assert!(image.pieces[0].windows(2).any(|marker| marker == [0xFF, 0xC0]));
    assert!(image.pieces[0].len() < source.len());
}

#[test]
fn adaptive_gives_a_small_image_more_than_a_thumbnail_in_level_2() {
    let source = jpeg(160, 120, SAMPLINGS[1], 85);
    assert!((4000..10_000).contains(&source.len()), "{}", source.len());
    // A progressive source may keep its own scans.
    let progressive = file(&transcode(&source, &Ladder::libjpeg()), 10);
    for source in [source, progressive] {
        let image = transcode(&source, &Ladder::adaptive(224));
        let error = |level| mean_error(&zune(&file(&image, level)), &zune(&source));
        assert!(error(2) < 0.8 * error(1), "{} and {}", error(1), error(2));
    }
}

#[test]
fn midpoint_is_closer_below_full_and_the_same_at_full() {
    let ladder =
        Ladder::from_script("0 1 2: 0 0 0 4; 0: 1 63 0 3; 1: 1 63 0 3; 2: 1 63 0 3").unwrap();
    let image = transcode(&jpeg(300, 200, SAMPLINGS[0], 96), &ladder);
    let decode = |level, midpoint| {
        let mut decoder = Decoder::new(DecodeOptions::default().midpoint(midpoint));
        decoder.decode_rgb(&prefix(&image, level)).unwrap().pixels
    };
    let full = decode(5, false);
    assert!(decode(5, true) == full);
    assert!(mean_error(&decode(4, true), &full) < 0.97 * mean_error(&decode(4, false), &full));
}

#[test]
fn a_script_serves_images_with_fewer_or_more_components() {
    let gray = encode_pixels(&picture(60, 50), 180, 50, PixelFormat::Gray, None, None).unwrap();
    for (source, script) in [
        (gray, "1,2: 0 0 0 0; 0: 0 0 0 0; 1: 1 63 0 0;"),
        (jpeg(60, 50, SAMPLINGS[1], 90), "0: 0 0 0 1"),
    ] {
        let ladder = Ladder::from_script(script).unwrap();
        let whole = file(&transcode(&source, &ladder), ladder.levels());
        assert!(zune(&whole) == zune(&source));
        assert!(Decoder::default().decode_rgb(&prefix(&transcode(&source, &ladder), 1)).is_ok());
    }
    assert_eq!(Ladder::from_script("0; 1 2;").unwrap().levels(), 1);
}

#[test]
fn an_illegal_script_is_refused_with_its_cause() {
    for (script, cause) in [
        ("# nothing", "no scans"),
        ("0: 1 5 0 0;", "before its component's DC"),
        ("0 1 2: 0 0 0 0; 0 1: 1 5 0 0;", "scan 2"),
        ("0: 0 0 0 2; 0: 0 0 1 0;", "repeats or skips"),
        ("0: 0 0 0 0; 0: 1 64 0 0;", "within 0 to 63"),
        ("0: 0 5 0 0;", "mixes DC and AC"),
        ("0: zero", "expected numbers"),
        ("7: 0 0 0 0", "from 0 to 3"),
    ] {
        let message = Ladder::from_script(script).unwrap_err().to_string();
        assert!(message.contains(cause), "{script}: {message}");
    }
}

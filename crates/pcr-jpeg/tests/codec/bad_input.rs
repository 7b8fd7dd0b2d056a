//! Damaged, oversized and unusual files.

use pcr_jpeg::{
    DecodeOptions, Decoder, Error, Isa, Ladder, PixelFormat, Rect, Transcoder, View, encode_pixels,
};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::*;

fn sources() -> [Vec<u8>; 2] {
    let baseline = jpeg(200, 160, SAMPLINGS[1], 97);
    [file(&transcode(&baseline, &Ladder::libjpeg()), 10), baseline]
}

fn refusal(jpeg: &[u8]) -> Error {
    Transcoder::default().transcode(jpeg, &Ladder::spectral()).unwrap_err()
}

fn with_size(mut jpeg: Vec<u8>, side: u16) -> Vec<u8> {
    let frame = jpeg.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice(&side.to_be_bytes().repeat(2));
    jpeg
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damage_gives_the_same_outcome_with_every_instruction_set(
        source in 0..2usize, in_header in any::<bool>(), edits in prop::collection::vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut jpeg = sources()[source].clone();
        for (at, byte) in edits {
            let at = at.index(if in_header { 700 } else { jpeg.len() });
            jpeg[at] = byte;
        }
        let decode = |isa| Decoder::new(DecodeOptions::default().isa(isa)).decode_rgb(&[&jpeg]);
        let plain = decode(Isa::Portable);
        for isa in Isa::available() {
            prop_assert!(decode(isa) == plain);
        }
        if let Ok(image) = Transcoder::default().transcode(&jpeg, &Ladder::adaptive(64)) {
            prop_assert!(Decoder::default().decode_rgb(&prefix(&image, 6)) == plain);
        }
    }
}

#[test]
fn a_cut_anywhere_is_truncation() {
    for source in sources() {
        for len in (2..source.len() - 3).step_by(61) {
            assert_eq!(refusal(&source[..len]), Error::Truncated, "cut at {len}");
        }
    }
    assert_eq!(refusal(b""), Error::NotJpeg);
    let between_scans = transcode(&sources()[1], &Ladder::libjpeg()).pieces[..9].concat();
    assert_eq!(refusal(&between_scans), Error::Truncated);
}

#[test]
fn a_header_cannot_claim_more_than_its_data_or_the_limit() {
    let [_, source] = sources();
    assert_eq!(refusal(&with_size(source.clone(), 16000)), Error::Truncated);
    assert!(matches!(refusal(&with_size(source, 60000)), Error::Limit { what: "pixels", .. }));
}

#[test]
fn stray_bytes_and_trailing_data_are_left_out() {
    let [_, source] = sources();
    let clean = transcode(&source, &Ladder::spectral());
    let odd = [&source[..20], b"stray\xFF\x00\xFF\xFF", &source[20..], b"a video"].concat();
    let image = transcode(&odd, &Ladder::spectral());
    assert!(image.pieces == clean.pieces && image.had_trailing_data && !clean.had_trailing_data);
}

#[test]
fn metadata_is_set_apart_and_gives_the_orientation() {
    let exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let source =
        encode_pixels(&picture(9, 9), 9, 9, PixelFormat::Rgb, Some(exif), Some(b"a profile"))
            .unwrap();
    let image = transcode(&source, &Ladder::spectral());
    let holds = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    assert_eq!(image.orientation.to_exif(), 6);
    assert!(holds(&image.metadata, exif) && holds(&image.metadata, b"a profile"));
    assert!(!holds(&file(&image, 5), b"Exif") && holds(&image.pieces[0], b"JFIF"));
}

#[test]
fn a_crop_outside_the_image_is_misuse() {
    let views = [View::new(Rect { x: 150, y: 0, width: 51, height: 10 }, (8, 8))];
    let error = Decoder::default().decode(&[&sources()[1]], &views).unwrap_err();
    assert!(error.to_string().contains("not inside the 200x160 image"), "{error}");
}

#[test]
fn a_zeroed_stretch_is_damage_but_filler_before_eoi_is_not() {
    let [_, source] = sources();
    let (half, eoi) = (source.len() / 2, source.len() - 2);
    let zeroed_tail = [&source[..half], &vec![0; 4 * half]].concat();
    assert_eq!(refusal(&zeroed_tail), Error::Truncated);
    let hole = [&source[..half], &[0; 4096], &source[half..]].concat();
    assert!(matches!(refusal(&hole), Error::Corrupt(_)));
    let filled = [&source[..eoi], &[0; 4096], &source[eoi..]].concat();
    assert_eq!(Transcoder::default().same_coefficients(&source, &filled), Ok(true));
}

#[test]
fn padding_may_replace_eoi_but_not_data() {
    let paddings: [&[u8]; 5] = [&[0], &[0; 300], &[0xFF], &[0xFF; 300], &[0xFF, 0, 0, 0]];
    for width in 40..72 {
        let baseline = jpeg(width, 40, SAMPLINGS[1], 90);
        for source in [file(&transcode(&baseline, &Ladder::libjpeg()), 10), baseline] {
            let eoi = source.len() - 2;
            for padding in paddings {
                let padded = [&source[..eoi], padding].concat();
                let same = Transcoder::default().same_coefficients(&source, &padded);
                // A last byte that equals the filler may be filler.
                let last = if source[..eoi].ends_with(&[0xFF, 0]) { 0xFF } else { source[eoi - 1] };
                let is_clear = padding.last() != Some(&last);
                let expected = if is_clear { Ok(true) } else { Err(Error::Truncated) };
                assert_eq!(same, expected, "width {width}, {padding:?}");
            }
            // One lost byte may be a stuffed zero, which is no data.
            for (lost, filler) in (2..40).flat_map(|lost| [(lost, 0), (lost, 0xFF)]) {
                let filled = [&source[..eoi - lost], &[filler; 4096]].concat();
                let same = Transcoder::default().same_coefficients(&source, &filled);
                assert_eq!(same, Err(Error::Truncated), "width {width}, {lost} lost");
            }
        }
    }
}

//! Views of one channel, against libjpeg-turbo and against the views in colour.

use jpeg_encoder::{ColorType, Encoder};
use pcr_jpeg::{Decoder, Ladder, Layout, Orientation, Rect, Result, View};

use crate::support::*;

const WHOLE: Rect = Rect { x: 0, y: 0, width: 150, height: 90 };

fn render_luma(pieces: &[&[u8]], view: View) -> Result<Vec<u8>> {
    let ((width, height), views) = (view.output_size(), [view.luma(true)]);
    let mut out = vec![0; (width * height) as usize];
    Decoder::default().decode(pieces, &views)?.render(0, Layout::ChannelsLast, &mut out)?;
    Ok(out)
}

fn luma_of(rgb: &[u8]) -> Vec<u8> {
    let luma = |[r, g, b]: [f64; 3]| (0.299 * r + 0.587 * g + 0.114 * b).round() as u8;
    rgb.as_chunks().0.iter().map(|pixel| luma(pixel.map(f64::from))).collect()
}

#[test]
fn a_whole_image_is_libjpegs_gray() {
    if !has_libjpeg() {
        return;
    }
    for sampling in SAMPLINGS {
        let source = jpeg(150, 90, sampling, 90);
        let pgm = run("djpeg", &["-grayscale"], &source).unwrap();
        let (expected, view) = (&pgm[pgm.len() - 150 * 90..], View::new(WHOLE, (150, 90)));
        assert!(render_luma(&[&source], view).unwrap() == expected);
        for ladder in ladders() {
            let image = transcode(&source, &ladder);
            assert!(render_luma(&prefix(&image, ladder.levels()), view).unwrap() == expected);
        }
    }
}

#[test]
fn a_resized_view_is_the_luma_of_the_one_in_colour() {
    let mut cmyk = Vec::new();
    let inks: Vec<u8> = picture(150, 90).chunks(3).flat_map(|p| [p[0], p[1], p[2], 40]).collect();
    Encoder::new(&mut cmyk, 90).encode(&inks, 150, 90, ColorType::Cmyk).unwrap();
    for source in [jpeg(150, 90, SAMPLINGS[0], 90), jpeg(150, 90, SAMPLINGS[1], 90), cmyk] {
        let image = transcode(&source, &Ladder::adaptive(32));
        for (level, size) in [(2, (9, 14)), (4, (40, 70)), (image.pieces.len(), (160, 120))] {
            let view = View::new(Rect { x: 9, y: 21, width: 70, height: 110 }, size);
            let (view, pieces) =
                (view.orientation(Orientation::from_exif(6)), prefix(&image, level));
            let expected = luma_of(&render(&pieces, view, Default::default()));
            let error = mean_error(&render_luma(&pieces, view).unwrap(), &expected);
            // Rounding each colour by itself gives about a quarter.
            assert!(error < 0.3, "{size:?} is off by {error}");
        }
    }
}

#[test]
fn the_scans_of_chroma_are_not_decoded() {
    let script = "0: 0 0 0 0; 1: 0 0 0 0; 2: 0 0 0 0; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0";
    let image = transcode(&jpeg(150, 90, SAMPLINGS[0], 90), &Ladder::from_script(script).unwrap());
    let (view, mut damaged) = (View::new(WHOLE, (150, 90)), image.clone());
    // All ones is never a Huffman code.
    let last = damaged.pieces.last_mut().unwrap();
    last.extend([0xFF, 0].repeat(200));
    let start = last.len() - 420;
    last[start..][..20].copy_from_slice(&[0xFF, 0].repeat(10));
    assert!(Decoder::default().decode_rgb(&prefix(&damaged, 6)).is_err());
    let [whole, damaged] = [image, damaged].map(|image| render_luma(&prefix(&image, 6), view));
    assert!(whole.unwrap() == damaged.unwrap());
}

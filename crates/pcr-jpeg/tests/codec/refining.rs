//! Refining scans that libjpeg-turbo wrote, in images with more blocks than one strip holds.

use pcr_jpeg::{DecodeOptions, Decoder, Isa, Ladder, Layout, Rect, View};

use crate::support::*;

const SIZE: (u32, u32) = (808, 720);

/// Grain so strong that nearly every coefficient has a correction bit, a flat stretch whose
/// end-of-band runs cross from strip to strip, and an ordinary picture.
fn source() -> Vec<u8> {
    let (mut pixels, mut noise) = (picture(SIZE.0, SIZE.1), 1u32);
    let row = 3 * SIZE.0 as usize;
    for byte in &mut pixels[..40 * row] {
        noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *byte = (noise >> 24) as u8;
    }
    pixels[200 * row..500 * row].fill(120);
    let ppm = [format!("P6\n{} {}\n255\n", SIZE.0, SIZE.1).into_bytes(), pixels].concat();
    run("cjpeg", &["-quality", "98", "-sample", "1x1"], &ppm).unwrap()
}

#[test]
fn every_crop_is_that_part_of_libjpegs_picture() {
    if !has_libjpeg() {
        return;
    }
    let source = source();
    let expected = djpeg(&source).unwrap();
    let theirs = ["0", "7B", "1", "50"]
        .map(|restart| run("jpegtran", &["-progressive", "-restart", restart], &source).unwrap());
    let ours = [Ladder::adaptive(224), Ladder::libjpeg()]
        .map(|ladder| file(&transcode(&source, &ladder), ladder.levels()));
    let crops = [(0, 0, SIZE.0, SIZE.1), (790, 3, 18, 700), (0, 310, 30, 30), (300, 600, 250, 120)];
    for (index, jpeg) in theirs.iter().chain(&ours).enumerate() {
        for isa in Isa::available() {
            // One decoder for all, so that stale masks or data would show.
            let mut decoder = Decoder::new(DecodeOptions::default().isa(isa));
            for (x, y, width, height) in crops {
                let views = [View::new(Rect { x, y, width, height }, (width, height))];
                let mut found = vec![0; (3 * width * height) as usize];
                let mut decoded = decoder.decode(&[jpeg], &views).unwrap();
                decoded.render(0, Layout::ChannelsLast, &mut found).unwrap();
                let rows = expected.chunks(3 * SIZE.0 as usize).skip(y as usize);
                let rows = rows.map(|row| &row[3 * x as usize..][..3 * width as usize]);
                let is_same = found.chunks(3 * width as usize).eq(rows.take(height as usize));
                assert!(is_same, "file {index} differs at {x}, {y} with {isa}");
            }
        }
    }
}

#[test]
fn a_refining_scan_that_lacks_data_is_refused_whatever_came_before() {
    if !has_libjpeg() {
        return;
    }
    let whole = run("jpegtran", &["-progressive"], &source()).unwrap();
    for isa in Isa::available() {
        let mut decoder = Decoder::new(DecodeOptions::default().isa(isa));
        // The missing bytes are then still in the decoder's memory.
        decoder.decode_rgb(&[&whole]).unwrap();
        for lost in [3, 500] {
            let short = [&whole[..whole.len() - 2 - lost], &[0xFF, 0xD9]].concat();
            assert!(decoder.decode_rgb(&[&short]).is_err(), "{lost} lost, with {isa}");
        }
    }
}

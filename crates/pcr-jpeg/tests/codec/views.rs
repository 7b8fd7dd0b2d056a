//! Crops, resizing and orientation, against a slow pipeline in floating point.

use pcr_jpeg::{
    DecodeOptions, Decoder, Filter, Isa, Ladder, Layout, Orientation, Rect, RgbImage, View,
};
use proptest::prelude::*;

use crate::support::*;

#[derive(Debug, Clone, Copy)]
struct Case {
    size: (u32, u32),
    sampling: usize,
    ladder: usize,
    level: usize,
    exif: u8,
    crop: Rect,
    resized: (u32, u32),
    window: Rect,
    flip: bool,
    filter: Filter,
}

fn rects((width, height): (u32, u32)) -> impl Strategy<Value = Rect> {
    (0..width.div_ceil(2), 0..height.div_ceil(2)).prop_flat_map(move |(x, y)| {
        (1..=width - x, 1..=height - y).prop_map(move |(width, height)| Rect {
            x,
            y,
            width,
            height,
        })
    })
}

fn cases() -> impl Strategy<Value = Case> {
    let resized = prop_oneof![(1..40u32, 1..40u32), (40..150u32, 40..150u32)];
    ((1..420u32, 1..420u32), 1..=8u8, resized).prop_flat_map(|(size, exif, resized)| {
        let crop = rects(Orientation::from_exif(exif).upright_size(size));
        let filter = prop::sample::select(&[Filter::Bilinear, Filter::Bicubic, Filter::Nearest]);
        (0..SAMPLINGS.len(), 0..3usize, 1..=10usize, crop, rects(resized), any::<bool>(), filter)
            .prop_map(move |(sampling, ladder, level, crop, window, flip, filter)| Case {
                size,
                sampling,
                ladder,
                level,
                exif,
                crop,
                resized,
                window,
                flip,
                filter,
            })
    })
}

fn weights(start: u32, len: u32, resized: u32, output: u32, filter: Filter) -> Vec<(u32, f64)> {
    let scale = f64::from(len) / f64::from(resized);
    if filter == Filter::Nearest {
        // Pillow adds the step up.
        let centre = (0..output).fold(scale / 2.0, |centre, _| centre + scale);
        return vec![(start + centre as u32, 1.0)];
    }
    let weight = |at: u32| {
        let x = ((f64::from(at) + 0.5 - (f64::from(output) + 0.5) * scale) / scale.max(1.0)).abs();
        match filter {
            Filter::Bilinear => (1.0 - x).max(0.0),
            _ if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
            _ if x < 2.0 => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
            _ => 0.0,
        }
    };
    let total: f64 = (0..len).map(weight).sum();
    (0..len).map(|at| (start + at, weight(at) / total)).filter(|tap| tap.1 != 0.0).collect()
}

fn reference(image: &RgbImage, case: &Case) -> Vec<u8> {
    let (right, bottom) = (image.width - 1, image.height - 1);
    let stored = |x, y| match case.exif {
        1 => (x, y),
        2 => (right - x, y),
        3 => (right - x, bottom - y),
        4 => (x, bottom - y),
        5 => (y, x),
        6 => (y, bottom - x),
        7 => (right - y, bottom - x),
        _ => (right - y, x),
    };
    let Case { crop, window, resized, filter, flip, .. } = *case;
    let column = |x| window.x + if flip { window.width - 1 - x } else { x };
    let columns: Vec<_> = (0..window.width)
        .map(|x| weights(crop.x, crop.width, resized.0, column(x), filter))
        .collect();
    let mut out = Vec::new();
    for y in 0..window.height {
        let rows = weights(crop.y, crop.height, resized.1, window.y + y, filter);
        for columns in &columns {
            let mut sums = [0.0; 3];
            for (&(y, down), &(x, across)) in
                rows.iter().flat_map(|row| columns.iter().map(move |c| (row, c)))
            {
                let (x, y) = stored(x, y);
                let pixel = &image.pixels[3 * (y * image.width + x) as usize..];
                sums.iter_mut()
                    .zip(pixel)
                    .for_each(|(sum, &sample)| *sum += down * across * f64::from(sample));
            }
            out.extend(sums.map(|sum| sum.round() as u8));
        }
    }
    out
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_view_is_the_resized_crop_with_every_instruction_set(case in cases()) {
        let ladder = &ladders()[case.ladder];
        let image = transcode(&jpeg(case.size.0, case.size.1, SAMPLINGS[case.sampling], 95), ladder);
        let pieces = prefix(&image, case.level.min(ladder.levels()));
        let view = View::new(case.crop, case.resized)
            .window(case.window)
            .flip(case.flip)
            .filter(case.filter)
            .orientation(Orientation::from_exif(case.exif));
        let expected = reference(&Decoder::default().decode_rgb(&pieces).unwrap(), &case);

        let (exact, reduced) = (DecodeOptions::default().reduced_idct(false), DecodeOptions::default());
        let error = mean_error(&render(&pieces, view, exact), &expected);
        // Rounding alone can move a pixel or two by more than the mean.
        prop_assert!(error < 0.7 + 6.0 / expected.len() as f64, "off by {error}");
        let error = mean_error(&render(&pieces, view, reduced), &expected);
        prop_assert!(error == 0.0 || case.filter != Filter::Nearest, "off by {error}");
        prop_assert!(error < 3.0, "off by {error} with the reduced IDCT");
        for options in [exact, reduced, reduced.midpoint(true)] {
            let plain = render(&pieces, view, options.isa(Isa::Portable));
            for isa in Isa::available() {
                prop_assert!(render(&pieces, view, options.isa(isa)) == plain, "{isa} differs");
            }
        }
    }
}

#[test]
fn views_about_as_wide_as_the_bilinear_kernel_takes_agree() {
    let source = jpeg(2200, 24, SAMPLINGS[0], 90);
    for (x, width) in [(0, 1983), (7, 1984), (63, 1984), (63, 1985), (0, 2200)] {
        let view = View::new(Rect { x, y: 0, width, height: 24 }, (1500, 17));
        let with = |isa| render(&[&source], view, DecodeOptions::default().isa(isa));
        let plain = with(Isa::Portable);
        assert!(Isa::available().into_iter().all(|isa| with(isa) == plain), "{x}, {width}");
    }
}

#[test]
fn one_decode_serves_several_views_in_either_layout() {
    let image = transcode(&jpeg(400, 300, SAMPLINGS[1], 95), &Ladder::adaptive(224));
    let (pieces, options) = (prefix(&image, 6), DecodeOptions::default().reduced_idct(false));
    let views = [
        View::new(Rect { x: 250, y: 10, width: 140, height: 120 }, (96, 96)),
        View::new(Rect { x: 3, y: 200, width: 50, height: 90 }, (70, 130)).flip(true),
    ];
    let mut decoder = Decoder::new(options);
    let mut decoded = decoder.decode(&pieces, &views).unwrap();
    for (index, view) in views.into_iter().enumerate() {
        let alone = render(&pieces, view, options);
        let mut planes = vec![0; alone.len()];
        decoded.render(index, Layout::ChannelsFirst, &mut planes).unwrap();
        assert!((0..3).flat_map(|channel| alone.iter().skip(channel).step_by(3)).eq(&planes));
    }
}

#[test]
fn earlier_images_leave_no_trace() {
    let view = [View::new(Rect { x: 70, y: 90, width: 130, height: 100 }, (64, 48))];
    let (mut decoder, mut out) = (Decoder::default(), vec![0; 64 * 48 * 3]);
    for (ladder, sampling) in ladders().iter().cycle().zip(SAMPLINGS) {
        let image = transcode(&jpeg(420, 260, sampling, 97), ladder);
        for pieces in (1..=ladder.levels()).rev().map(|level| prefix(&image, level)) {
            decoder
                .decode(&pieces, &view)
                .unwrap()
                .render(0, Layout::ChannelsLast, &mut out)
                .unwrap();
            assert!(out == render(&pieces, view[0], DecodeOptions::default()));
        }
    }
}

#[test]
fn colours_out_of_gamut_are_clipped_before_they_are_averaged() {
    let yellow_and_blue = |index: u32| if index % 128 % 6 < 3 { [255, 255, 0] } else { [0, 0, 40] };
    let pixels: Vec<u8> = (0..128 * 128).flat_map(yellow_and_blue).collect();
    let mut source = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut source, 60);
    encoder.encode(&pixels, 128, 128, jpeg_encoder::ColorType::Rgb).unwrap();
    let (crop, window) =
        (Rect { x: 0, y: 0, width: 128, height: 128 }, Rect { x: 0, y: 0, width: 70, height: 70 });
    let (resized, filter) = ((70, 70), Filter::Bilinear);
    let case = Case {
        size: (128, 128),
        sampling: 0,
        ladder: 0,
        level: 0,
        exif: 1,
        crop,
        resized,
        window,
        flip: false,
        filter,
    };
    let expected = reference(&Decoder::default().decode_rgb(&[&source]).unwrap(), &case);
    let ours = render(&[&source], View::new(crop, resized), DecodeOptions::default());
    assert!(mean_error(&ours, &expected) < 0.3);
}

#[test]
fn scans_that_a_reduced_idct_skips_change_nothing() {
    let narrow = "0 1 2: 0 0 0 1; 0: 1 4 0 3; 1: 1 9 0 2; 2: 1 24 0 1; 0: 5 63 0 0; 1: 10 63 0 0; 2: 25 63 0 0";
    for sampling in [SAMPLINGS[0], SAMPLINGS[1]] {
        let source = jpeg(700, 500, sampling, 97);
        for ladder in [Ladder::adaptive(40), Ladder::from_script(narrow).unwrap()] {
            let image = transcode(&source, &ladder);
            for (side, isa) in [20, 45, 90, 180]
                .into_iter()
                .flat_map(|side| Isa::available().into_iter().map(move |isa| (side, isa)))
            {
                let view = View::new(Rect { x: 211, y: 99, width: 420, height: 380 }, (side, side));
                let options = DecodeOptions::default().isa(isa);
                let ours = render(&prefix(&image, ladder.levels()), view, options);
                assert!(
                    ours == render(&[&source], view, options),
                    "{} to {side} with {isa}",
                    ladder.name()
                );
            }
        }
    }
}

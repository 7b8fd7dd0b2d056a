//! Image formats other than plain JPEG, and damaged files.

use std::ops::ControlFlow;

use image::{DynamicImage, ImageFormat};
use pcr_format::Level;
use pcr_pack::{OnError, Packer, Progress, Stage};

use crate::support::*;

#[test]
fn other_formats_are_known_by_content_and_reencoded_closely() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let (scratch, picture) = (Scratch::new(), DynamicImage::from(picture(1, 40)));
    for format in [Bmp, Gif, Png, Tiff, WebP] {
        scratch.put(&format!("src/{format:?}.jpg"), encoded(picture.to_rgba8(), format));
    }
    scratch.put("src/jpeg.png", jpeg(1, 40));
    assert_eq!(scratch.pack("src", "out").unwrap().manifest.reencoded(), 5);
    let comparison = scratch.verify("out", "src");
    assert_eq!((comparison.identical, comparison.reencoded), (1, 5));
    let data = scratch.open("out");
    for sample in (0..6).map(|id| data.sample(id).unwrap()) {
        assert_eq!(sample.is_reencoded(), sample.key().unwrap() != "jpeg.png");
    }

    if has_tool("djpeg") {
        scratch.extract("out", "back", Level::Full).unwrap();
        for key in files(&scratch.path("src")).keys() {
            let (pnm, truth) =
                (djpeg(&scratch.path("back").join(key)).unwrap(), picture.as_bytes());
            let pairs = pnm[pnm.len() - truth.len()..].iter().zip(truth);
            let error: usize = pairs.map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
            assert!(error < 3 * truth.len(), "{key} is off by {error}");
        }
    }
}

#[test]
fn a_reencoded_image_keeps_its_orientation_and_profile() {
    use image::ImageEncoder;
    let (scratch, mut png) = (Scratch::new(), Vec::new());
    let mut encoder = image::codecs::png::PngEncoder::new(&mut png);
    encoder.set_exif_metadata(oriented(&jpeg(0, 8), 6)[30..56].into()).unwrap();
    encoder.set_icc_profile(b"a colour profile".into()).unwrap();
    encoder.write_image(&picture(0, 8), 8, 8, image::ExtendedColorType::Rgb8).unwrap();
    scratch.put("src/a.png", png);
    scratch.pack("src", "out").unwrap();
    let data = scratch.open("out");
    let sample = data.sample(0).unwrap();
    assert_eq!(sample.orientation(), 6);
    assert!(sample.piece(pcr_format::Section::Metadata).unwrap().ends_with(b"a colour profile"));
}

#[test]
fn a_palette_tiff_packs_as_its_colours_do() {
    let indices = DynamicImage::from(picture(0, 16)).into_luma8();
    let colour = |index: u8| [index, 255 - index, index / 2];
    let coloured = image::RgbImage::from_fn(16, 16, |x, y| colour(indices[(x, y)].0[0]).into());
    let (pixels_at, map_at, directory_at) = (8, 8 + 256, 8 + 256 + 1536u32);
    let mut tiff = [&b"II*\0"[..], &directory_at.to_le_bytes(), &indices].concat();
    tiff.extend((0..3).flat_map(|c| (0..=255).flat_map(move |index| [0, colour(index)[c]])));
    let tags =
        [(256, 16), (257, 16), (258, 8), (262, 3), (273, pixels_at), (279, 256), (320, map_at)];
    tiff.extend([tags.len() as u8, 0]);
    for (tag, value) in tags {
        let (shorts, count) = (3 << 16, if tag == 320 { 768 } else { 1 });
        tiff.extend([tag | shorts, count, value].map(u32::to_le_bytes).as_flattened());
    }
    tiff.extend([0; 4]);

    let scratch = Scratch::new();
    scratch.put("src/a", tiff);
    scratch.put("plain/a", encoded(coloured, ImageFormat::Png));
    scratch.pack("src", "out").unwrap();
    scratch.verify("out", "plain");
}

#[test]
fn a_cut_file_of_any_format_is_rejected() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let scratch = Scratch::with_pets(1);
    let others = [Bmp, Gif, Png, Tiff, WebP].map(|format| encoded(picture(0, 64), format));
    for (kind, file) in others.iter().chain([&jpeg(0, 64)]).enumerate() {
        for tenths in 1..10 {
            scratch.put(&format!("src/cat/{kind}-{tenths}"), &file[..file.len() * tenths / 10]);
        }
    }
    let summary = scratch.pack_with("src", "out", |p| p.on_error(OnError::Skip)).unwrap();
    assert_eq!(rejections(&summary).len(), 6 * 9);
}

/// Black ink on nothing, as a drawing program saves it.
fn drawing(seed: u32) -> Vec<u8> {
    let ink = |x, y| [0, 0, 0, if (x + seed) % 24 < 8 && y < 16 { 255 } else { 0 }].into();
    encoded(image::RgbaImage::from_fn(24, 24, ink), ImageFormat::Png)
}

#[test]
fn a_dataset_remembers_its_background() {
    let scratch = Scratch::new();
    scratch.put("src/0.png", drawing(0));
    scratch.pack_with("src", "out", |p| p.background([255, 255, 255])).unwrap();
    scratch.put("src/1.png", drawing(1));
    let other = scratch.pack_with("src", "out", |p| p.append(true).background([1, 2, 3]));
    other.fails_with("background");
    let summary = scratch.pack_with("src", "out", |p| p.append(true)).unwrap();
    assert_eq!((summary.added, summary.already_packed, summary.dropped_transparency), (1, 1, 0));
    assert_eq!(scratch.verify("out", "src").reencoded, 2);
    let data = scratch.open("out");
    for id in 0..2 {
        let jpeg = data.sample(id).unwrap().jpeg(Level::Full).unwrap();
        let pixels = pcr_jpeg::Decoder::default().decode_rgb(&[&jpeg]).unwrap().pixels;
        assert!(pixels[0] < 5 && pixels[pixels.len() - 1] > 250);
    }
}

#[test]
fn a_resumed_run_counts_the_transparency_that_was_dropped_before() {
    let scratch = Scratch::new();
    (0..12).for_each(|n| scratch.put(&format!("src/{n}.png"), drawing(n)));
    let mut stop = |progress: Progress| match (progress.stage, progress.done) {
        (Stage::Packing, 8) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let packer = Packer::new(scratch.path("out")).record_size(1);
    packer.pack(pcr_pack::source::open(&[scratch.path("src")]).unwrap(), &mut stop).unwrap_err();
    let summary = scratch.pack_with("src", "out", |p| p.record_size(1)).unwrap();
    assert!(summary.kept > 0);
    assert_eq!(summary.dropped_transparency, 12);
}

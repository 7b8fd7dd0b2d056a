use std::fs;

use image::{DynamicImage, ImageFormat};
use serde_json::json;

use crate::support::*;

fn in_source_order(scratch: &Scratch) -> Vec<(String, Option<i64>)> {
    let data = scratch.open("out");
    let samples = data.source_order().unwrap().into_iter().map(|id| data.sample(id).unwrap());
    samples.map(|sample| (sample.key().unwrap().into(), sample.label())).collect()
}

#[test]
fn the_bytes_depend_on_the_seed_and_not_on_the_threads() {
    let scratch = Scratch::with_pets(60);
    for (name, option) in [("a", "--threads 1"), ("b", "--threads 7"), ("c", "--seed 1")] {
        scratch.pcr(&format!("pack src -o {name} --record-size 8KiB {option}")).ok();
    }
    let one = files(&scratch.path("a"));
    assert!(one.len() > 4);
    assert!(one == files(&scratch.path("b")));
    assert_ne!(
        scratch.open("a").source_order().unwrap(),
        scratch.open("c").source_order().unwrap()
    );
}

#[test]
fn the_summary_and_info_count_the_real_bytes() {
    let scratch = Scratch::with_pets(6);
    scratch.put("src/cat/motion.jpg", [jpeg(9, 300), b"a video".into()].concat());
    let total = |name| files(&scratch.path(name)).values().map(Vec::len).sum::<usize>();
    let summary = scratch.pcr("pack src -o out --ladder libjpeg --json").json();
    assert_eq!(summary["source_bytes"], total("src"));
    assert_eq!(summary["dataset_bytes"], total("out"));
    assert_eq!([&summary["samples"], &summary["trailing_data"], &summary["reencoded"]], [7, 1, 0]);

    let info = scratch.pcr("info out --json").json();
    assert_eq!([&info["samples"], &info["standard_level"]], [7, 5]);
    assert_eq!(info["classes"], json!(["cat", "dog"]));
    let manifest = fs::read(scratch.path("out/manifest.pcr")).unwrap().len();
    assert_eq!(info["levels"][9], json!({"level": 10, "bytes": total("out") - manifest}));
    assert!(scratch.pcr("info out").ok().out.contains("2: cat, dog"));
}

#[test]
fn classes_and_order_are_those_of_image_folder() {
    // As torchvision lists them: by code point, and each folder's files before its subfolders'.
    let keys = [
        ("10/a.jpg", 0),
        ("9/a.jpg", 1),
        ("Zebra/B.jpg", 2),
        ("Zebra/z.jpg", 2),
        ("Zebra/x/1.jpg", 2),
        ("Zebra/x-y/1.jpg", 2),
        ("Zebra/x/deep/1.jpg", 2),
        ("ant/a.jpg", 3),
        ("ant-eater/a.jpg", 4),
        ("Ωmega/a.jpg", 6),
    ];
    let scratch = Scratch::new();
    keys.iter().for_each(|(key, _)| scratch.put(&format!("src/{key}"), jpeg(0, 16)));
    fs::create_dir(scratch.path("src/empty")).unwrap();
    for clutter in [".git/a.jpg", "__MACOSX/9/a.jpg", "9/._a.jpg", "9/Thumbs.db", "9/.old/a.jpg"] {
        scratch.put(&format!("src/{clutter}"), jpeg(0, 16));
    }
    scratch.put("src/LICENSE.txt", "text");
    let summary = scratch.pcr("pack src -o out --on-error fail --json").json();
    assert_eq!(in_source_order(&scratch), keys.map(|(key, label)| (key.into(), Some(label))));
    assert_eq!(summary["ignored"], json!(["LICENSE.txt"]));
    assert_eq!(summary["empty_classes"], json!(["empty"]));
}

#[test]
fn a_flat_folder_has_no_labels() {
    let scratch = Scratch::with_pets(3);
    scratch.pcr("pack src/cat -o out").ok();
    assert_eq!(in_source_order(&scratch), [("0.jpg".into(), None), ("2.jpg".into(), None)]);
}

#[test]
fn several_sources_share_their_classes_and_a_repeated_key_is_rejected() {
    let scratch = Scratch::with_pets(2);
    scratch.put("more/ant/0.jpg", jpeg(5, 16));
    scratch.put("more/cat/0.jpg", jpeg(6, 16));
    let summary = scratch.pcr("pack src more -o out --on-error skip --json").json();
    assert!(rejections(&summary)["cat/0.jpg"].contains("same key"));
    let expected = [("cat/0.jpg", 1), ("dog/1.jpg", 2), ("ant/0.jpg", 0)];
    assert_eq!(in_source_order(&scratch), expected.map(|(key, label)| (key.into(), Some(label))));
    let verdict = scratch.pcr("verify out --against src --against more").ok();
    assert!(verdict.out.contains("3 identical") && verdict.err.contains("same key"), "{verdict:?}");
}

#[test]
fn a_dataset_inside_its_source_is_no_class() {
    let scratch = Scratch::with_pets(4);
    for output in ["src/one.pcr", "src/two.pcr", "src/dog/three.pcr"] {
        scratch.pcr(&format!("pack src -o {output} --on-error fail")).ok();
        assert_eq!(scratch.open(output).manifest().classes(), ["cat", "dog"]);
    }
}

#[test]
fn other_formats_are_known_by_content_and_reencoded_closely() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let (scratch, picture) = (Scratch::new(), DynamicImage::from(picture(1, 40)));
    for format in [Bmp, Gif, Png, Tiff, WebP] {
        scratch.put(&format!("src/{format:?}.jpg"), encoded(picture.to_rgba8(), format));
    }
    scratch.put("src/jpeg.png", jpeg(1, 40));
    assert_eq!(scratch.pcr("pack src -o out --json").json()["reencoded"], 5);
    assert_eq!(scratch.pcr("info out --json").json()["reencoded"], 5);
    assert!(scratch.pcr("verify out --against src").ok().out.contains("1 identical, 5 re-encoded"));
    let data = scratch.open("out");
    for sample in (0..6).map(|id| data.sample(id).unwrap()) {
        assert_eq!(sample.is_reencoded(), sample.key().unwrap() != "jpeg.png");
    }

    if has_tool("djpeg") {
        scratch.pcr("extract out -o back").ok();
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
    scratch.pcr("pack src -o out").ok();
    let data = scratch.open("out");
    let sample = data.sample(0).unwrap();
    assert_eq!(sample.orientation(), 6);
    assert!(sample.piece(pcr_format::Section::Metadata).unwrap().ends_with(b"a colour profile"));
}

#[test]
fn a_scan_script_is_a_ladder() {
    let scratch = Scratch::with_pets(2);
    scratch.put("scans", "0,1,2: 0-0,0,0;\n0: 1-63,0,0;\n1: 1-63,0,0;\n2: 1-63,0,0;\n");
    scratch.pcr("pack src -o out --ladder scans").ok();
    assert_eq!(scratch.open("out").manifest().levels(), 4);
    scratch.pcr("verify out --against src").ok();
    scratch.put("scans", "0: 5-2,0,0;");
    scratch.pcr("pack src -o new --ladder scans").fails_with("scans: ");
    scratch.pcr("pack src -o new --ladder spectrum").fails_with("adaptive, spectral, libjpeg");
}

#[test]
fn nothing_is_overwritten_unasked() {
    let scratch = Scratch::with_pets(4);
    scratch.pcr("pack src -o out").ok();
    let (dataset, source) = (files(&scratch.path("out")), files(&scratch.path("src")));
    scratch.pcr("pack src -o out --seed 1").fails_with("--overwrite");
    scratch.pcr("pack src -o src --overwrite").fails_with("holds other files");
    assert!(dataset == files(&scratch.path("out")) && source == files(&scratch.path("src")));

    scratch.pcr("pack src/cat -o out --overwrite").ok();
    scratch.pcr("pack src/cat -o fresh").ok();
    assert!(files(&scratch.path("out")) == files(&scratch.path("fresh")));
}

#[test]
fn what_a_killed_run_leaves_is_no_dataset_and_no_obstacle() {
    let scratch = Scratch::with_pets(2);
    for name in [".pcr-lock", ".pcr-partial", &format!("{:032}.rec", 0)] {
        scratch.put(&format!("out/{name}"), "half");
    }
    scratch.pcr("info out").fails_with("not a dataset");
    scratch.pcr("pack src -o out").ok();
    assert_eq!(files(&scratch.path("out")).len(), 2);
}

#[test]
fn wrong_usage_is_status_2() {
    let scratch = Scratch::with_pets(2);
    for option in ["--threads 0", "--record-size 3GiB", "--train-size 0", "--on-error maybe"] {
        assert_eq!(scratch.pcr(&format!("pack src -o out {option}")).status, 2, "{option}");
    }
    assert_eq!(scratch.pcr("extract out -o back --level 0").status, 2);
    assert!(scratch.pcr("--help").ok().out.contains("verify"));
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
    scratch.pcr("pack src -o out").ok();
    scratch.pcr("verify out --against plain").ok();
}

#[test]
fn tiny_optimised_jpegs_grow_by_at_most_a_tenth() {
    let scratch = Scratch::new();
    for n in 0..50 {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, 85);
        encoder.set_optimized_huffman_tables(true);
        encoder.encode(&picture(n, 64), 64, 64, jpeg_encoder::ColorType::Rgb).unwrap();
        assert!(file.len() < 2000);
        scratch.put(&format!("src/n01443537/n01443537_{n}.JPEG"), file);
    }
    let summary = scratch.pcr("pack src -o out --json").json();
    let [source, dataset] = ["source_bytes", "dataset_bytes"].map(|k| summary[k].as_f64().unwrap());
    assert!(dataset <= 1.1 * source, "{dataset} bytes from {source}");
}

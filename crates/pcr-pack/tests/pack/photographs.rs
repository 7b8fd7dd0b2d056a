//! Real images, with libjpeg-turbo as the judge.
#![cfg(unix)]

use std::fs;

use pcr_format::Level;
use pcr_pack::{OnError, Summary};

use crate::support::*;

/// The marker and body of each segment before the first scan.
fn segments(mut jpeg: &[u8]) -> Vec<(u8, &[u8])> {
    let mut found = Vec::new();
    loop {
        match *jpeg {
            [] | [0xFF, 0xDA, ..] => return found,
            [0xFF, marker @ (0xC0..=0xCF | 0xDB..=0xFE), high, low, ..] => {
                let end = 2 + usize::from(u16::from_be_bytes([high, low]));
                found.push((marker, &jpeg[4..end]));
                jpeg = &jpeg[end..];
            }
            _ => jpeg = &jpeg[1..],
        }
    }
}

fn exif_and_icc(jpeg: &[u8]) -> Vec<(u8, &[u8])> {
    segments(jpeg).into_iter().filter(|(marker, _)| matches!(marker, 0xE1 | 0xE2)).collect()
}

fn is_huffman(jpeg: &[u8]) -> bool {
    segments(jpeg).iter().any(|(marker, _)| matches!(marker, 0xC0..=0xC2))
}

/// Returns the summary, and how many files came back exactly. Lower levels are opened for one file in `stride`.
fn round_trip(set: &str, ladder: &str, stride: usize) -> Option<(Summary, usize)> {
    let source = real_images(set).filter(|_| has_tool("djpeg"))?;
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(&source, scratch.path("src")).unwrap();
    let summary =
        scratch.pack_with("src", "out", |p| p.on_error(OnError::Skip).ladder_from(ladder).unwrap());
    let summary = summary.unwrap();
    let rejected = rejections(&summary);

    scratch.extract("out", "back", Level::Full).unwrap();
    let (mut packed, mut exact) = (Vec::new(), 0);
    for (key, original) in files(&source) {
        let back = scratch.path("back").join(&key);
        let is_ignored = summary.ignored.contains(&key);
        assert_ne!(back.exists(), rejected.contains_key(&key[..]) || is_ignored, "{key}");
        match djpeg(&source.join(&key)) {
            Ok(pixels) if is_huffman(&original) => {
                assert_eq!(rejected.get(&key[..]), None, "{key}");
                assert!(djpeg(&back).expect(&key) == pixels, "{key} has other pixels");
                let copy = fs::read(&back).unwrap();
                assert!(exif_and_icc(&copy) == exif_and_icc(&original), "{key} has other metadata");
                exact += 1;
            }
            _ if back.exists() => drop(djpeg(&back).expect(&key)),
            _ => continue,
        }
        packed.push(key);
    }
    assert_eq!(summary.manifest.samples(), packed.len() as u64);

    for level in 1..scratch.open("out").manifest().levels() {
        fs::remove_dir_all(scratch.path("back")).unwrap();
        scratch.extract("out", "back", Level::Number(level)).unwrap();
        for key in packed.iter().skip(usize::from(level) % stride).step_by(stride) {
            let complaint = djpeg(&scratch.path("back").join(key)).err();
            assert_eq!(complaint, None, "{key} at level {level}");
        }
    }
    Some((summary, exact))
}

fn packs_exactly_and_no_larger(set: &str) {
    let stride = if std::env::var_os("PCR_TEST_ALL_LEVELS").is_some() { 1 } else { 10 };
    let Some((summary, exact)) = round_trip(set, "adaptive", stride) else { return };
    let manifest = &summary.manifest;
    let (samples, source, dataset) =
        (manifest.samples(), manifest.source_bytes(), manifest.dataset_bytes());
    println!("{set}: {exact} of {samples} exact, {dataset} bytes from {source}");
    assert!(rejections(&summary).is_empty() && exact > 0);
    assert!(dataset <= source, "{dataset} bytes from {source}");
}

#[test]
fn imagenet_packs_exactly_and_no_larger() {
    packs_exactly_and_no_larger("imagenet-sample");
}

#[test]
fn flowers_pack_exactly_and_no_larger() {
    packs_exactly_and_no_larger("flowers/train");
    packs_exactly_and_no_larger("flowers/val");
}

#[test]
fn every_kind_of_jpeg_comes_back_or_is_rejected_by_name() {
    for ladder in ["adaptive", "spectral", "libjpeg"] {
        let Some((summary, exact)) = round_trip("jpeg-variety", ladder, 1) else { return };
        let (reencoded, rejected) = (summary.manifest.reencoded(), rejections(&summary).len());
        println!("{ladder}: {exact} exact, {reencoded} re-encoded, {rejected} rejected");
        assert!(exact > 0 && reencoded != 0 && rejected > 0);
    }
}

//! The bytes that a run writes, and the folder that it writes them in.

use std::error::Error as _;
use std::io;

use pcr_format::{Dataset, Level};
use pcr_pack::{Ladder, OnError, Packer};

use crate::support::*;

#[test]
fn the_bytes_depend_on_the_seed_and_not_on_the_threads() {
    let scratch = Scratch::with_pets(60);
    for (name, threads, seed) in [("a", 1, 0), ("b", 7, 0), ("c", 0, 1)] {
        scratch
            .pack_with("src", name, |p| p.record_size(8 << 10).threads(threads).seed(seed))
            .unwrap();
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
    let dropped = scratch.pack_with("src", "out", |p| p.originals(pcr_pack::Originals::Drop));
    let manifest = dropped.unwrap().manifest;
    let (source, dataset) = (manifest.source_bytes() as f64, manifest.dataset_bytes() as f64);
    assert!(dataset <= 1.1 * source, "{dataset} bytes from {source}");
    // An original adds its digest, its index column, and the source's own Huffman tables.
    let kept = scratch.pack("src", "kept").unwrap().manifest.dataset_bytes() as f64;
    assert!(kept <= dataset + 50.0 * 280.0, "{kept} bytes with originals, and {dataset} without");
}

#[test]
fn what_a_killed_run_leaves_is_no_dataset_and_no_obstacle() {
    let scratch = Scratch::with_pets(2);
    for name in [".pcr-lock", ".pcr-partial", &format!("{:032}.rec", 0)] {
        scratch.put(&format!("out/{name}"), "half");
    }
    assert!(Dataset::open(scratch.path("out")).unwrap_err().to_string().contains("not a dataset"));
    scratch.pack("src", "out").unwrap();
    assert_eq!(files(&scratch.path("out")).len(), 2);
}

#[test]
fn losing_a_whole_class_fails_unless_told_to_skip() {
    let scratch = Scratch::with_pets(30);
    scratch.put("src/ant/bad.jpg", "");
    scratch.pack("src", "out").fails_with("class ant");
    scratch.pack_with("src", "out", |p| p.on_error(OnError::Skip)).unwrap();
    assert_eq!(scratch.open("out").manifest().classes(), ["ant", "cat", "dog"]);
}

#[test]
fn an_adaptive_ladder_gives_the_train_size() {
    let scratch = Scratch::with_pets(2);
    let small = |packer: Packer| packer.ladder(Ladder::adaptive(128));
    assert_eq!(scratch.pack_with("src", "out", small).unwrap().manifest.packing().train_size, 128);
    scratch.pack_with("src", "same", |p| p.train_size(128)).unwrap();
    assert!(files(&scratch.path("out")) == files(&scratch.path("same")));
    scratch.pack_with("src", "new", |p| small(p).train_size(224)).fails_with("`train_size`");

    let other = |p: Packer| p.ladder(Ladder::adaptive(224)).append(true);
    scratch.pack_with("src", "out", other).fails_with("another ladder");
    scratch.pack_with("src", "out", |p| small(p).append(true)).unwrap();
    scratch.pack_with("src", "out", |p| p.ladder_from("adaptive").unwrap().append(true)).unwrap();
}

#[test]
fn a_url_is_never_taken_for_a_folder() {
    let scratch = Scratch::with_pets(2);
    scratch.pack("src", "out").unwrap();
    let (src, out) = ([scratch.path("src")], [scratch.path("out")]);
    for (url, cause) in [
        ("s3:/bucket/a", "lost a slash"),
        ("GS:/bucket", "lost a slash"),
        ("ftp://me:secret@127.0.0.1/a", "ftp://"),
    ] {
        let results = [
            Packer::new(url).pack_paths(&src).map(drop),
            Packer::new(url).writer().map(drop),
            pcr_pack::merge(&out, url, false, &mut ()).map(drop),
            pcr_pack::merge(&[url], &out[0], false, &mut ()).map(drop),
            pcr_pack::extract(&scratch.open("out"), url, Level::Full, &mut ()).map(drop),
        ];
        for result in results {
            result.fails_with(cause);
            assert!(!result.unwrap_err().to_string().contains("secret"));
        }
        assert!(!std::path::Path::new(url.split('/').next().unwrap()).exists());
    }
}

#[test]
fn errors_name_options_and_keep_their_cause() {
    let scratch = Scratch::with_pets(2);
    scratch.pack("src", "out").unwrap();
    scratch.pack("src", "out").fails_with("pass `overwrite` or `append`");
    scratch.put("src/cat/bad.jpg", "");
    scratch.pack("src", "new").fails_with("pass `on_error=\"skip\"`");
    let error = scratch.pack("nowhere", "new").unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!([error.kind(), cause.kind()], [io::ErrorKind::NotFound; 2]);
}

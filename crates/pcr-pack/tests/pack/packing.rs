//! The bytes that a run writes, and the folder that it writes them in.

use pcr_format::Dataset;
use pcr_pack::OnError;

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
    let manifest = scratch.pack("src", "out").unwrap().manifest;
    let (source, dataset) = (manifest.source_bytes() as f64, manifest.dataset_bytes() as f64);
    assert!(dataset <= 1.1 * source, "{dataset} bytes from {source}");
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

//! Finding damage in a dataset.

use pcr_format::Dataset;

use crate::support::*;

/// What is wrong with the dataset `out`.
fn faults(scratch: &Scratch) -> Vec<String> {
    match Dataset::open(scratch.path("out")) {
        Ok(data) => {
            pcr_pack::verify(&data, &mut ()).unwrap().iter().map(ToString::to_string).collect()
        }
        Err(error) => vec![error.to_string()],
    }
}

#[test]
fn a_flipped_bit_in_any_file_fails_verify_by_name() {
    let scratch = Scratch::with_pets(6);
    scratch.put("src/cat/turned.jpg", oriented(&jpeg(7, 300), 6));
    scratch.pack_with("src", "out", |p| p.record_size(3 << 10)).unwrap();
    assert!(faults(&scratch).is_empty());
    let dataset = files(&scratch.path("out"));
    assert!(dataset.len() > 2);
    for (name, good) in dataset {
        for at in (0..good.len()).step_by(good.len() / 20).chain([good.len() - 1]) {
            let mut bad = good.clone();
            bad[at] ^= 1 << (at % 8);
            scratch.put(&format!("out/{name}"), bad);
            assert!(faults(&scratch)[0].contains(&format!("out/{name} is damaged")));
        }
        scratch.put(&format!("out/{name}"), good);
    }
}

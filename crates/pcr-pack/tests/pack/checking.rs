//! Finding damage in a dataset, and reading one from any store.

use std::sync::Arc;

use pcr_format::{Dataset, Level, Manifest};
use pcr_store::{Bytes, Cancel, Request, Stats, Store};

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

/// A local dataset that says it is at a URL, and may refuse every read.
struct Elsewhere {
    store: Arc<dyn Store>,
    refuses: bool,
}

impl Store for Elsewhere {
    fn location(&self) -> &str {
        "mock://out"
    }

    fn manifest(&self) -> &Manifest {
        self.store.manifest()
    }

    fn read(
        &self,
        requests: &[Request],
        out: &mut Vec<Bytes>,
        cancel: &Cancel,
    ) -> pcr_store::Result<()> {
        if self.refuses {
            return Err(pcr_store::Error::Remote {
                url: "mock://out".into(),
                cause: "refused".into(),
            });
        }
        self.store.read(requests, out, cancel)
    }

    fn reads_ahead(&self) -> usize {
        0
    }

    fn stats(&self) -> Stats {
        self.store.stats()
    }
}

#[test]
fn any_store_can_be_verified_compared_and_extracted() {
    let scratch = Scratch::with_pets(6);
    scratch.put("src/cat/turned.jpg", oriented(&jpeg(7, 300), 6));
    let manifest = scratch.pack_with("src", "out", |p| p.record_size(3 << 10)).unwrap().manifest;
    let open =
        |refuses| Elsewhere { store: pcr_store::open(scratch.path("out")).unwrap(), refuses };
    assert!(pcr_pack::verify_store(&open(false), &mut ()).unwrap().is_empty());
    pcr_pack::verify_store(&open(true), &mut ()).fails_with("mock://out: refused");

    let store = open(false);
    pcr_pack::extract_store(&store, scratch.path("back"), Level::Number(1), &mut ()).unwrap();
    let (data, written) = (scratch.open("out"), files(&scratch.path("back")));
    for sample in (0..7).map(|id| data.sample(id).unwrap()) {
        assert!(
            written[sample.key().unwrap()] == sample.jpeg_with_metadata(Level::Number(1)).unwrap()
        );
    }
    let metadata = 36;
    assert_eq!(store.stats().bytes_read, manifest.level_bytes(1) + metadata);

    scratch.put("src/cat/0.jpg", jpeg(99, 48));
    let source = pcr_pack::source::open(&[scratch.path("src")]).unwrap();
    let comparison = pcr_pack::compare_store(&open(false), source, &mut ()).unwrap();
    assert_eq!((comparison.identical, &comparison.differences[0].key[..]), (6, "cat/0.jpg"));
}

#[test]
fn a_dataset_that_was_replaced_is_not_checked_in_its_place() {
    let scratch = Scratch::with_pets(2);
    scratch.pack("src", "out").unwrap();
    let old = scratch.open("out");
    scratch.pack_with("src/cat", "out", |p| p.overwrite(true)).unwrap();
    pcr_pack::verify(&old, &mut ()).fails_with("changed since it was opened");
}

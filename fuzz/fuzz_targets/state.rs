//! Any saved state is refused, or resumes, and then saves a state that loads again.

#![no_main]

use std::sync::LazyLock;

use pcr_loader::{Builder, Dataset, Order, State, Tail};

const FOLDER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/pcr-loader/tests/data/v1/dataset.pcr");

static DATASET: LazyLock<Dataset> = LazyLock::new(|| Dataset::open(FOLDER).unwrap());

libfuzzer_sys::fuzz_target!(|json: &str| {
    let Ok(state) = State::from_json(json) else { return };
    // The loaders that saved the seeds. Without decoding, a large size costs no memory.
    let global = Builder::new(DATASET.clone()).batch_size(4).seed(7).decode(false).threads(1);
    let rank = global.clone().batch_size(2).rank(1, 2);
    let streaming = rank.clone().order(Order::Streaming).window(20_000).tail(Tail::Pad);
    for builder in [global, streaming, rank.order(Order::Locality)] {
        let mut loader = builder.build().unwrap();
        let before = loader.state();
        if loader.load_state(&state).is_err() {
            assert_eq!(loader.state(), before);
            continue;
        }
        loader.iter().take(2).for_each(|batch| drop(batch.unwrap()));
        loader.report_loss(1.0).unwrap();
        loader.load_state(&State::from_json(&loader.state().to_json()).unwrap()).unwrap();
    }
});

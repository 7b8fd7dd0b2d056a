//! Saved states, after their dataset has been moved or edited.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pcr_format::{FieldType, MANIFEST_NAME, RecordEditor, Value};
use pcr_loader::{Blend, Builder, Dataset, Loader, Order};

use crate::fixture::{Seen, builder, dataset, steps};

/// Changes the second record of a dataset, which gets the field `note`.
fn edit(folder: &Path, change: impl FnOnce(&mut RecordEditor<'_>)) {
    let manifest = Dataset::open(folder).unwrap().manifest().clone();
    let old = &manifest.records()[1];
    let file = fs::read(folder.join(old.name())).unwrap();
    let mut editor = RecordEditor::new(old, &file).unwrap();
    change(&mut editor);
    let (record, file) = editor.finish().unwrap().unwrap();
    fs::write(folder.join(record.name()), file).unwrap();
    let fields = vec![("note".into(), FieldType::Text)];
    let edited = manifest.edited(vec![], fields, BTreeMap::from([(1, Some(record))])).unwrap();
    fs::write(folder.join(MANIFEST_NAME), edited.to_bytes()).unwrap();
}

/// Relabels a sample, and makes its record's head much larger.
fn relabel(editor: &mut RecordEditor<'_>) {
    editor.set_label(3, Some(0));
    for slot in 0..16 {
        editor.set_piece(
            slot,
            pcr_format::Section::Field(0),
            Value::Text("a".repeat(100)).to_piece(),
        );
    }
}

/// Stops `loader` after two batches, and gives all that it would have given until the next epoch ends.
fn stop(loader: &mut Loader) -> (pcr_loader::State, Vec<Vec<Seen>>) {
    let mut epoch = loader.epoch(1);
    epoch.nth(1);
    let (state, mut rest) = (loader.state(), steps(epoch));
    rest.extend(steps(loader.next_epoch()));
    (state, rest)
}

fn resume(builder: Builder, state: &pcr_loader::State) -> pcr_loader::Result<Vec<Vec<Seen>>> {
    let mut loader = builder.build()?;
    loader.load_state(state)?;
    Ok(steps((0..2).flat_map(|_| loader.next_epoch())))
}

#[test]
fn a_loader_that_was_given_no_order_takes_that_of_the_state() {
    let data = dataset(40);
    let options = || builder(&data).window(60_000).subset((0..40).filter(|id| id % 7 > 0));
    for order in [Order::Streaming, Order::Locality, Order::Sequential] {
        let (state, rest) = stop(&mut options().order(order).build().unwrap());
        assert_eq!(resume(options(), &state).unwrap(), rest);
        let error = resume(options().order(Order::Global), &state).unwrap_err().to_string();
        assert!(error.contains(&format!("order was {order} and is now global")), "{error}");

        let mut loader = options().build().unwrap();
        let own = loader.state();
        loader.load_state(&state).unwrap();
        assert_eq!(loader.order(), order);
        loader.load_state(&own).unwrap();
        assert_eq!(loader.order(), Order::Global);
    }
}

#[test]
fn a_job_resumes_exactly_after_labels_and_fields_are_edited() {
    let (data, other) = (dataset(48), dataset(9));
    // With this window, a band ends just before the edited record would no longer fit.
    let manifest = Dataset::open(&data).unwrap().manifest().clone();
    let window = manifest.level_bytes(manifest.levels()) / 3 + 50;
    let open = |folder| Dataset::open(folder).unwrap();
    let variants = || {
        let blend =
            Builder::from_blend(Blend::new([open(&other), open(&data)])).batch_size(4).size(16);
        let streamed = |builder: Builder| builder.order(Order::Streaming).window(window);
        let weighted = builder(&data).weights((0..48).map(|id| f64::from(id % 3)));
        [builder(&data), streamed(builder(&data)), streamed(weighted), streamed(blend)]
    };
    let stopped = variants().map(|builder| stop(&mut builder.build().unwrap()));
    edit(data.path(), relabel);
    for (builder, (state, rest)) in variants().into_iter().zip(&stopped) {
        assert_eq!(&resume(builder, state).unwrap(), rest);
    }
    // An epoch of the edited dataset itself is cut into other windows.
    assert_ne!(stop(&mut variants()[1].clone().build().unwrap()).1, stopped[1].1);

    edit(data.path(), |editor| editor.remove(5, 0));
    for place in [0, 1, 3] {
        let error = resume(variants()[place].clone(), &stopped[place].0).unwrap_err().to_string();
        assert!(
            error.contains("1 sample was removed") && error.contains("set_epoch(2)"),
            "{error}"
        );
    }
}

#[test]
fn weights_that_follow_edited_labels_are_refused_with_that_reason() {
    let data = dataset(32);
    let by_labels = || {
        let data = Dataset::open(&data).unwrap();
        let labels = data.samples().unwrap().map(|sample| sample.unwrap().label().unwrap() as f64);
        labels.collect::<Vec<_>>()
    };
    let weights = by_labels();
    let (state, rest) = stop(&mut builder(&data).weights(weights.clone()).build().unwrap());
    edit(data.path(), relabel);
    let error = resume(builder(&data).weights(by_labels()), &state).unwrap_err().to_string();
    assert!(error.contains("edited since it was saved, and the weights changed too"), "{error}");
    assert_eq!(resume(builder(&data).weights(weights), &state).unwrap(), rest);
}

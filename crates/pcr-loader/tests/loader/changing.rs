//! A dataset that is edited while a loader runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pcr_format::{MANIFEST_NAME, Manifest, RecordEditor};
use pcr_loader::{Dataset, OnDamage, StorageOptions};

use crate::fixture::{builder, dataset, every_route, steps};

/// Relabels a sample of the second record, and deletes the old record, as `pcr edit` does.
fn relabel(folder: &Path) {
    let manifest = Manifest::parse(&fs::read(folder.join(MANIFEST_NAME)).unwrap()).unwrap();
    let old = &manifest.records()[1];
    let file = fs::read(folder.join(old.name())).unwrap();
    let mut editor = RecordEditor::new(old, &file).unwrap();
    editor.set_label(0, Some(99));
    let (new, bytes) = editor.finish().unwrap().unwrap();
    fs::write(folder.join(new.name()), bytes).unwrap();
    let edited = manifest.edited(vec![], vec![], BTreeMap::from([(1, Some(new))])).unwrap();
    fs::write(folder.join(MANIFEST_NAME), edited.to_bytes()).unwrap();
    fs::remove_file(folder.join(old.name())).unwrap();
}

#[test]
fn a_replaced_record_is_an_error_even_where_damage_is_skipped() {
    let data = dataset(32);
    let mapped = Dataset::open_with(&data, &StorageOptions::default().set("mmap", "true")).unwrap();
    let routes = every_route(builder(&data).on_damage(OnDamage::Skip));
    let loaders = routes.map(|builder| builder.build().unwrap());
    let mut cached = builder(&data).cache_size(1 << 30).build().unwrap();
    let before = steps(cached.epoch(0));
    relabel(data.path());
    let mut errors = vec![mapped.sample(20).unwrap_err()];
    for mut loader in loaders {
        errors.push(loader.epoch(0).find_map(Result::err).unwrap());
        assert_eq!(loader.stats().skipped, 0);
    }
    for error in errors {
        assert!(error.to_string().contains("was edited or packed again"), "{error}");
    }
    assert_eq!(steps(cached.epoch(0)), before);
}

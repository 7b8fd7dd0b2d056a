//! Fields reach the batch exactly, and cost reads only when they are asked for.

use pcr_jpeg::Ladder;
use pcr_loader::{Dataset, Level, Value};
use tempfile::TempDir;

use crate::fixture::{builder, every_route, pack_with_fields, sources};

/// The second is always large, and the third only in the second record.
fn values(id: u64) -> Vec<Option<Value>> {
    let text = format!("é{id}").repeat(if id / 16 == 1 { 100 } else { 1 });
    vec![
        (id % 3 != 1).then_some(Value::Int(i64::MIN + id as i64)),
        (id % 5 != 2).then(|| Value::Bytes(vec![id as u8; 3000])),
        Some(Value::Text(text)),
    ]
}

fn dataset() -> TempDir {
    pack_with_fields(&sources(40), &Ladder::libjpeg(), values)
}

#[test]
fn batches_carry_the_values_at_any_level_by_any_route() {
    let data = dataset();
    for builder in every_route(builder(&data).fields(["f2", "f0", "f1"])) {
        let mut loader = builder.build().unwrap();
        for level in [Level::Number(1), Level::Full, Level::Standard] {
            loader.set_level(level).unwrap();
            for batch in loader.next_epoch().map(Result::unwrap) {
                for field in 0..3 {
                    let expected: Vec<_> =
                        batch.ids().iter().map(|&id| values(id).remove(field)).collect();
                    assert_eq!(batch.field(&format!("f{field}")).unwrap(), expected);
                }
            }
        }
        assert_eq!(loader.stats().images, 120);
    }
}

#[test]
fn only_the_large_fields_that_are_asked_for_are_read() {
    let data = dataset();
    let bytes_read = |fields: &[&str]| {
        every_route(builder(&data).level(2.into()).threads(1).fields(fields.to_vec())).map(
            |builder| {
                let mut loader = builder.build().unwrap();
                assert_eq!(loader.epoch(0).count(), 10);
                loader.stats().bytes_read
            },
        )
    };
    let (images, masks) = (Dataset::open(&data).unwrap().manifest().level_bytes(2), 32 * 3001);
    assert_eq!(bytes_read(&[]), [images; 6]);
    assert_eq!(bytes_read(&["f0"]), [images; 6]);
    assert_eq!(bytes_read(&["f1"]), [images + masks; 6]);
}

#[test]
fn a_sample_gives_its_fields_and_an_unknown_name_is_refused() {
    let data = dataset();
    let dataset = Dataset::open(&data).unwrap();
    for (id, field) in (0..40).flat_map(|id| (0..3).map(move |field| (id, field))) {
        assert_eq!(
            dataset.sample(id).unwrap().field(&format!("f{field}")).unwrap(),
            values(id)[field]
        );
    }
    let error = builder(&data).fields(["mask"]).build().unwrap_err().to_string();
    assert!(error.contains("\"mask\"") && error.contains("\"f1\""), "{error}");
}

#[test]
fn a_damaged_field_fails_only_the_loads_that_ask_for_it() {
    let data = dataset();
    let name = Dataset::open(&data).unwrap().manifest().records()[0].name().to_owned();
    let mut bytes = std::fs::read(data.path().join(&name)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(data.path().join(&name), bytes).unwrap();
    for builder in every_route(builder(&data)) {
        assert!(builder.clone().build().unwrap().epoch(0).all(|batch| batch.is_ok()));
        let error = builder.fields(["f1"]).build().unwrap().epoch(0).find_map(Result::err).unwrap();
        assert!(error.to_string().contains(&name), "{error}");
    }
}

//! Typed fields.

use pcr_format::{Dataset, Error, FieldType, List, Value};

use super::*;

fn values() -> Vec<Option<Value>> {
    [
        Value::Int(i64::MIN),
        Value::Float(0.1),
        Value::Ints(vec![].into()),
        Value::Floats(List::rows(vec![0.5, 1.0, 2.0, f64::INFINITY], 2).unwrap()),
        Value::Text(String::new()),
        Value::Json("{\"é\": null}".into()),
        Value::Bytes(vec![7; 1000]),
    ]
    .map(Some)
    .into()
}

/// Three samples, of which only the middle one has values.
fn written() -> (Manifest, Vec<u8>) {
    let (mut writer, mut bytes, values) = (RecordWriter::new(LEVELS), Vec::new(), values());
    for (slot, fake) in fakes(0..3).iter().enumerate() {
        let mut sample = NewSample::new(&fake.key, (8, 8), &fake.pieces);
        sample.fields = if slot == 1 { &values } else { &[] };
        writer.push(&sample).unwrap();
    }
    let fields = values.iter().flatten().map(|value| (value.kind().to_string(), value.kind()));
    (manifest(vec![writer.finish(&mut bytes).unwrap()]).with_fields(fields).unwrap(), bytes)
}

#[test]
fn values_are_exact_and_an_empty_one_differs_from_none() {
    let (folder, (manifest, bytes)) = (tempfile::tempdir().unwrap(), written());
    fs::write(folder.path().join(manifest.records()[0].name()), bytes).unwrap();
    fs::write(folder.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    let data = Dataset::open(folder.path()).unwrap();
    data.verify_record(&manifest.records()[0]).unwrap();
    for (field, value) in manifest.fields().iter().zip(values()) {
        let found = [0, 1, 2].map(|id| data.sample(id).unwrap().field(field.name()).unwrap());
        assert_eq!(found, [None, value, None]);
    }
    let unknown = data.sample(0).unwrap().field("mask").unwrap_err().to_string();
    assert!(unknown.contains("mask") && unknown.contains("floats"));
}

#[test]
fn small_fields_come_with_the_head_and_large_ones_with_no_level() {
    let (manifest, bytes) = written();
    let record = &manifest.records()[0];
    let head = &bytes[..record.head_end() as usize];
    let entry = record.entry(1, head, 0).unwrap();
    assert_eq!(entry.field(manifest.field("Float").unwrap(), head, 0).unwrap(), values()[1]);

    let large = manifest.field("bytes").unwrap();
    let range = entry.range(large.section());
    assert!(range.start >= record.level_end(LEVELS));
    let mut piece = bytes[range.start as usize..range.end as usize].to_vec();
    assert_eq!(entry.field(large, &piece, range.start).unwrap(), values()[6]);
    piece[9] ^= 1;
    assert!(matches!(entry.field(large, &piece, range.start), Err(Error::Damaged { .. })));
}

#[test]
fn a_value_of_another_type_than_its_field_is_damage() {
    let (manifest, bytes) = written();
    let manifest = manifest.with_fields([("int".into(), FieldType::Float)]).unwrap();
    let entry = manifest.records()[0].entry(1, &bytes, 0).unwrap();
    assert!(matches!(entry.field(&manifest.fields()[0], &bytes, 0), Err(Error::Damaged { .. })));
    assert!(manifest.clone().with_fields(vec![("a".into(), FieldType::Int); 2]).is_err());
}

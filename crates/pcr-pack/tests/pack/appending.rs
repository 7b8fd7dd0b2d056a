//! Adding to a dataset.

use pcr_format::Value;

use crate::support::*;

#[test]
fn an_append_adds_fields_and_keeps_the_types_of_old_ones() {
    let scratch = Scratch::with_pets(3);
    let append = |table: &str| {
        scratch.put("src/list.csv", table);
        scratch.pack_with("src/list.csv", "out", |p| p.append(true))
    };
    append("path,label,weight\ncat/0.jpg,7,1.5\n").unwrap();
    append("path,label,weight\ndog/1.jpg,7,heavy\n").fails_with("\"weight\" is text");
    append("path,label\ndog/1.jpg,dog\n").fails_with("mix class names with integer");
    append("path,label,weight,age\ndog/1.jpg,9,2,4\n").unwrap();
    let fields = |key| scratch.sample("out", key).fields.into_values().collect::<Vec<_>>();
    assert_eq!(fields("cat/0.jpg"), [Value::Float(1.5)]);
    assert_eq!(fields("dog/1.jpg"), [Value::Int(4), Value::Float(2.0)]);
}

//! Integer labels beside a list of classes.

use pcr_pack::source::Label::{self, Class, Integer};
use pcr_pack::{Packer, Result, Summary};

use crate::support::*;

fn source(labels: &[Label]) -> impl Iterator<Item = Result<pcr_pack::source::Item>> {
    labels.iter().map(|label| sample(&format!("{label:?}"), label.clone(), jpeg(0, 8)))
}

fn pack(scratch: &Scratch, classes: &[&str], labels: &[Label]) -> Result<Summary> {
    let classes = classes.iter().map(|&name| name.into()).collect();
    Packer::new(scratch.path("out")).append(true).classes(classes).pack(source(labels), &mut ())
}

fn class_of(scratch: &Scratch, label: &Label) -> String {
    let number = scratch.sample("out", &format!("{label:?}")).label.unwrap();
    scratch.open("out").manifest().classes()[number as usize].clone()
}

#[test]
fn a_new_class_does_not_change_what_an_integer_means() {
    let cat = Class("cat".into());
    for (classes, value, class) in
        [(["10", "20"], 10, "10"), (["1", "2"], 1, "1"), (["a", "1"], 0, "a")]
    {
        for labels in [[Integer(value), cat.clone()], [cat.clone(), Integer(value)]] {
            let scratch = Scratch::new();
            pack(&scratch, &classes, &labels).unwrap();
            assert_eq!(
                [class_of(&scratch, &Integer(value)), class_of(&scratch, &cat)],
                [class, "cat"]
            );
            let comparison = pcr_pack::compare(&scratch.open("out"), source(&labels), &mut ());
            assert_eq!(comparison.unwrap().identical, 2);
        }
    }
}

#[test]
fn an_append_does_not_guess_between_a_class_name_and_a_class_number() {
    let scratch = Scratch::new();
    pack(&scratch, &["1", "2"], &[Integer(2)]).unwrap();
    pack(&scratch, &[], &[Class("cat".into())]).unwrap();
    pack(&scratch, &[], &[Integer(1)]).fails_with("could be a class's number or the class \"1\"");
    pack(&scratch, &[], &[Class("1".into())]).unwrap();
    pack(&scratch, &["1", "2", "cat"], &[Integer(1)]).unwrap();
    assert_eq!([Class("1".into()), Integer(1)].map(|label| class_of(&scratch, &label)), ["1", "2"]);
}

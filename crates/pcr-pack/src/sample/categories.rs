//! The classes that boxes and masks refer to by number.

use pcr_format::{BOX_LABELS_FIELD, Value};

use crate::sample::classes::Classes;
use crate::sample::item::Input;

/// The field whose pixels are class numbers.
pub(crate) const MASK_FIELD: &str = "mask";

/// From a source's class numbers to those of the dataset, which may have had classes before.
#[derive(Default)]
pub(crate) struct Renumbering {
    numbers: Vec<i64>,
    /// Tells of the first class whose number changes.
    change: Option<String>,
}

impl Renumbering {
    /// `names` are the source's, by number. Those that `classes` lacks are added to it, and so are
    /// stand-ins for the unused numbers if it is empty.
    pub fn new(names: &[Option<String>], classes: &mut Classes) -> Self {
        let (is_first, mut renumbering) = (classes.names().is_empty(), Self::default());
        for (number, name) in names.iter().enumerate() {
            let Some(name) = name else {
                let is_free = |name: &String| !names.iter().flatten().any(|used| used == name);
                let background = (number == 0).then(|| "background".into()).filter(is_free);
                if is_first {
                    classes.add(&background.unwrap_or(format!("unused {number}")));
                }
                renumbering.numbers.push(number as i64);
                continue;
            };
            let stored = classes.number(name);
            if stored != number && renumbering.change.is_none() {
                renumbering.change =
                    Some(format!("{name:?} is {number} there, and {stored} in the dataset"));
            }
            renumbering.numbers.push(stored as i64);
        }
        renumbering
    }

    /// Fails for a sample with a mask, whose pixels are kept as they are.
    pub fn apply(&self, input: &mut Input) -> Result<(), String> {
        let Some(change) = &self.change else { return Ok(()) };
        for (name, value) in &mut input.fields {
            match (&name[..], &*value) {
                (BOX_LABELS_FIELD, Value::Ints(labels)) => {
                    let stored = |label| self.numbers.get(label as usize).copied().unwrap_or(label);
                    *value = Value::Ints(labels.clone().map(stored));
                }
                (MASK_FIELD, _) => {
                    return Err(format!(
                        "its mask has the source's class numbers, but {change}; list the classes \
                         in the same order, or pack the source by itself"
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

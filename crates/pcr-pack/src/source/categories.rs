//! Gives the categories of all annotated sources one set of class numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::error::{Error, Result};

/// Larger ids would need too many unused classes before them.
const MAX_KEPT_ID: i64 = u16::MAX as i64;
/// Pascal VOC's classes 1 to 20, as its masks number them.
const VOC_CLASSES: &str = "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog \
                           horse motorbike person pottedplant sheep sofa train tvmonitor";

/// What a source calls a category or an image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Id {
    Number(i64),
    Text(String),
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

/// What one source says of its categories.
#[derive(Clone, Default)]
pub(super) struct Categories {
    pub by_id: BTreeMap<Id, String>,
    /// Those that objects have by name alone.
    pub unnumbered: BTreeSet<String>,
    /// Whether whole images have them, and whether boxes do.
    pub of_images: bool,
    pub of_boxes: bool,
}

#[derive(Default)]
pub(super) struct Numbering {
    /// By class number. A number that no category has is `None`.
    pub names: Vec<Option<String>>,
    pub by_id: HashMap<Id, i64>,
    pub by_name: HashMap<String, i64>,
    /// Whether the categories are the samples' labels, which are numbered without gaps.
    pub is_classification: bool,
    /// Whether each category's class number is its id.
    pub keeps_ids: bool,
}

impl Numbering {
    pub fn new<'a>(sources: impl Iterator<Item = &'a Categories>) -> Result<Self> {
        let Categories { mut by_id, unnumbered, of_images, of_boxes } = merge(sources)?;
        let is_voc = |name: &String| VOC_CLASSES.split(' ').any(|known| known == name);
        if by_id.is_empty() && !unnumbered.is_empty() && unnumbered.iter().all(is_voc) {
            by_id.extend((1..).map(Id::Number).zip(VOC_CLASSES.split(' ').map(String::from)));
        }
        let is_classification = of_images && !of_boxes;
        let largest = MAX_KEPT_ID.max(2 * by_id.len() as i64);
        let is_kept = |id: &Id| matches!(id, Id::Number(id) if (0..=largest).contains(id));
        let keeps_ids = !is_classification && by_id.keys().all(is_kept);
        let mut numbering = Self { is_classification, keeps_ids, ..Self::default() };
        // Detectors take 0 for the background.
        if !is_classification && by_id.len() + unnumbered.len() > 0 {
            numbering.names.push(None);
        }
        for (id, name) in &by_id {
            let number = match *id {
                Id::Number(id) if keeps_ids => id as usize,
                _ => numbering.names.len(),
            };
            numbering.add(number, name);
            numbering.by_id.insert(id.clone(), number as i64);
        }
        for name in &unnumbered {
            if !numbering.by_name.contains_key(name) {
                numbering.add(numbering.names.len(), name);
            }
        }
        // The last keeps a name that repeats, since Roboflow's unused category 0 may have a class's.
        let mut seen = HashSet::new();
        for (number, name) in numbering.names.iter_mut().enumerate().rev() {
            while let Some(name) = name.as_mut().filter(|name| !seen.insert(name.to_string())) {
                *name = format!("{name} ({number})");
            }
        }
        Ok(numbering)
    }

    fn add(&mut self, number: usize, name: &str) {
        self.names.resize(self.names.len().max(number + 1), None);
        self.names[number] = Some(name.into());
        self.by_name.insert(name.into(), number as i64);
    }
}

fn merge<'a>(sources: impl Iterator<Item = &'a Categories>) -> Result<Categories> {
    let mut all = Categories::default();
    for source in sources {
        for (id, name) in &source.by_id {
            if let Some(other) = all.by_id.insert(id.clone(), name.clone()).filter(|n| n != name) {
                return Err(Error::Misuse(format!(
                    "category {id} is {other:?} in one source or split, and {name:?} in another; \
                     pack one, and then the other with `classes_from` or `append`, which number \
                     categories by their names"
                )));
            }
        }
        all.unnumbered.extend(source.unnumbered.iter().cloned());
        all.of_images |= source.of_images;
        all.of_boxes |= source.of_boxes;
    }
    Ok(all)
}

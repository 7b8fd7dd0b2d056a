//! Checks the labels that a whole source gave, whatever its kind.
//!
//! A guess that looks wrong stops the run. What may only surprise the user is a warning.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::sample::item::Label;
use crate::sample::key::key_hash;
use crate::source::labels::choice::{Basis, Choice, Origin};
use crate::source::labels::lists::Combinations;
use crate::source::labels::typed::folder_name;
use crate::source::names::{fold, some_of};
use crate::source::options::Options;
use crate::source::splits::{is_plain_split, split_folders};

/// Enough distinct folders to tell that a list has several.
const MAX_FOLDER_NAMES: usize = 64;

#[derive(Default)]
pub(in crate::source) struct Audit {
    /// The least certain choice of any reader that has columns.
    choice: Option<Choice>,
    /// By split. A source without splits has the split "".
    tallies: BTreeMap<String, Tally>,
    /// How many samples had a list where their label should be.
    pub lists: u64,
    /// How many were marked as having no label, as those of a hidden test set are.
    pub hidden: u64,
    /// The first folders in the keys of samples without labels, and in those of all.
    unused_folders: BTreeSet<String>,
    top_folders: BTreeSet<String>,
}

/// Whether a label looks like a serial number or a hash. ImageNet's 0 to 1000 and `n01440764` do not.
fn is_id(label: &str) -> bool {
    let digits = label.bytes().filter(u8::is_ascii_digit).count();
    let is_synset = label.len() == 9 && digits == 8 && label.starts_with('n');
    label.parse::<i64>().map_or(digits >= 3 && !is_synset && !label.contains(' '), |id| id > 1000)
}

#[derive(Default)]
struct Tally {
    classes: BTreeSet<String>,
    integers: BTreeSet<i64>,
    /// These count only the samples of readers that have columns.
    labelled: usize,
    unlabelled: usize,
    /// How often an integer label was one more than the one before it.
    increments: usize,
    previous: Option<i64>,
    folders: HashSet<u128>,
}

impl Tally {
    fn distinct(&self) -> usize {
        self.classes.len() + self.integers.len()
    }

    fn labels(&self) -> impl Iterator<Item = String> {
        self.classes.iter().cloned().chain(self.integers.iter().map(i64::to_string))
    }
}

impl Audit {
    pub fn choose(&mut self, choice: &Choice) {
        let rank = |choice: &Choice| (choice.origin == Origin::None, choice.basis);
        if self.choice.as_ref().is_none_or(|known| rank(choice) < rank(known)) {
            self.choice = Some(choice.clone());
        }
    }

    fn tally(&mut self, split: &str) -> &mut Tally {
        self.tallies.entry(split.into()).or_default()
    }

    pub fn add_label(&mut self, split: &str, label: &Label) {
        let tally = self.tally(split);
        match label {
            Label::Class(name) if !tally.classes.contains(name) => {
                tally.classes.extend([name.clone()])
            }
            Label::Integer(value) => tally.integers.extend([*value]),
            Label::Several(labels) => labels.iter().for_each(|label| self.add_label(split, label)),
            _ => {}
        }
    }

    /// A sample of a reader that has columns. `path` is its key, if that is a path of the user's.
    pub fn add_row(&mut self, split: &str, path: Option<&str>, label: &Label) {
        let folder = path.and_then(folder_name);
        let top = path.and_then(|path| Some(path.split_once('/')?.0));
        let unused = folder.filter(|_| *label == Label::None);
        for (names, name) in [(&mut self.unused_folders, unused), (&mut self.top_folders, top)] {
            if let Some(name) =
                name.filter(|name| names.len() < MAX_FOLDER_NAMES && !names.contains(*name))
            {
                names.insert(name.into());
            }
        }
        let tally = self.tally(split);
        if *label == Label::None {
            tally.unlabelled += 1;
            return;
        }
        tally.labelled += 1;
        tally.folders.extend(folder.map(|folder| key_hash(0, folder)));
        if let &Label::Integer(value) = label {
            let previous = tally.previous.replace(value);
            tally.increments += usize::from(previous.and_then(|p| p.checked_add(1)) == Some(value));
        }
    }

    fn column(&self) -> Option<(&str, Basis)> {
        self.choice.as_ref().and_then(|choice| Some((choice.column()?, choice.basis)))
    }

    fn total(&self, count: fn(&Tally) -> usize) -> usize {
        self.tallies.values().map(count).sum()
    }

    fn classes(&self) -> Vec<&str> {
        let all = self.tallies.values().flat_map(|tally| &tally.classes).map(String::as_str);
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Why the run must stop. Of a source that was not read to its end, little can be said.
    pub fn objection(&self, source: &Path, options: &Options, is_complete: bool) -> Option<String> {
        if self.are_partitions(source) {
            let cause = "its name and its numbers say that it lists splits, and no labels; give it as \
                         `split_list` with the table of labels as the source, or pass `label_column` \
                         if these are the labels";
            return Some(cause.into());
        }
        let about_column = self.column().and_then(|(name, basis)| {
            let (found, remedy) = self.about_column(name, basis, options, is_complete)?;
            Some(format!(
                "the labels were taken from {name:?}, but {found}; pass {remedy}`label_column` with \
                 the column that holds them, even if it is this one, or `no_labels`"
            ))
        });
        about_column.or_else(|| self.about_splits(options).filter(|_| is_complete))
    }

    /// Whether the labels were guessed to be the numbers of a list such as CelebA's `list_eval_partition.txt`.
    fn are_partitions(&self, source: &Path) -> bool {
        let name = fold(&source.file_name().unwrap_or_default().to_string_lossy());
        let named = ["train", "val", "test"].iter().filter(|word| name.contains(*word)).count();
        let is_named =
            name.contains("eval_partition") || (named != 1 && name.contains("partition"));
        let mut integers = self.tallies.values().flat_map(|tally| &tally.integers).peekable();
        (is_named || (named > 1 && name.contains("split")))
            && self.column().is_some_and(|(_, basis)| basis == Basis::Elimination)
            && integers.peek().is_some()
            && integers.all(|number| (0..=3).contains(number))
    }

    /// What is wrong, and any remedy besides the usual ones.
    fn about_column(
        &self,
        name: &str,
        basis: Basis,
        options: &Options,
        is_complete: bool,
    ) -> Option<(String, &str)> {
        let (labelled, classes) = (self.total(|tally| tally.labelled), self.classes());
        if self.lists > 0 && labelled > 0 {
            return Some(("some samples have several".into(), "`multi_label`, "));
        }
        if basis >= Basis::Declared || options.multi_label {
            return None;
        }
        let largest = self.tallies.values().max_by_key(|tally| tally.labelled)?;
        let (rows, distinct) = (largest.labelled, largest.distinct());
        let is_nearly_all = |count: usize, of: usize| count * 10 >= of * 9;
        let are_distinct = is_nearly_all(distinct, rows);
        // A list of class folders may well have one image in each.
        let match_folders = is_nearly_all(largest.folders.len(), distinct);
        let counts_rows = are_distinct && largest.increments * 4 >= rows.saturating_sub(1) * 3;
        let number_folders =
            match_folders && (basis == Basis::Name || largest.integers.contains(&0));
        let (enough_to_count, enough) = if basis == Basis::Name { (12, 12) } else { (5, 8) };
        let are_ids =
            basis == Basis::Elimination && rows > 1 && largest.labels().all(|label| is_id(&label));
        let from_folders = if largest.folders.len() > 1 { "`labels_from_folders`, " } else { "" };
        let numbers = |words: &[&str]| words.iter().filter(|w| w.parse::<f64>().is_ok()).count();
        let has_boxes =
            |class: &&&str| numbers(&Vec::from_iter(class.split_whitespace().skip(1))) >= 4;
        let has_numbers =
            |class: &&&str| numbers(&Vec::from_iter(class.split([' ', ',', ';']))) >= 4;
        let splits = classes.iter().filter(|name| is_plain_split(name)).count();
        let combinations = Combinations::find(&classes, name).filter(|found| found.are_certain);
        Some(if let Some(class) = classes.iter().find(has_boxes) {
            (
                format!("they have numbers after the class, as in {}", some_of([class])),
                "`first_word` to take only the class, ",
            )
        } else if let Some(class) = classes.iter().find(has_numbers) {
            (format!("they hold rows of numbers, such as {}", some_of([class])), "")
        } else if counts_rows && rows >= enough_to_count && !number_folders {
            (format!("they count the rows: {}", some_of(largest.labels())), from_folders)
        } else if splits > 1 || (basis == Basis::Elimination && !split_folders(&classes).is_empty())
        {
            (
                format!("they are named like splits: {}", some_of(classes)),
                "`split_column` with this column, ",
            )
        } else if !is_complete {
            return None;
        } else if let Some(Combinations { example, .. }) = combinations {
            (format!("they are lists of classes, such as {example:?}"), "`multi_label`, ")
        } else if are_distinct && (rows >= enough || are_ids) && !match_folders {
            let examples = some_of(largest.labels());
            (format!("{distinct} of {rows} are distinct: {examples}"), from_folders)
        } else if labelled == 0 && self.lists + self.hidden == 0 && self.total(|t| t.unlabelled) > 0
        {
            ("no row has a label there".into(), "")
        } else {
            return None;
        })
    }

    fn about_splits(&self, options: &Options) -> Option<String> {
        let is_stated =
            options.format.is_some() || options.label_column.is_some() || options.split.is_some();
        let labelled = || {
            self.tallies.iter().filter(|(split, tally)| !split.is_empty() && tally.distinct() > 0)
        };
        let (name, largest) =
            labelled().max_by_key(|(_, tally)| tally.distinct()).filter(|_| !is_stated)?;
        let shares = |a: &Tally, b: &Tally| {
            !a.classes.is_disjoint(&b.classes) || !a.integers.is_disjoint(&b.integers)
        };
        // Names and integers are matched by the class list, if there is one.
        let is_comparable = |tally: &Tally| tally.classes.is_empty() == largest.classes.is_empty();
        let is_placeholder =
            |tally: &Tally| tally.classes.is_empty() && tally.integers.last() < Some(&0);
        let (other, tally) = labelled()
            .find(|(_, t)| is_comparable(t) && !is_placeholder(t) && !shares(t, largest))?;
        let confirm = if self.column().is_some() { "`label_column`" } else { "`format`" };
        let example = if self.choice.is_some() { "" } else { ", as in `format=\"folder\"`" };
        Some(format!(
            "its splits share no class: {name} has {}, and {other} has {}; pack one with `split`, or if \
             they are meant to differ, state the {confirm}{example}",
            some_of(largest.labels()),
            some_of(tally.labels()),
        ))
    }

    /// Tells of a class that one split has only in another spelling.
    fn respelled_class(&self) -> Option<String> {
        let mut spellings = BTreeMap::new();
        self.classes().into_iter().find_map(|class| {
            let other = spellings.insert(fold(class), class)?;
            let has_both = |t: &Tally| t.classes.contains(class) && t.classes.contains(other);
            (!self.tallies.values().any(has_both)).then(|| {
                format!("{other:?} and {class:?} are two classes, in different splits; if they are one, spell them alike")
            })
        })
    }

    pub fn warnings(&self, options: &Options) -> Vec<String> {
        let mut warnings = Vec::new();
        let integers: BTreeSet<_> =
            self.tallies.values().flat_map(|tally| &tally.integers).collect();
        if integers.contains(&-1) {
            warnings.push(
                "some labels are -1, which loaders also give for \"no label\"; if it is a class, pass \
                 `labels_as_names` to number the values from 0"
                    .into(),
            );
        } else if integers.first() == Some(&&1) && integers.len() > 1 && !options.one_based {
            warnings.push(
                "the labels start at 1, but classes are numbered from 0; if the source counts from \
                 1, pass `one_based`"
                    .into(),
            );
        }
        warnings.extend(self.respelled_class());
        let labelled = self.total(|tally| tally.labelled);
        if let Some((name, _)) = self.column() {
            let is_partial = |tally: &&Tally| tally.labelled > 0;
            let gaps: usize = self.tallies.values().filter(is_partial).map(|t| t.unlabelled).sum();
            let combinations =
                Combinations::find(&self.classes(), name).filter(|_| !options.multi_label);
            warnings.extend(if self.lists > 0 {
                Some(format!(
                    "{name:?} holds lists of classes, so it is a field and the samples have no labels; \
                     pass `multi_label` to number those classes"
                ))
            } else if labelled == 0 {
                Some(format!("no row has a label in {name:?}, so the samples have none"))
            } else if let Some(Combinations { example, .. }) = combinations {
                Some(format!("{example:?} is taken as one class; if it names several, pass `multi_label`"))
            } else {
                (gaps > 0).then(|| format!("{gaps} of the samples have no label in {name:?}"))
            });
        }
        let folders = Vec::from_iter(self.unused_folders.iter().map(String::as_str));
        if labelled == 0
            && folders.len() > 1
            && split_folders(&folders).is_empty()
            && !options.no_labels
        {
            warnings.push(format!(
                "the samples have no labels, but lie in folders such as {}; pass \
                 `labels_from_folders` if those are the classes",
                some_of(folders.iter().take(3))
            ));
        }
        let splits = split_folders(&Vec::from_iter(self.top_folders.iter().map(String::as_str)));
        if !splits.is_empty() && self.tallies.keys().all(String::is_empty) && !options.no_splits {
            warnings.push(format!(
                "images in the folders {} go into one dataset; to keep them apart, give a table or \
                 shards for each, with `split_names`",
                some_of(splits)
            ));
        }
        warnings
    }
}

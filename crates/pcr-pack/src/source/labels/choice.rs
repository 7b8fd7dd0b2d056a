//! Chooses where the labels come from, by the options and the names of the columns.

use crate::source::columns::{self, plain};
use crate::source::names::some_of;
use crate::source::options::Options;

#[derive(Clone, PartialEq)]
pub(in crate::source) enum Origin {
    None,
    /// The folder in each image's path.
    Folders,
    Column(String),
    /// A 0/1 column for each class.
    OneHot(Vec<String>),
}

/// How sure a choice is, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(in crate::source) enum Basis {
    /// No other column could be the labels.
    Elimination,
    /// The column is named as labels are.
    Name,
    /// The source's own format says so.
    Declared,
    /// The user said so.
    Stated,
}

#[derive(Clone)]
pub(in crate::source) struct Choice {
    pub origin: Origin,
    pub basis: Basis,
}

impl Choice {
    pub fn new(origin: Origin, basis: Basis) -> Self {
        Self { origin, basis }
    }

    /// What the options or the names say. `flags` are the columns that hold only 0 and 1.
    pub fn by_name(names: &[String], flags: &[usize], options: &Options) -> Result<Self, String> {
        let column = |at: usize| Origin::Column(names[at].clone());
        let one_hot =
            |all: &[usize]| Origin::OneHot(all.iter().map(|&at| names[at].clone()).collect());
        let origin = match &options.label_column {
            _ if options.no_labels => Origin::None,
            _ if options.labels_from_folders => Origin::Folders,
            Some(wanted) => match columns::find(names, wanted) {
                Err(_) if wanted.contains(',') && (options.one_hot || options.multi_label) => {
                    let each = wanted.split(',').map(|name| columns::find(names, name.trim()));
                    one_hot(&each.collect::<Result<Vec<_>, _>>()?)
                }
                found => column(found?),
            },
            None if options.one_hot && flags.len() > 1 => one_hot(flags),
            None => match one_of(names, &columns::named_as_labels(names), flags)? {
                Some(at) => return Ok(Self::new(column(at), Basis::Name)),
                None if options.multi_label && flags.len() > 1 => one_hot(flags),
                None if options.one_hot => {
                    return Err("`one_hot` needs columns of 0 and 1; name them in `label_column`, with commas between".into());
                }
                None => return Ok(Self::new(Origin::None, Basis::Elimination)),
            },
        };
        Ok(Self::new(origin, Basis::Stated))
    }

    /// People name a table's columns freely, so there any of the `others` may be the labels. The
    /// `unlikely` ones hold sentences, objects or paths.
    pub fn by_elimination(
        names: &[String],
        others: &[usize],
        unlikely: &[usize],
        flags: &[usize],
    ) -> Result<Self, String> {
        let keep = |test: &dyn Fn(usize) -> bool| -> Vec<_> {
            others.iter().copied().filter(|&at| test(at)).collect()
        };
        let is_likely =
            |at: usize| !unlikely.contains(&at) && !columns::is_unlikely_label(&names[at]);
        let ends_as_label = |at: usize| {
            ["label", "labels", "tags"].iter().any(|end| plain(&names[at]).ends_with(end))
        };
        let candidates = match keep(&|at| is_likely(at) && ends_as_label(at)) {
            named if named.len() == 1 => named,
            _ if keep(&|at| is_likely(at) && columns::may_be_label(&names[at])).is_empty() => {
                Vec::new()
            }
            _ => keep(&|at| columns::may_be_label(&names[at])),
        };
        let column = one_of(names, &candidates, flags)?.map(|at| Origin::Column(names[at].clone()));
        Ok(Self::new(column.unwrap_or(Origin::None), Basis::Elimination))
    }

    /// Whether neither the options nor a column's name have settled it.
    pub fn is_open(&self) -> bool {
        self.origin == Origin::None && self.basis == Basis::Elimination
    }

    pub fn column(&self) -> Option<&str> {
        if let Origin::Column(name) = &self.origin { Some(name) } else { None }
    }

    /// The line that tells the user what was chosen, and why.
    pub fn describe(&self, image: &str) -> String {
        let labels = match (&self.origin, self.basis) {
            (Origin::None, Basis::Stated) => "without labels".into(),
            (Origin::None, _) => "without labels; `label_column` would name them".into(),
            (Origin::Folders, _) => "and labels from their folders".into(),
            (Origin::OneHot(names), _) => format!("and labels from {}", some_of(names)),
            (Origin::Column(name), Basis::Elimination) => {
                format!("and labels from {name:?}, the likeliest of the other columns")
            }
            (Origin::Column(name), Basis::Name) => format!("and labels from {name:?}, by its name"),
            (Origin::Column(name), _) => format!("and labels from {name:?}"),
        };
        format!("images are from {image:?}, {labels}")
    }
}

fn one_of(
    names: &[String],
    candidates: &[usize],
    flags: &[usize],
) -> Result<Option<usize>, String> {
    if candidates.len() < 2 {
        return Ok(candidates.first().copied());
    }
    let listed = some_of(candidates.iter().map(|&at| &names[at]));
    let of_flags = match flags.len() {
        0 | 1 => "",
        _ => {
            "; its columns of 0 and 1 make one label with `one_hot`, or several with `multi_label`"
        }
    };
    Err(format!(
        "any of {listed} could be the labels; pass `label_column`, or `no_labels`{of_flags}"
    ))
}

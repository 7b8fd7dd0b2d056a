//! Text that names several classes: `['dry', 'hill']`, `dry|hill` or `dry hill`.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::source::columns::{names_one_class, plain};

pub(in crate::source) const SEPARATORS: [&str; 3] = ["|", ";", ","];

/// The items of a list as JSON, Python or NumPy prints it.
pub(in crate::source) fn bracketed(cell: &str) -> Option<Vec<String>> {
    if let Ok(items) = serde_json::from_str::<Vec<Json>>(cell) {
        let spell = |item: Json| item.as_str().map_or_else(|| item.to_string(), String::from);
        return Some(items.into_iter().map(spell).collect());
    }
    let inside = |open, close| cell.strip_prefix(open)?.strip_suffix(close);
    let is_tuple = |inside: &&str| inside.is_empty() || inside.starts_with('\'');
    let mut rest = inside('[', ']').or(inside('(', ')').filter(is_tuple))?;
    let has_commas = rest.contains(',');
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start_matches([',', ' ', '\n']);
        let (item, after) = match rest.chars().next() {
            None => return Some(items),
            Some(quote @ ('\'' | '"')) => rest[1..].split_once(quote)?,
            Some(_) => rest.split_once(if has_commas { ',' } else { ' ' }).unwrap_or((rest, "")),
        };
        items.push(item.trim().into());
        rest = after;
    }
}

/// The classes in a cell. Without a separator, a cell that is no list names one.
pub(in crate::source) fn split(cell: &str, separator: Option<&str>) -> Vec<String> {
    bracketed(cell).unwrap_or_else(|| {
        let items = separator.map_or(vec![cell], |separator| cell.split(separator).collect());
        items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
    })
}

/// Signs that some distinct labels are combinations of fewer classes.
pub(in crate::source) struct Combinations {
    pub example: String,
    /// Whether class names such as "red oak" and "white oak" could hardly look like this.
    pub are_certain: bool,
}

impl Combinations {
    pub fn find(labels: &[&str], column: &str) -> Option<Self> {
        let lists: Vec<_> = labels.iter().filter(|label| bracketed(label).is_some()).collect();
        if lists.len() * 2 > labels.len() {
            let example = lists.iter().max_by_key(|list| (list.contains(','), **list))?;
            return Some(Self { example: example.to_string(), are_certain: true });
        }
        SEPARATORS
            .into_iter()
            .chain([" "])
            .find_map(|separator| Self::joined_by(labels, separator, column))
    }

    fn joined_by(labels: &[&str], separator: &str, column: &str) -> Option<Self> {
        let lists: Vec<_> = labels.iter().map(|label| split(label, Some(separator))).collect();
        let mut uses = HashMap::<&str, usize>::new();
        lists.iter().flatten().for_each(|item| *uses.entry(item).or_default() += 1);
        let long = || labels.iter().zip(&lists).filter(|(_, list)| list.len() > 1);
        let is_shared = |item: &String| uses[&item[..]] > 1;
        let combined: Vec<_> = long().filter(|(_, list)| list.iter().all(is_shared)).collect();
        let has_lone = lists.iter().any(|list| matches!(&list[..], [only] if is_shared(only)));
        let is_common = combined.len() * 2 > long().count();
        // With commas they may be fractions, and four or more at a time may be boxes.
        let are_numbers = separator != ","
            && uses.keys().all(|item| item.parse::<u32>().is_ok())
            && long().any(|(_, list)| list.len() < 4);
        let is_likely = match separator {
            "|" | ";" => true,
            " " if plain(column).ends_with("tags") => true,
            _ => are_numbers || is_common || (has_lone && labels.len() >= uses.len()),
        };
        // "orange", "juice" and "orange juice" may well be three classes.
        let may_be_names = labels.len() <= uses.len()
            || (names_one_class(column) && long().all(|(_, list)| list.len() == 2));
        let are_certain =
            are_numbers || (has_lone && is_common && !(separator == " " && may_be_names));
        let example = long().map(|(label, _)| label.to_string()).min().filter(|_| is_likely)?;
        Some(Self { example, are_certain })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_programs_print_them() {
        for cell in [
            "['a b', 'c']",
            "[\"a b\",\"c\"]",
            "['a b' 'c']",
            "('a b', 'c')",
            "[a b, c]",
            "a b | c",
        ] {
            assert_eq!(split(cell, Some("|")), ["a b", "c"], "{cell}");
        }
        assert_eq!(split("[3 15]", None), ["3", "15"]);
        assert_eq!(split("(none)", None), ["(none)"]);
    }

    #[test]
    fn names_of_several_words_are_no_combinations() {
        let certainty =
            |labels: &[&str]| Combinations::find(labels, "kind").map(|found| found.are_certain);
        assert_eq!(certainty(&["golden retriever", "labrador retriever", "pug"]), None);
        assert_eq!(certainty(&["tench, Tinca tinca", "crane", "goldfish, Carassius"]), None);
        assert_eq!(certainty(&["red oak", "red elm", "white oak", "white elm"]), Some(false));
        assert_eq!(certainty(&["dry", "dry hill", "hill wet", "wet"]), Some(true));
        assert_eq!(certainty(&["No Finding", "Mass", "Edema", "Mass|Edema"]), Some(true));
    }
}

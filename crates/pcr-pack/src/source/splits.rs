//! Which names of folders and shards stand for splits.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::names::split_key;

const WORDS: [&str; 7] = ["train", "training", "val", "valid", "validation", "test", "testing"];
/// The rest of Hugging Face's words, and others that datasets use. Classes have such names more often,
/// so these count only beside one of the words above.
const RARE_WORDS: [&str; 16] = [
    "dev",
    "eval",
    "evaluation",
    "extra",
    "trainval",
    "holdout",
    "pred",
    "predict",
    "prediction",
    "inference",
    "unlabeled",
    "unlabelled",
    "query",
    "gallery",
    "challenge",
    "restval",
];

/// The runs of letters in a name, which also end before a capital: `trainA` is `train` and `a`.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        if c.is_alphabetic() {
            if !previous.is_alphabetic() || (previous.is_lowercase() && c.is_uppercase()) {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.extend(c.to_lowercase()));
        }
        previous = c;
    }
    words
}

fn find(word: &str, among: &[&'static str]) -> Option<&'static str> {
    let word = word.strip_suffix("set").or(word.strip_suffix("data")).unwrap_or(word);
    among.iter().copied().find(|known| *known == word)
}

fn last_word(name: &str, among: &[&'static str]) -> Option<&'static str> {
    words(name).iter().rev().find_map(|word| find(word, among))
}

/// The split that a name such as `val2017` or `seg_train` mentions last.
pub(super) fn split_word(name: &str) -> Option<&'static str> {
    last_word(name, &WORDS)
}

fn any_split_word(name: &str) -> Option<&'static str> {
    split_word(name).or_else(|| last_word(name, &RARE_WORDS))
}

pub(crate) fn is_split_name(name: &str) -> bool {
    any_split_word(name).is_some()
}

/// Whether the name is a usual split's word and nothing more, apart from a number.
pub(super) fn is_plain_split(name: &str) -> bool {
    matches!(&words(name)[..], [word] if find(word, &WORDS).is_some())
}

/// Whether a cell is the name of a split, such as `val` or `PublicTest`, and no path or sentence.
pub(super) fn is_split_value(cell: &str) -> bool {
    cell.chars().all(|c| c.is_ascii_alphabetic()) && is_split_name(cell)
}

/// The other words of a name that mentions a split: `seg` for `seg_train`.
fn other_words(name: &str) -> Option<Vec<String>> {
    let split = any_split_word(name)?;
    Some(words(name).into_iter().filter(|word| find(word, &[split]).is_none()).collect())
}

/// Those of some sibling folders that are splits. A class may be called `train`, or `bullet_train`, or
/// `test_tube`, so it takes two names that differ only in their split's word.
pub(super) fn split_folders<'a>(folders: &[&'a str]) -> Vec<&'a str> {
    let usual: Option<BTreeSet<_>> = folders.iter().map(|name| split_word(name)).collect();
    if usual.is_some_and(|words| words.len() > 1) {
        return folders.into();
    }
    let patterns: Vec<_> = folders.iter().map(|name| other_words(name)).collect();
    let group_of = |pattern: &Option<Vec<String>>| {
        let alike = folders.iter().zip(&patterns).filter(|(_, other)| *other == pattern);
        let group: Vec<_> = alike.map(|(name, _)| *name).collect();
        let words: BTreeSet<_> = group.iter().filter_map(|name| any_split_word(name)).collect();
        let plain = group.iter().filter(|name| is_plain_split(name)).count();
        let usual = words.iter().filter(|word| WORDS.contains(word)).count();
        // Folders of annotations and the like lie beside splits, but not dozens of them.
        let others = folders.len() - group.len();
        let is_sure = (plain > 1 || usual > 1) && others <= 12;
        let is_likely = usual == 1 && words.len() > 1 && others <= group.len();
        (is_sure || is_likely).then_some(group)
    };
    let groups = patterns.iter().filter(|pattern| pattern.is_some()).take(64).filter_map(group_of);
    // `train` and `val` come before `train_masks` and `val_masks`.
    let rank = |group: &Vec<&str>| {
        let are_images = words(group[0]).iter().any(|word| word.starts_with("im"));
        (group.iter().any(|name| is_plain_split(name)), are_images, group.len())
    };
    groups.max_by_key(rank).unwrap_or_default()
}

/// The NAME in `NAME-00000-of-00001.parquet`, or in TensorFlow Datasets' `NAME.tfrecord-00000-of-00001`.
pub(super) fn numbered_name(file: &str) -> Option<&str> {
    let (start, total) = file.rsplit_once("-of-")?;
    let name = start.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_numbered = name.len() < start.len() && total.starts_with(|c: char| c.is_ascii_digit());
    let name = name.strip_suffix(['-', '_', '.']).filter(|_| is_numbered)?;
    let name = name.trim_end_matches(".tfrecords").trim_end_matches(".tfrecord");
    Some(name).filter(|name| !name.is_empty())
}

/// Tells of a set of shards that has fewer or more files than their names say, as after a download
/// that was cut short, or one over an older version.
pub(super) fn incomplete_set(paths: &[&str]) -> Option<String> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let (folder, file) = split_key(path);
        let total = file.rsplit_once("-of-").and_then(|(_, rest)| {
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
        });
        if let Some((name, total)) = numbered_name(file).zip(total) {
            sets.entry((folder, name)).or_default().push(total);
        }
    }
    sets.into_iter().find_map(|((folder, name), totals)| {
        let total = totals.iter().find(|&&total| total != totals.len())?;
        Some(format!(
            "the shards of {folder}{name} are named as a set of {total}, but their number is {}; check \
             that none is missing or left from another version",
            totals.len()
        ))
    })
}

/// The split of each shard, by its path. All are `None` unless the paths tell splits apart.
pub(super) fn of_shards(paths: &[&str]) -> Vec<Option<String>> {
    let top = |path| str::split_once(path, '/').map(|(top, _)| top);
    let tops: BTreeSet<_> = paths.iter().copied().filter_map(top).collect();
    let folders = split_folders(&Vec::from_iter(tops));
    let has_splits = paths.iter().any(|path| split_word(path).is_some())
        || paths.iter().all(|path| is_split_name(path));
    // Each shard's own name for its split, and the split's word in that name.
    let named = paths.iter().map(|&path| {
        let (folder, file) = split_key(path);
        let word = |name| if has_splits { any_split_word(name) } else { None };
        match (top(path).filter(|top| folders.contains(top)), numbered_name(file)) {
            (Some(top), _) => Some((top, top)),
            (None, Some(name)) if word(name).is_some() || word(folder).is_none() => {
                Some((name, word(name).unwrap_or("")))
            }
            _ => word(file).or(word(folder)).map(|word| (word, word)),
        }
    });
    let named: Vec<_> = named.collect();
    let distinct: BTreeSet<_> = named.iter().flatten().copied().collect();
    let is_partial = named.contains(&None) && distinct.iter().any(|(_, word)| !word.is_empty());
    if distinct.len() < 2 && !is_partial {
        return vec![None; paths.len()];
    }
    let shared = shared_start(distinct.iter().map(|(name, _)| *name));
    let shorten = |(name, word): (&str, &str)| {
        let is_unique = distinct.iter().filter(|(_, other)| *other == word).count() == 1;
        // `mnist-train` is `train`, but `test_hard` beside `test_easy` keeps its name.
        let rest = &name[shared..];
        let is_all = words(rest).len() == 1 || distinct.iter().all(|(_, word)| !word.is_empty());
        String::from(if !word.is_empty() && is_unique && is_all { word } else { rest })
    };
    named.into_iter().map(|name| name.map(shorten)).collect()
}

/// The length of the dataset's name before each split's, up to and with its dash.
fn shared_start<'a>(mut names: impl Iterator<Item = &'a str> + Clone) -> usize {
    let Some(first) = names.next() else { return 0 };
    let is_shared = |&len: &usize| {
        names.clone().chain([first]).all(|name| name.len() > len && name.starts_with(&first[..len]))
    };
    first.rmatch_indices('-').map(|(at, _)| at + 1).find(is_shared).unwrap_or(0)
}

/// The folders of a shard's path that come before any that names its split.
pub(super) fn configuration(path: &str) -> &str {
    let steps = split_key(path).0.split_inclusive('/').take_while(|step| !is_split_name(step));
    &path[..steps.map(str::len).sum()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_splits_only_in_company() {
        let cases = [
            ("train val annotations", "train val"),
            ("train2014 train2017", "train2014 train2017"),
            ("eval train", "eval train"),
            ("seg_pred seg_test seg_train", "seg_pred seg_test seg_train"),
            ("TestSet TrainSet docs", "TestSet TrainSet"),
            ("masks test_images train_images", "test_images train_images"),
            ("meta train train_masks val val_masks", "train val"),
            ("bullet_train cat test_tube train", ""),
            ("bus car gallery plane train", ""),
            ("dev extra", ""),
            ("invalid valid", ""),
        ];
        for (folders, splits) in cases {
            assert_eq!(split_folders(&Vec::from_iter(folders.split(' '))).join(" "), splits);
        }
    }

    #[test]
    fn shards_take_their_splits_from_any_name() {
        let cases = [
            ("a/extra-00000-of-00001.parquet a/train-00000-of-00001-9f.parquet", "extra train"),
            ("night-0-of-1 test_easy-0-of-1 test_hard-0-of-1", "night test_easy test_hard"),
            ("pets-other.tfrecord-0-of-1 pets-train.tfrecord-0-of-1", "other train"),
            ("in-train-000.tar in-val-000.tar in-extra-000.tar", "train val extra"),
            ("x/train/data-0-of-1 x/test/data-0-of-1", "train test"),
            ("Val2017/0.tar Train2017/0.tar", "Val2017 Train2017"),
            ("dev.parquet eval.parquet", "dev eval"),
            ("train-000.tar more-000.tar", "train -"),
            ("train-0-of-2 train-1-of-2", "- -"),
            ("data-0-of-1.parquet more.parquet", "- -"),
        ];
        for (paths, expected) in cases {
            let splits = of_shards(&Vec::from_iter(paths.split(' ')));
            let splits: Vec<_> =
                splits.iter().map(|split| split.as_deref().unwrap_or("-")).collect();
            assert_eq!(splits.join(" "), expected);
        }
    }
}

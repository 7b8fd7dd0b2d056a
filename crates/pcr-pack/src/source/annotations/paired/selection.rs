//! The images of a folder that the list of a split names.

use std::collections::HashMap;
use std::path::Path;

use crate::error::Result;
use crate::sample::item::Item;
use crate::source::annotations::paired::Paired;
use crate::source::annotations::pairing::stem;
use crate::source::annotations::text;
use crate::source::files::tidy;
use crate::source::names::{has_image_extension, some_of};
use crate::source::options::Options;

impl Paired {
    /// The images that a list's lines name, by their paths or without their extensions, and
    /// how many lines name none.
    pub fn select(&self, list: &Path, options: &Options) -> Result<(Self, usize)> {
        let images = self.folder.pairing.images.iter().enumerate();
        let mut places = HashMap::<_, Vec<_>>::new();
        images.for_each(|(at, (key, _))| places.entry(stem(key)).or_default().push(at));
        let (mut chosen, mut remarks) = (Vec::new(), Vec::new());
        for (_, line) in text::lines(&text::require(list, options)?) {
            let find = |line: &str| {
                let line = tidy(line);
                let name = if has_image_extension(&line) { stem(&line) } else { &line };
                let tails = name.match_indices('/').map(|(at, _)| &name[at + 1..]);
                [name].into_iter().chain(tails).find_map(|tail| places.get(tail))
            };
            // A second path on the line is that of the annotations.
            let first = line.split_once([' ', '\t']).filter(|(_, rest)| rest.contains('/'));
            match first.and_then(|(first, _)| find(first)).or_else(|| find(line)) {
                Some(found) => chosen.extend(found),
                None => {
                    let (list, folder) = (text::name(list), self.path().display());
                    let reason = format!(
                        "{list} lists it, and {folder} has no such image; add it, or remove the line"
                    );
                    remarks.push(Item::rejected(line, reason));
                }
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        let missing = remarks.len();
        Ok((Self { folder: self.folder.clone(), chosen, remarks }, missing))
    }

    /// Warns of what is in none of the `parts` that were selected.
    pub fn left_out(&self, parts: &[&Self]) -> Vec<Item> {
        let is_listed = |at| parts.iter().any(|part| part.chosen.binary_search(at).is_ok());
        let unlisted: Vec<_> =
            self.chosen.iter().filter(|at| !is_listed(at)).map(|&at| self.key(at)).collect();
        let orphans = self.remarks.iter().filter_map(|remark| match remark {
            Item::Rejected(rejection) => Some(&rejection.key[..]),
            _ => None,
        });
        let warnings = [
            (
                unlisted,
                "are in no list of a split, and are not packed; `no_splits` packs every image",
            ),
            (orphans.collect(), "annotate no image"),
        ];
        let warnings = warnings.into_iter().filter(|(keys, _)| !keys.is_empty());
        warnings.map(|(keys, what)| Item::Warning(format!("{} {what}", some_of(keys)))).collect()
    }
}

//! A second table that gives each image its split, as CUB-200 and CelebA have.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

use crate::error::Result;
use crate::source::options::Options;
use crate::source::table::text::{Syntax, Text};

/// The name of the field that the list adds.
pub(super) const COLUMN: &str = "split";

/// The split of each id or path. A split that is a number is that one of the options' split names.
pub(super) fn read(path: &Path, options: &Options) -> Result<HashMap<String, String>> {
    let mut splits = HashMap::new();
    Text::open(path, options.encoding.as_deref())?.each_row(Syntax::Line, |_, line| {
        if let Some((id, split)) = line[0].rsplit_once([',', ';', '\t', ' ']) {
            let name = split.parse().ok().and_then(|number: usize| options.split_names.get(number));
            splits.insert(
                id.trim_end_matches([',', ';', '\t', ' ']).into(),
                name.map_or(split, |name| name).into(),
            );
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(splits)
}

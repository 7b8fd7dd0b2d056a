//! Finds a dataset's samples by their keys.

use std::borrow::Cow;
use std::collections::HashMap;

use pcr_store::{Cancel, Store};
use unicode_normalization::UnicodeNormalization;

use crate::check::heads::for_each_head_entry;
use crate::error::Result;
use crate::progress::Watcher;
use crate::sample::key::key_hash;

/// It takes 32 bytes for each sample, whatever the length of its key.
pub(super) struct Keys {
    /// The hash of each key's plain spelling, with its id, sorted.
    ids: Vec<(u128, u64)>,
    /// The few keys that differ from their plain spelling, by id.
    unusual: HashMap<u64, String>,
    /// Whether some sample has a single label.
    pub has_labels: bool,
}

/// How far a key's spelling can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// A program gave it.
    Exact,
    /// It is from a file, which may have been made on another system.
    Saved,
    /// It is from a file whose syntax also drops the spaces around it.
    Trimmed,
}

impl Keys {
    pub fn read(store: &dyn Store, cancel: &Cancel, watcher: &mut dyn Watcher) -> Result<Self> {
        let mut keys = Self { ids: Vec::new(), unusual: HashMap::new(), has_labels: false };
        for_each_head_entry(store, cancel, watcher, |id, key, entry| {
            let plain = plain(key);
            keys.ids.push((key_hash(0, &plain), id));
            keys.unusual.extend((plain != key).then(|| (id, key.into())));
            keys.has_labels |= entry.label().is_some();
        })?;
        keys.ids.sort_unstable();
        Ok(keys)
    }

    /// The ids of all samples that `key` may mean.
    pub fn find(&self, key: &str, spelling: Spelling) -> Vec<u64> {
        let plain = plain(key);
        let hash = key_hash(0, &plain);
        let start = self.ids.partition_point(|&(other, _)| other < hash);
        let alike =
            || self.ids[start..].iter().take_while(|&&(other, _)| other == hash).map(|&(_, id)| id);
        let is_same = |id: &u64| {
            let stored = self.unusual.get(id).map_or(&*plain, String::as_str);
            stored == key || (spelling == Spelling::Trimmed && stored.trim() == key)
        };
        let same: Vec<_> = alike().filter(is_same).collect();
        if same.is_empty() && spelling != Spelling::Exact { alike().collect() } else { same }
    }
}

/// A key without what Windows, macOS and `find` do to a path: backslashes, separate accents and `./`.
fn plain(key: &str) -> Cow<'_, str> {
    let key = key.trim();
    let key = key.strip_prefix("./").or(key.strip_prefix(".\\")).unwrap_or(key);
    match key.is_ascii() && !key.contains('\\') {
        true => key.into(),
        false => key.nfc().map(|c| if c == '\\' { '/' } else { c }).collect(),
    }
}

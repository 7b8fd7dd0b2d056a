//! A fingerprint of a whole source, by which a merge knows that its parts saw the same one.

use pcr_format::Part;

use crate::pack::spool::encode;
use crate::sample::item::{Data, Input};
use crate::sample::share::Share;

/// Sums over the samples of all parts, so the order in which they come does not matter.
#[derive(Clone, Copy, Default)]
pub(super) struct Listing {
    pub samples: u64,
    keys: u64,
    /// Over each sample's key, label and fields, and what the source tells of its image.
    contents: u32,
}

impl Listing {
    pub fn add_key(&mut self, key_hash: u128) {
        self.samples += 1;
        self.keys = self.keys.wrapping_add(key_hash as u64);
    }

    pub fn add_contents(&mut self, mut input: Input) {
        input.fields.sort_by(|a, b| a.0.cmp(&b.0));
        // Each machine may have its own copy of the source, at another path.
        input.data = match input.data {
            Data::File(_) => Data::File("".into()),
            Data::Range { range, .. } => {
                Data::Range { path: "".into(), range: 0..range.end.saturating_sub(range.start) }
            }
            bytes => bytes,
        };
        let mut hasher = blake3::Hasher::new();
        encode(&mut hasher, &input, 0).expect("a hasher takes any bytes");
        let mut hash = [0; 4];
        hasher.finalize_xof().fill(&mut hash);
        self.contents = self.contents.wrapping_add(u32::from_le_bytes(hash));
    }

    pub fn keys_only(self) -> Self {
        Self { contents: 0, ..self }
    }

    /// The upper half of the fingerprint depends on the keys alone.
    pub fn part(self, share: Share) -> Part {
        let listing = self.keys ^ u64::from(self.contents);
        Part { index: share.index(), count: share.count(), listing }
    }
}

/// Whether two parts saw the same keys, whatever else differed.
pub(crate) fn same_keys(a: Part, b: Part) -> bool {
    a.listing >> 32 == b.listing >> 32
}

//! A sample's key: its limits, and the hash that orders samples.

use pcr_format::MAX_KEY_BYTES;

pub(crate) const REPEATED_KEY: &str = "an earlier sample has the same key; if they differ, pass \
                                       `prefix_keys` or `key_prefix` to tell their sources apart";

/// The first half of BLAKE3 over the seed and the key. Changing it would change every dataset's ids.
pub(crate) fn key_hash(seed: u64, key: &str) -> u128 {
    let mut half = [0; 16];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(key.as_bytes()).finalize_xof().fill(&mut half);
    u128::from_be_bytes(half)
}

/// Why a sample cannot have this key, if it cannot.
pub(crate) fn key_fault(key: &str, is_repeat: bool) -> Option<String> {
    if is_repeat {
        return Some(REPEATED_KEY.into());
    }
    let fits = (1..=MAX_KEY_BYTES).contains(&key.len());
    (!fits).then(|| format!("a key must have 1 to {MAX_KEY_BYTES} bytes; rename it"))
}

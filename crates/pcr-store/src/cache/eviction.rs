//! Removing records to make room. The caller holds the lock, and stores the new total.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::claim::ClaimStatus;
use super::files::{list, remove};
use super::usage::Usage;

/// Removes records that no open dataset has, longest unused first, until `used` is down to `goal`.
pub(super) fn evict_idle(
    root: &Path,
    lock: &Usage<'_>,
    mut used: u64,
    goal: u64,
) -> io::Result<u64> {
    let (mut in_use, mut last_use, mut idle) = (HashSet::new(), HashMap::new(), Vec::new());
    for path in list(&root.join("datasets"))? {
        let claim = ClaimStatus::read(&path)?;
        if claim.is_in_use {
            in_use.extend(claim.records);
            continue;
        }
        for name in &claim.records {
            let last = last_use.entry(name.clone()).or_insert(claim.last_use);
            *last = claim.last_use.max(*last);
        }
        idle.push((path, claim.records));
    }
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_owned();
    let mut victims = list(&root.join("records"))?;
    victims.retain(|folder| !in_use.contains(&name(folder)));
    victims.sort_by_cached_key(|folder| last_use.get(&name(folder)).copied());
    for folder in victims {
        if used > goal {
            lock.keep_locked();
            used = used.saturating_sub(remove(&folder)?);
        }
    }
    for (path, names) in idle {
        lock.keep_locked();
        if !names.iter().any(|name| root.join("records").join(name).exists()) {
            used = used.saturating_sub(remove(&path)?);
        }
    }
    Ok(used)
}

/// Removes records of any dataset, for a limit that is lower than it was.
pub(super) fn trim(root: &Path, lock: &Usage<'_>, mut used: u64, limit: u64) -> io::Result<u64> {
    for folder in list(&root.join("records"))? {
        for path in list(&folder).unwrap_or_default().iter().chain([&folder]) {
            if used <= limit {
                return Ok(used);
            }
            lock.keep_locked();
            used = used.saturating_sub(remove(path)?);
        }
    }
    Ok(used)
}

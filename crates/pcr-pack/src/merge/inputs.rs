//! Finds and opens what a merge reads, in folders or at URLs.

use std::io::ErrorKind::{PermissionDenied, Unsupported};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{MANIFEST_NAME, Manifest};
use pcr_store::{Cancel, Options, Store, is_url};

use crate::error::{Error, Result};
use crate::layout::is_part_name;
use crate::output::claim::{Claim, Replace};
use crate::output::destination::Opener;
use crate::output::transaction::Transaction;
use crate::output::{is_same_place, names_in, open_store};

/// A part or a whole dataset.
pub(super) struct Input {
    pub path: PathBuf,
    pub store: Arc<dyn Store>,
}

impl Input {
    pub fn manifest(&self) -> &Manifest {
        self.store.manifest()
    }

    /// For messages, so without the secrets of a URL.
    pub fn shown(&self) -> &Path {
        self.store.location().as_ref()
    }
}

/// How to reach some locations.
#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub storage: &'a Options,
    pub cancel: &'a Cancel,
}

impl Access<'_> {
    pub fn list(self, location: &Path) -> Result<Vec<String>> {
        names_in(location, self.storage, self.cancel)
    }

    pub fn open(self, path: &Path) -> Result<Input> {
        Ok(Input { path: path.into(), store: open_store(path, self.storage, self.cancel)? })
    }

    /// The parts in each location, or else the location itself.
    pub fn open_all(self, locations: &[&Path]) -> Result<Vec<Input>> {
        let found = locations.iter().map(|location| self.find(location));
        found.collect::<Result<Vec<_>>>()?.concat().iter().map(|path| self.open(path)).collect()
    }

    fn find(self, location: &Path) -> Result<Vec<PathBuf>> {
        let names = match self.list(location) {
            // A web server has no listing, and a bucket's keys may only allow reading.
            Err(error)
                if is_url(location) && matches!(error.kind(), Unsupported | PermissionDenied) =>
            {
                return Ok(vec![location.into()]);
            }
            names => names?,
        };
        let has_manifest = |names: &[String]| names.iter().any(|name| name == MANIFEST_NAME);
        let mut parts = Vec::new();
        for part in part_folders(&names).map(|name| location.join(name)) {
            parts.extend(has_manifest(&self.list(&part)?).then_some(part));
        }
        match (parts.is_empty(), has_manifest(&names)) {
            (false, _) => Ok(parts),
            (true, true) => Ok(vec![location.into()]),
            (true, false) => {
                let cause = "it holds no finished part and no dataset; give a dataset, the output of \
                             packing with `part`, or each split's folder in it in turn";
                Err(Error::in_source(location, cause))
            }
        }
    }
}

/// Leaves out the parts' lists of rejected files.
pub(super) fn part_folders(names: &[String]) -> impl Iterator<Item = &String> {
    names.iter().filter(|name| is_part_name(name) && !name.contains('.'))
}

/// Where a merge writes.
pub(super) struct Output<'a> {
    pub path: &'a Path,
    pub access: Access<'a>,
    pub opener: &'a Opener,
    pub overwrite: bool,
    /// Whether URLs of the inputs lead to the same server as the output's.
    pub shares_storage: bool,
}

impl Output<'_> {
    /// The names that are there, and the whole dataset among them if there is one.
    pub fn look(&self) -> Result<(Vec<String>, Option<Manifest>)> {
        let names = match self.access.list(self.path) {
            Err(error) if is_url(self.path) && error.kind() != Unsupported => return Err(error),
            // Claiming the place tells what is wrong with it.
            names => names.unwrap_or_default(),
        };
        let has_manifest = names.iter().any(|name| name == MANIFEST_NAME);
        let old = has_manifest.then(|| self.access.open(self.path).ok()).flatten();
        Ok((names, old.map(|old| old.manifest().clone()).filter(|old| old.part().is_none())))
    }

    pub fn begin(&self, replace: Replace) -> Result<Transaction> {
        let claim = Claim { root: self.path, subfolders: &[], replace, overwrite: self.overwrite };
        Transaction::begin((self.opener)(&claim)?)
    }

    /// Whether an input's location is the output itself.
    pub fn is(&self, input: &Path) -> bool {
        (self.shares_storage || !is_url(self.path)) && is_same_place(self.path, input)
    }

    /// The last name of `input`, if it lies directly in the output. It need not exist.
    pub fn name_of(&self, input: &Path) -> Option<String> {
        let input = if is_url(input) { input.into() } else { std::path::absolute(input).ok()? };
        self.is(input.parent()?).then_some(input.file_name()?.to_str()?.into())
    }
}

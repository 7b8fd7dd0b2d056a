//! Checks that the modules of the large crates depend on each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::shell::{self, Result};

const CRATES: [&str; 3] = ["pcr-loader", "pcr-pack", "pcr-store"];

/// Each top-level module, and the names that follow `crate::` in its files.
type Imports = BTreeMap<String, BTreeSet<String>>;

pub fn check() -> Result {
    for name in CRATES {
        let mut imports = Imports::new();
        for entry in fs::read_dir(shell::root().join("crates").join(name).join("src"))? {
            let path = entry?.path();
            let module = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if module != "lib" {
                add_imports(&path, imports.entry(module).or_default())?;
            }
        }
        let unlayered = unlayered(imports);
        if !unlayered.is_empty() {
            let rule = "import by a module's own path, one to a line, and never in a cycle";
            return Err(format!("{name}: {rule}; these imports are left: {unlayered:?}").into());
        }
    }
    Ok(())
}

/// Tests and comments may use any layer, so they are left out.
fn add_imports(path: &Path, imports: &mut BTreeSet<String>) -> Result {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| add_imports(&entry?.path(), imports));
    }
    if path.to_string_lossy().ends_with("tests.rs") {
        return Ok(());
    }
    let text = fs::read_to_string(path)?;
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    for line in lines.filter(|line| !line.trim_start().starts_with("//")) {
        let first_word = |rest: &str| {
            rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>()
        };
        imports.extend(line.split("crate::").skip(1).map(first_word));
    }
    Ok(())
}

/// Removes modules that import no others, layer by layer. What remains is in a cycle, imports
/// through the crate root, or depends on a module that does.
fn unlayered(mut imports: Imports) -> Imports {
    let is_lowest =
        |(module, used): &(&String, &BTreeSet<String>)| used.iter().all(|u| u == *module);
    while let Some(lowest) = imports.iter().find(is_lowest).map(|(module, _)| module.clone()) {
        imports.remove(&lowest);
        for used in imports.values_mut() {
            used.remove(&lowest);
        }
    }
    imports
}

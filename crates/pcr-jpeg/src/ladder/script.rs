//! Scan scripts in the syntax of `jpegtran -scans`.

use super::{Scans, Step};
use crate::error::MAX_SCANS;
use crate::syntax::{Progression, ScanSpec};
use crate::{Error, Result};

const MAX_LEVELS: usize = 255;

/// Gives the scans and the number of levels.
pub(super) fn parse(text: &str) -> Result<(Scans, usize)> {
    let lines = text.trim_start_matches('\u{FEFF}').lines();
    let code: Vec<&str> = lines.map(|line| line.split('#').next().unwrap_or_default()).collect();
    let code = code.join(" ");

    let mut sent = Progression::default();
    let mut steps: Vec<Step> = Vec::new();
    for (level, entry) in code.split(';').map(str::trim).filter(|e| !e.is_empty()).enumerate() {
        let refuse = |cause| Error::Script(format!("scan {} ({entry:?}): {cause}", level + 1));
        let spec = parse_scan(entry).map_err(refuse)?;
        let progressive = !steps.first().map_or(spec, |first| first.spec).is_sequential();
        if !progressive && (!spec.is_sequential() || spec.al != 0) {
            return Err(refuse("a script that starts with band 0-63 must send whole components"));
        }
        sent.advance(&spec, progressive).map_err(refuse)?;
        steps.push(Step { level, spec });
    }
    let Some(first) = steps.first() else {
        return Err(Error::Script(
            "it has no scans; write one such as \"0,1,2: 0-0, 0, 0;\"".into(),
        ));
    };
    if first.spec.is_sequential() {
        return Ok((Scans::Baseline, 1));
    }

    let components = steps.iter().flat_map(|step| step.spec.indices()).max().unwrap_or(0) + 1;
    let level = steps.len();
    for c in 0..components {
        sent.send(c, (0, 63), 0, |spec| steps.push(Step { level, spec }));
    }
    let levels = steps[steps.len() - 1].level + 1;
    if levels > MAX_LEVELS || 4 * steps.len() > MAX_SCANS {
        return Err(Error::Script(format!("it needs more than {MAX_LEVELS} scans; merge some")));
    }
    Ok((Scans::Fixed { steps, components }, levels))
}

/// Reads `components` or `components: Ss Se Ah Al`. Any punctuation separates numbers.
fn parse_scan(entry: &str) -> Result<ScanSpec, &'static str> {
    let numbers = |text: &str| -> Result<Vec<u8>, &'static str> {
        let separator = |c: char| c.is_whitespace() || (c.is_ascii_punctuation() && c != ':');
        let words = text.split(separator).filter(|word| !word.is_empty());
        words.map(|word| word.parse().or(Err("expected numbers from 0 to 63"))).collect()
    };
    let (components, rest) = entry.split_once(':').unwrap_or((entry, "0 63 0 0"));
    let components = numbers(components)?;
    let ascending = components.is_sorted_by(|a, b| a < b);
    if !ascending || components.last().is_none_or(|&last| last > 3) {
        return Err("components must be from 0 to 3, in ascending order");
    }
    match numbers(rest)?[..] {
        [ss, se, ah, al] => {
            Ok(ScanSpec::new(components.into_iter().map(usize::from), (ss, se), (ah, al)))
        }
        _ => Err("expected four numbers after the colon: Ss, Se, Ah and Al"),
    }
}

//! Brace patterns, as shells and WebDataset write them: `{000..123}.tar` and `{train,val}.csv`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::storage;

const MAX_PATHS: usize = 1 << 20;

/// The paths that `path` stands for. A file that has braces in its name stands for itself.
pub(super) fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let Some(mut rest) = path.to_str().filter(|_| !storage::exists(path)) else {
        return Ok(vec![path.into()]);
    };
    let mut starts = vec![String::new()];
    while let Some((before, after)) = rest.split_once('{')
        && let Some((inside, after)) = after.split_once('}')
    {
        let choices: Vec<_> = choices(inside).take(MAX_PATHS + 1).collect();
        if starts.len().saturating_mul(choices.len()) > MAX_PATHS {
            let cause = format!("it stands for over {MAX_PATHS} files; give their folder");
            return Err(Error::in_source(path, cause));
        }
        let with_each =
            |start| choices.iter().map(move |choice| format!("{start}{before}{choice}"));
        starts = starts.iter().flat_map(with_each).collect();
        rest = after;
    }
    Ok(starts.into_iter().map(|start| (start + rest).into()).collect())
}

fn choices(inside: &str) -> Box<dyn Iterator<Item = String> + '_> {
    if let Some((first, last)) = inside.split_once("..")
        && let (Ok(from), Ok(to)) = (first.parse::<u64>(), last.parse::<u64>())
    {
        let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
        let width = if is_padded { first.len().max(last.len()) } else { 0 };
        let number = move |step| if from <= to { from + step } else { from - step };
        Box::new((0..=from.abs_diff(to)).map(move |step| format!("{:0width$}", number(step))))
    } else if inside.contains(',') {
        Box::new(inside.split(',').map(String::from))
    } else {
        Box::new([format!("{{{inside}}}")].into_iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_expand_as_in_a_shell() {
        let cases: [(&str, &[&str]); 5] = [
            ("a-{008..010}.tar", &["a-008.tar", "a-009.tar", "a-010.tar"]),
            ("{10..9}", &["10", "9"]),
            ("{a,b}/{0..1}", &["a/0", "a/1", "b/0", "b/1"]),
            ("{a}{", &["{a}{"]),
            ("{a..}", &["{a..}"]),
        ];
        for (pattern, paths) in cases {
            assert_eq!(
                expand(pattern.as_ref()).unwrap(),
                Vec::from_iter(paths.iter().map(Path::new))
            );
        }
        assert!(expand("{0..9999}{0..99999999999}".as_ref()).is_err());
    }
}

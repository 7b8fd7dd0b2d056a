//! The packer's messages name its options, such as `label_column`. The command shows its flags instead.

use std::collections::HashSet;
use std::sync::LazyLock;

use clap::Args;
use pcr_pack::source::Description;
use pcr_pack::{Error, Rejection, Summary};

/// The flags of `pcr pack` and `pcr edit`, which include those that `merge` and `verify` share.
static FLAGS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let commands = [crate::pack::Args::augment_args, crate::edit::Args::augment_args];
    let commands = commands.map(|with_flags| with_flags(clap::Command::new("pcr")));
    let arguments = commands.iter().flat_map(clap::Command::get_arguments);
    arguments.filter_map(|argument| argument.get_long()).map(String::from).collect()
});

/// Rewrites `` `no_labels` `` as `--no-labels`, and `` `on_error="skip"` `` as `--on-error skip`.
///
/// Text in double quotes is the user's own, and stays as it is.
pub fn reword(message: &str) -> String {
    let (mut reworded, mut rest, mut is_quoted) = (String::new(), message.chars(), false);
    while let Some(next) = rest.next() {
        if let ('`', false) = (next, is_quoted)
            && let Some((option, after)) = rest.as_str().split_once('`')
            && let Some(flag) = flag(option)
        {
            reworded += &flag;
            rest = after.chars();
            continue;
        }
        reworded.push(next);
        match next {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => reworded.extend(rest.next()),
            _ => {}
        }
    }
    reworded
}

fn flag(option: &str) -> Option<String> {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    let name = name.replace('_', "-");
    let value = value.trim_matches('"');
    // A column or folder may have any name, and the flag must still be fit to paste.
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_-./=,".contains(c));
    let flag = match is_plain {
        true => format!("--{name} {value}"),
        false => format!("--{name} '{}'", value.replace('\'', r"'\''")),
    };
    FLAGS.contains(&name).then(|| flag.trim_end().into())
}

/// Rewords the messages of an error, and leaves its paths and keys alone.
pub fn reword_error(mut error: Error) -> anyhow::Error {
    match &mut error {
        Error::Source { cause, .. } | Error::Misuse(cause) => *cause = reword(cause),
        Error::Occupied { path, cause } => {
            return anyhow::anyhow!("{}: {}", path.display(), reword(cause));
        }
        Error::Rejected { cause, rejected, .. } => {
            *cause = reword(cause);
            reword_rejections(rejected);
        }
        _ => {}
    }
    error.into()
}

pub fn reword_summary(mut summary: Summary) -> Summary {
    summary.notes.iter_mut().chain(&mut summary.warnings).for_each(|note| *note = reword(note));
    reword_rejections(&mut summary.rejected);
    summary
}

pub fn reword_description(mut description: Description) -> Description {
    description
        .notes
        .iter_mut()
        .chain(&mut description.warnings)
        .for_each(|note| *note = reword(note));
    reword_rejections(&mut description.rejected);
    description
}

fn reword_rejections(rejected: &mut [Rejection]) {
    rejected.iter_mut().for_each(|rejection| rejection.reason = reword(&rejection.reason));
}

#[cfg(test)]
mod tests {
    use super::reword;

    #[test]
    fn options_become_flags_and_other_text_stays() {
        let message = r#"pass `no_labels`, `allow_16_bit` or `on_error="skip"`, or `root`"#;
        assert_eq!(
            reword(message),
            "pass --no-labels, --allow-16-bit or --on-error skip, or --root"
        );
        for text in [r#"the label "a\" `root`" of `pcr extract`"#, "`unknown` and a lone `"] {
            assert_eq!(reword(text), text);
        }
    }
}

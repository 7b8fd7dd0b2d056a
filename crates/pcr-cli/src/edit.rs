//! `pcr edit`

use std::collections::BTreeMap;
use std::path::PathBuf;

use pcr_pack::{EditSummary, Editor};
use serde_json::json;

use crate::flags::reword;
use crate::location::parse_option;
use crate::progress::Bar;
use crate::terminal::{note, say, say_json};
use crate::units::{bytes, counted};

/// Change labels, fields and class names, or remove samples, without packing again
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub struct Args {
    /// The dataset's folder or URL
    dataset: PathBuf,
    /// A table with a column "key", and a column "label" or one for each field (repeat for several)
    #[arg(long, value_name = "TABLE", group = "changes")]
    set: Vec<PathBuf>,
    /// A file with the key of a sample to remove on each line (repeat for several)
    #[arg(long, value_name = "KEYS", group = "changes")]
    remove: Vec<PathBuf>,
    /// Drop a field with all its values (repeat for several)
    #[arg(long, value_name = "NAME", group = "changes")]
    drop_field: Vec<String>,
    /// Rename a class, which keeps its number. Write \= for an = in the old name (repeat for several)
    #[arg(long, value_name = "OLD=NEW", group = "changes", value_parser = parse_rename)]
    rename_class: Vec<(String, String)>,
    /// Let a table's empty cell take the label or value away [default: it changes nothing]
    #[arg(long)]
    clear_empty: bool,
    /// Store the files that this column names, such as masks, as bytes (repeat for several)
    #[arg(long, value_name = "NAME[=FOLDER]")]
    file_column: Vec<String>,
    /// Take a label that differs from a class only in letter case or the like for a new class
    #[arg(long)]
    exact_labels: bool,
    /// The encoding of a table or list that is neither UTF-8 nor UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Check the changes and tell what they would do, without writing anything
    #[arg(long)]
    dry_run: bool,
    /// How to reach a URL, such as endpoint=URL or profile=NAME (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    storage_option: Vec<(String, String)>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_rename(text: &str) -> Result<(String, String), &'static str> {
    let is_plain = |&(at, _): &(usize, &str)| !text[..at].ends_with('\\');
    let (at, _) =
        text.match_indices('=').find(is_plain).ok_or("give OLD=NEW, such as cat=kitten")?;
    Ok((text[..at].replace("\\=", "="), text[at + 1..].replace("\\=", "=")))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut editor = Editor::new(args.dataset)
        .clear_empty(args.clear_empty)
        .exact_labels(args.exact_labels)
        .storage_options(args.storage_option.into_iter().collect());
    editor = args.set.into_iter().fold(editor, Editor::set_from);
    editor = args.remove.into_iter().fold(editor, Editor::remove_from);
    editor = args.drop_field.into_iter().fold(editor, Editor::drop_field);
    editor = args
        .rename_class
        .into_iter()
        .fold(editor, |editor, (old, new)| editor.rename_class(old, new));
    editor = args.file_column.into_iter().fold(editor, Editor::file_column);
    editor = args.encoding.into_iter().fold(editor, Editor::encoding);
    let job = if args.dry_run { Editor::dry_run } else { Editor::apply };
    let mut summary = job(&editor, &mut Bar::default())?;
    for warning in &mut summary.warnings {
        *warning = reword(warning);
        note(format_args!("warning: {warning}"));
    }
    if args.json {
        return say_json(&edit_json(&summary, args.dry_run));
    }
    lines(&summary, args.dry_run).into_iter().try_for_each(say)
}

/// The object that `--json` prints.
pub fn edit_json(summary: &EditSummary, dry_run: bool) -> serde_json::Value {
    let new_fields = summary.new_fields.iter().map(|(name, kind)| (name, kind.to_string()));
    json!({
        "samples": summary.samples,
        "removed": summary.removed,
        "relabelled": summary.relabelled,
        "changed_values": summary.changed_values,
        "new_classes": summary.new_classes,
        "renamed_classes": BTreeMap::from_iter(summary.renamed_classes.clone()),
        "new_fields": BTreeMap::from_iter(new_fields),
        "dropped_fields": summary.dropped_fields,
        "records": summary.records,
        "rewritten_records": summary.rewritten_records,
        "rewritten_bytes": summary.rewritten_bytes,
        "already_committed": summary.already_committed,
        "dry_run": dry_run,
        "warnings": summary.warnings,
    })
}

fn lines(summary: &EditSummary, dry_run: bool) -> Vec<String> {
    if summary.already_committed {
        return vec![
            "An interrupted run had made this edit, and its old records are now deleted".into(),
        ];
    }
    let count = |count, noun| (count > 0).then(|| counted(count, noun));
    let list = |names: Vec<String>| (!names.is_empty()).then(|| names.join(", "));
    let quoted = |names: &[String]| list(names.iter().map(|name| format!("{name:?}")).collect());
    let renamed = summary.renamed_classes.iter().map(|(old, new)| format!("{old:?} to {new:?}"));
    let new_fields = summary.new_fields.iter().map(|(name, kind)| format!("{name:?} ({kind})"));
    let changes = [
        ("relabelled", count(summary.relabelled, "sample")),
        ("changed", count(summary.changed_values, "field value")),
        ("removed", count(summary.removed, "sample")),
        ("new classes", quoted(&summary.new_classes)),
        ("renamed", list(renamed.collect())),
        ("new fields", list(new_fields.collect())),
        ("dropped", quoted(&summary.dropped_fields)),
    ];
    let mut lines = Vec::from_iter(
        changes.into_iter().filter_map(|(name, what)| Some(format!("  {name:12} {}", what?))),
    );
    if lines.is_empty() {
        return vec!["Nothing to change: the dataset already is as asked".into()];
    }
    let (verb, has) =
        if dry_run { ("Dry run: would rewrite", "would have") } else { ("Rewrote", "has") };
    let (records, samples) =
        (counted(summary.records, "record"), counted(summary.samples, "sample"));
    let (rewritten, size) = (summary.rewritten_records, bytes(summary.rewritten_bytes));
    lines
        .insert(0, format!("{verb} {rewritten} of {records}, {size}; the dataset {has} {samples}"));
    if summary.removed > 0 && !dry_run {
        lines.push(
            "Ids have changed. Copies and caches still hold the removed samples: delete pcr-cache-1 in each cache folder".into(),
        );
    }
    lines
}

//! Where readers put what they find. It applies the options that hold for every kind of source, and
//! passes each label to the audit.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Context, Error, Result};
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::key::key_hash;
use crate::source::categories::Numbering;
use crate::source::labels::audit::Audit;
use crate::source::labels::choice::Choice;
use crate::source::options::Options;
use crate::storage;

/// A preview takes this much of each split.
const PREVIEW_SAMPLES: usize = 2000;
const PREVIEW_BYTES: usize = 32 << 20;

/// Takes each item, with the split that it is of.
pub(super) type Output = Box<dyn FnMut(Option<&str>, Item) -> Result<()> + Send>;

pub(crate) struct Sink {
    output: Output,
    options: Options,
    /// The split whose samples are wanted, if not all.
    wanted: Option<String>,
    reader: Current,
    split: Option<String>,
    is_wanted: bool,
    claimed_keys: HashSet<u128>,
    audit: Audit,
    /// In a preview, the samples and bytes taken of each split.
    taken: Option<HashMap<Option<String>, (usize, usize)>>,
    /// Whether nothing has been left unread.
    pub(super) is_complete: bool,
    /// Whether some table has several rows for an image, so that its fields are lists.
    pub(super) has_lists: bool,
    /// Whether the files of the next samples are temporary, and must be read at once.
    pub(super) loads_files: bool,
    /// The image and label columns of the first reader that has any.
    pub(super) columns: Option<(String, Option<String>)>,
    /// The class numbers of all readers' categories.
    pub(super) numbering: Arc<Numbering>,
}

/// The reader that is putting items.
#[derive(Default)]
struct Current {
    path: PathBuf,
    split: Option<String>,
    prefix: String,
    has_columns: bool,
    keys_are_paths: bool,
    samples: u64,
}

impl Sink {
    pub(super) fn new(
        output: Output,
        options: &Options,
        wanted: Option<String>,
        is_preview: bool,
    ) -> Self {
        Self {
            output,
            options: options.clone(),
            wanted,
            reader: Current::default(),
            split: None,
            is_wanted: true,
            claimed_keys: HashSet::new(),
            audit: Audit::default(),
            taken: is_preview.then(HashMap::new),
            is_complete: true,
            has_lists: false,
            loads_files: false,
            columns: None,
            numbering: Arc::default(),
        }
    }

    /// Starts on a reader, all of which may belong to one split.
    pub(super) fn begin(&mut self, path: PathBuf, split: Option<String>, prefix: String) {
        self.reader = Current { path, split, prefix, ..Current::default() };
        self.enter_within(None);
    }

    /// Says which of the reader's own splits the next items are of.
    pub(super) fn enter_within(&mut self, split: Option<&str>) {
        let split = self.reader.split.as_deref().or(split);
        if self.split.as_deref() != split {
            self.split = split.map(String::from);
        }
        let pair = self.wanted.as_ref().zip(split);
        self.is_wanted = pair.is_none_or(|(wanted, split)| wanted.eq_ignore_ascii_case(split));
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    pub(super) fn is_preview(&self) -> bool {
        self.taken.is_some()
    }

    pub(super) fn is_first_of_reader(&self) -> bool {
        self.reader.samples == 0
    }

    /// Whether a preview has enough of the current split.
    pub(super) fn is_full(&self) -> bool {
        let taken = self.taken.as_ref().and_then(|taken| taken.get(&self.split));
        taken.is_some_and(|&(samples, bytes)| samples >= PREVIEW_SAMPLES || bytes >= PREVIEW_BYTES)
    }

    /// Whether no earlier sample of this split has claimed the key.
    pub(super) fn claim(&mut self, key: &str) -> bool {
        let split = self.split.as_deref().filter(|_| self.is_preview()).unwrap_or_default();
        let whole = || format!("{split}/{}{key}", self.reader.prefix);
        !self.is_wanted || self.claimed_keys.insert(key_hash(0, &whole()))
    }

    /// Says which columns the reader takes. `keys_are_paths` tells whether its keys are the user's own.
    pub(super) fn use_columns(
        &mut self,
        image: &str,
        labels: &Choice,
        keys_are_paths: bool,
    ) -> Result<()> {
        (self.reader.has_columns, self.reader.keys_are_paths) = (true, keys_are_paths);
        self.columns.get_or_insert_with(|| (image.into(), labels.column().map(String::from)));
        self.audit.choose(labels);
        self.put(Item::Note(labels.describe(image)))
    }

    /// The next sample has a list where its label should be.
    pub(super) fn saw_list(&mut self) {
        self.audit.lists += 1;
    }

    /// The next sample is marked as having no label.
    pub(super) fn saw_hidden_label(&mut self) {
        self.audit.hidden += 1;
    }

    /// Fails with [`Error::Stopped`] once nobody wants more.
    pub fn put(&mut self, item: impl Into<Item>) -> Result<()> {
        let item = match item.into() {
            Item::Sample(input) => self.sample(input)?,
            Item::Class(_) | Item::Classes(_) if self.options.no_labels => return Ok(()),
            Item::Class(name) => {
                let split = self.split.as_deref().unwrap_or_default();
                if !self.reader.has_columns {
                    self.audit.add_label(split, &Label::Class(name.clone()));
                }
                Item::Class(name)
            }
            Item::Rejected(_) | Item::Ignored(_) | Item::Note(_) | Item::Warning(_)
                if !self.is_wanted =>
            {
                return Ok(());
            }
            Item::Rejected(rejection) => {
                self.take(0)?;
                Item::rejected(self.whole_key(rejection.key), rejection.reason)
            }
            item => item,
        };
        (self.output)(self.split.as_deref(), item)
    }

    /// Puts an item that concerns every split.
    pub(super) fn put_for_all(&mut self, item: Item) -> Result<()> {
        (self.output)(None, item)
    }

    fn sample(&mut self, mut input: Input) -> Result<Item> {
        if let (Data::File(path), true) = (&input.data, self.loads_files && self.is_wanted) {
            input.data = Data::Bytes(storage::read(path).cannot("read", path)?);
        }
        self.take(weight(&input))?;
        input.label = self.relabel(input.label).map_err(|cause| {
            Error::in_source(&self.reader.path, format!("sample {:?}: {cause}", input.key))
        })?;
        let split = self.split.as_deref().filter(|_| !self.options.no_splits).unwrap_or_default();
        // A dataset's labels were checked when it was packed.
        if !matches!(input.data, Data::Stored(_)) {
            self.audit.add_label(split, &input.label);
        }
        if self.reader.has_columns {
            let path = self.reader.keys_are_paths.then_some(&input.key[..]);
            self.audit.add_row(split, path, &input.label);
        }
        self.reader.samples += 1;
        input.key = self.whole_key(input.key);
        Ok(if self.is_wanted { Item::Sample(input) } else { Item::OtherSplit(input) })
    }

    fn take(&mut self, bytes: usize) -> Result<()> {
        if self.is_full() {
            self.is_complete = false;
            return Err(Error::Stopped);
        }
        if let Some(taken) = &mut self.taken {
            let taken = taken.entry(self.split.clone()).or_default();
            *taken = (taken.0 + 1, taken.1 + bytes);
        }
        Ok(())
    }

    /// Splits that are merged often have the same keys, so each keeps its name.
    fn whole_key(&self, key: String) -> String {
        match (&self.split, &self.reader.prefix[..]) {
            (Some(split), prefix) if self.options.no_splits => format!("{prefix}{split}/{key}"),
            (_, "") => key,
            (_, prefix) => format!("{prefix}{key}"),
        }
    }

    fn relabel(&self, label: Label) -> Result<Label, String> {
        Ok(match label {
            _ if self.options.no_labels => Label::None,
            Label::Integer(value) if self.options.labels_as_names => {
                Label::Class(value.to_string())
            }
            Label::Integer(value @ 1..) if self.options.one_based => Label::Integer(value - 1),
            Label::Integer(0) if self.options.one_based => {
                return Err(
                    "its label is 0, so the source counts from 0; leave out `one_based`".into()
                );
            }
            Label::Several(labels) => Label::Several(
                labels.into_iter().map(|label| self.relabel(label)).collect::<Result<_, _>>()?,
            ),
            label => label,
        })
    }

    /// Checks the labels of all readers together. `path` stands for the source in a message.
    pub(super) fn finish(&mut self, path: PathBuf) -> Result<()> {
        if let Some(cause) = self.audit.objection(&path, &self.options, self.is_complete) {
            return Err(Error::Source { path, cause });
        }
        let warnings = self.audit.warnings(&self.options);
        warnings.into_iter().try_for_each(|warning| self.put_for_all(Item::Warning(warning)))
    }
}

/// The memory that a sample's image and fields take.
pub(super) fn weight(input: &Input) -> usize {
    let image = match &input.data {
        Data::Bytes(bytes) => bytes.len(),
        Data::Stored(stored) => stored.bytes(),
        _ => 0,
    };
    image + input.fields.iter().map(|(_, value)| value.stored_len()).sum::<usize>()
}

//! A temporary folder for sources and datasets.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, Level, Sample, Value};

use crate::drawing::jpeg;

/// A temporary folder. Its methods take paths relative to it, and panic on any failure.
pub struct Scratch(tempfile::TempDir);

/// All that a dataset says of one sample.
#[derive(Debug, PartialEq)]
pub struct Content {
    /// Its key.
    pub key: String,
    /// Its stored label.
    pub label: Option<i64>,
    /// The fields that it has values for.
    pub fields: BTreeMap<String, Value>,
    /// A hash of its JPEG at `full`, with the metadata.
    pub image: blake3::Hash,
}

impl Scratch {
    /// An empty folder.
    #[expect(clippy::new_without_default, reason = "it makes a folder, and can fail")]
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `count` JPEGs in `src/cat` and `src/dog` together.
    pub fn with_pets(count: u32) -> Self {
        let scratch = Self::new();
        for n in 0..count {
            scratch.put(&format!("src/{}/{n}.jpg", ["cat", "dog"][n as usize % 2]), jpeg(n, 48));
        }
        scratch
    }

    /// The absolute path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and makes its folders.
    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Opens a dataset.
    pub fn open(&self, name: &str) -> Dataset {
        Dataset::open(self.path(name)).unwrap()
    }

    /// A dataset's samples, in the order of their ids.
    pub fn contents(&self, name: &str) -> Vec<Content> {
        let data = self.open(name);
        let content = |sample: Sample<'_>| {
            let fields = sample.fields().unwrap().into_iter();
            Content {
                key: sample.key().unwrap().into(),
                label: sample.label(),
                fields: fields.map(|(field, value)| (field.name().into(), value)).collect(),
                image: blake3::hash(&sample.jpeg_with_metadata(Level::Full).unwrap()),
            }
        };
        (0..data.len()).map(|id| content(data.sample(id).unwrap())).collect()
    }

    /// A dataset's sample of this key.
    pub fn sample(&self, dataset: &str, key: &str) -> Content {
        self.contents(dataset).into_iter().find(|sample| sample.key == key).expect(key)
    }
}

/// Every file under `folder`, by its relative path.
pub fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(k, v)| (format!("{name}/{k}"), v)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

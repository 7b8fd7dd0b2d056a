//! Tells what kind of source each path is.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::error::{Context, Error, Result};
use crate::image::load::looks_like_image;
use crate::layout::is_dataset_folder;
use crate::sample::item::Item;
use crate::source::archive::{self, Archive};
use crate::source::folder::{self, Folder};
use crate::source::names::{escape, has_image_extension, split_folders, split_word, strip_ending};
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::source::table::Table;
use crate::source::{extracted, tfrecord};

const GZIP_MAGIC: &[u8] = b"\x1F\x8B";
/// How deep in a folder its shards may lie.
const MAX_SHARD_DEPTH: usize = 3;

/// One folder or file, ready to be read.
pub(super) struct Reader {
    pub path: PathBuf,
    kind: Kind,
    /// The split that all of it belongs to.
    split: Option<String>,
    /// What lies beside it and is left out.
    ignored: Vec<String>,
}

enum Kind {
    Folder,
    Extracted,
    Table(Table),
    Archive(Archive),
    TfRecord { is_gzip: bool },
    Parquet,
}

/// A file that holds images.
#[derive(Clone, Copy)]
enum Container {
    Archive(archive::Format),
    TfRecord { is_gzip: bool },
    Parquet,
}

impl Reader {
    fn new(path: &Path, kind: Kind) -> Self {
        Self { path: path.into(), kind, split: None, ignored: Vec::new() }
    }

    pub fn splits(&self) -> Vec<String> {
        match (&self.split, &self.kind) {
            (None, Kind::Archive(archive)) => archive.splits().into(),
            (split, _) => split.iter().cloned().collect(),
        }
    }

    pub fn has_split_column(&self) -> bool {
        matches!(&self.kind, Kind::Table(table) if table.has_split_column())
    }

    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        sink.enter(None);
        self.ignored.iter().try_for_each(|name| sink.put(Item::Ignored(name.clone())))?;
        sink.enter(self.split.as_deref());
        match &self.kind {
            Kind::Folder => folder::read(&self.path, sink),
            Kind::Extracted => extracted::read(&self.path, sink),
            Kind::Table(table) => table.read(options, sink),
            Kind::Archive(archive) => archive.read(options, sink),
            Kind::TfRecord { is_gzip } => tfrecord::read(&self.path, *is_gzip, options, sink),
            #[cfg(feature = "parquet")]
            Kind::Parquet => super::parquet::read(&self.path, options, sink),
            #[cfg(not(feature = "parquet"))]
            Kind::Parquet => {
                Err(Error::in_source(&self.path, "build with the feature \"parquet\" to read it"))
            }
        }
    }
}

pub(super) fn readers(paths: &[&Path], options: &Options) -> Result<Vec<Reader>> {
    let mut readers = Vec::new();
    for &path in paths {
        let facts = fs::metadata(path).cannot("open", path)?;
        if facts.is_dir() {
            readers.extend(in_folder(path, options, true)?);
        } else if !facts.is_file() {
            let cause = "a pipe or device cannot be read twice; save it as a file first";
            return Err(Error::in_source(path, cause));
        } else if let Some(container) = container(path)? {
            readers.push(open(path, container, options, paths.len() > 1)?);
        } else {
            readers.push(Reader::new(path, Kind::Table(Table::open(path, options)?)));
        }
    }
    Ok(readers)
}

fn open(
    path: &Path,
    container: Container,
    options: &Options,
    is_one_of_many: bool,
) -> Result<Reader> {
    let kind = match container {
        Container::Archive(format) => {
            Kind::Archive(Archive::open(path, format, options, is_one_of_many)?)
        }
        Container::TfRecord { is_gzip } => Kind::TfRecord { is_gzip },
        Container::Parquet => Kind::Parquet,
    };
    Ok(Reader::new(path, kind))
}

fn in_folder(root: &Path, options: &Options, may_have_splits: bool) -> Result<Vec<Reader>> {
    if is_dataset_folder(root) {
        return Err(Error::in_source(root, "this is a packed dataset; give the folder of images"));
    }
    if root.join(extracted::NAME).is_file() {
        return Ok(vec![Reader::new(root, Kind::Extracted)]);
    }
    let top = Folder::read(root.into(), String::new())?;
    let names: Vec<_> = top.folders.iter().map(|name| escape(name.as_encoded_bytes())).collect();
    let splits = split_folders(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let (mut readers, mut ignored, mut shards) = (Vec::new(), Vec::new(), Vec::new());
    if may_have_splits && !splits.is_empty() {
        for (name, folder) in names.iter().zip(&top.folders) {
            if splits.contains(&name.as_str()) {
                let within = in_folder(&root.join(folder), options, false)?.into_iter();
                readers.extend(within.map(|reader| Reader { split: Some(name.clone()), ..reader }));
            } else {
                ignored.push(format!("{name}/"));
            }
        }
        ignored.extend(top.files.iter().map(|(name, _)| escape(name.as_encoded_bytes())));
    } else if find_shards(&top, 0, &mut shards, &mut ignored)? && !shards.is_empty() {
        let words: Option<BTreeSet<_>> = shards.iter().map(|(key, ..)| split_word(key)).collect();
        let has_splits = may_have_splits && words.is_some_and(|words| words.len() > 1);
        for (key, path, container) in &shards {
            let split = split_word(key).filter(|_| has_splits).map(String::from);
            readers.push(Reader { split, ..open(path, *container, options, shards.len() > 1)? });
        }
    } else if options.image_column.is_some() || options.label_column.is_some() {
        let cause =
            "a folder of images has no columns; give its table as the source, and it as `root`";
        return Err(Error::in_source(root, cause));
    } else {
        return Ok(vec![Reader::new(root, Kind::Folder)]);
    }
    readers[0].ignored.append(&mut ignored);
    Ok(readers)
}

/// Returns false at the first image, which shows that this is no folder of shards.
fn find_shards(
    folder: &Folder,
    depth: usize,
    shards: &mut Vec<(String, PathBuf, Container)>,
    others: &mut Vec<String>,
) -> Result<bool> {
    for (name, is_regular) in &folder.files {
        let (key, path) = (folder.key(name), folder.path.join(name));
        if !is_regular || has_image_extension(&key) || looks_like_image(&path)? {
            return Ok(false);
        }
        match container(&path)? {
            Some(container) => shards.push((key, path, container)),
            None => others.push(key),
        }
    }
    for name in &folder.folders {
        let below = || Folder::read(folder.path.join(name), folder.key(name) + "/");
        if depth == MAX_SHARD_DEPTH || !find_shards(&below()?, depth + 1, shards, others)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// By content, and then by name, so that a damaged shard is an error and never passed over.
fn container(path: &Path) -> Result<Option<Container>> {
    let open = || File::open(path).cannot("open", path);
    let mut start = Vec::new();
    open()?.take(512).read_to_end(&mut start).cannot("read", path)?;
    let is_gzip = start.starts_with(GZIP_MAGIC) && !tfrecord::starts_one(&start);
    if is_gzip {
        start.clear();
        // Whoever reads the file reports its damage.
        let _ = MultiGzDecoder::new(open()?).take(512).read_to_end(&mut start);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |endings| strip_ending(&name, endings).is_some();
    let tar = Container::Archive(archive::Format::Tar { is_gzip });
    let zip = Container::Archive(archive::Format::Zip);
    Ok(Some(match &start[..] {
        _ if start.get(257..262) == Some(b"ustar") => tar,
        _ if tfrecord::starts_one(&start) => Container::TfRecord { is_gzip },
        [b'P', b'A', b'R', b'1', ..] => Container::Parquet,
        [b'P', b'K', 3, 4, ..] if !is_named(&["xlsx", "ods", "docx", "npz", "pt", "pth"]) => zip,
        _ if is_named(&["tar.xz", "tar.bz2", "tar.zst", "7z", "rar"]) => {
            let cause = "only tar, tar.gz and zip archives are read; decompress it first";
            return Err(Error::in_source(path, cause));
        }
        _ if is_named(&archive::TAR_ENDINGS) => tar,
        _ if is_named(&["zip"]) => zip,
        _ if is_named(&["parquet"]) => Container::Parquet,
        _ if name.contains(".tfrec") && !is_named(&["idx", "index"]) => {
            Container::TfRecord { is_gzip }
        }
        _ => return Ok(None),
    }))
}

//! A folder of shards, such as a repository of the Hugging Face Hub or img2dataset's output.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::image::load::looks_like_image;
use crate::sample::item::Item;
use crate::source::archive::Archive;
use crate::source::archive::walk::TAR_ENDINGS;
use crate::source::detect::file::{self, Container};
use crate::source::names::{
    has_image_extension, is_among, is_document, some_of, split_key, strip_ending,
};
use crate::source::options::{Format, Options};
use crate::source::parquet;
use crate::source::reader::{Kind, Reader};
use crate::source::splits::{self, is_split_name, numbered_name};
use crate::source::tree::listing::Folder;

/// How deep in a folder its shards may lie.
const MAX_DEPTH: usize = 3;
/// More images than this are a dataset, and no README's pictures.
const MAX_PICTURES: usize = 32;
/// Folders that hold a README's pictures, however many.
const PICTURE_FOLDERS: [&str; 10] = [
    "assets", "docs", "doc", "figures", "figs", "media", "examples", "samples", "static",
    "previews",
];

#[derive(Clone)]
pub(super) struct Shard {
    /// Its path from the folder of all the shards.
    pub name: String,
    pub path: PathBuf,
    pub container: Container,
}

impl Shard {
    /// `previous` is the shard before it, from which a WebDataset shard takes its layout.
    pub fn open(
        &self,
        previous: Option<(&Shard, &Reader)>,
        is_one_of_many: bool,
        options: &Options,
    ) -> Result<Reader> {
        let path = &self.path;
        let kind = match self.container {
            Container::Archive(packaging) => {
                let series = |shard: &Shard| shard.name.replace(|c: char| c.is_ascii_digit(), "");
                let next = previous.filter(|(shard, _)| series(shard) == series(self)).and_then(
                    |(_, reader)| {
                        let Kind::Archive(archive) = &reader.kind else { return None };
                        archive.next_shard(path, packaging)
                    },
                );
                Kind::Archive(
                    next.map_or_else(
                        || Archive::open(path, packaging, options, is_one_of_many),
                        Ok,
                    )?,
                )
            }
            Container::TfRecord { is_gzip } => Kind::TfRecord { is_gzip },
            Container::Parquet
                if options.format != Some(Format::Table) && parquet::holds_images(path)? =>
            {
                Kind::Parquet
            }
            Container::Parquet => return file::table(path, true, options),
        };
        Ok(Reader::new(path, kind))
    }

    fn is_numbered(&self) -> bool {
        numbered_name(split_key(&self.name).1).is_some()
    }
}

/// A shard's name without its ending.
pub(super) fn stem(name: &str) -> &str {
    let others = ["zip", "parquet", "tfrecord", "csv", "tsv", "jsonl", "txt"];
    strip_ending(name, &TAR_ENDINGS).or(strip_ending(name, &others)).unwrap_or(name)
}

#[derive(Default)]
struct Scan {
    shards: Vec<Shard>,
    pictures: Vec<String>,
    others: Vec<String>,
    /// A file that looks like a shard and cannot be read, which matters only among shards.
    unreadable: Option<Error>,
}

/// The readers of the shards in a folder, or `None` if it is a folder of images.
pub(super) fn readers(
    root: &Path,
    may_have_splits: bool,
    options: &Options,
) -> Result<Option<Vec<Reader>>> {
    let mut scan = Scan::default();
    let is_stated =
        matches!(options.format, Some(Format::WebDataset | Format::TfRecord | Format::Parquet));
    if !scan.add(&Folder::read(root.into(), String::new())?, 0, is_stated)? {
        return Ok(None);
    }
    if let Some(error) =
        scan.unreadable.take().filter(|_| scan.pictures.is_empty() || !scan.shards.is_empty())
    {
        return Err(error);
    }
    scan.set_aside(|shard| Ok(options.format.is_some_and(|format| !shard.container.fits(format))))?;
    // img2dataset writes a Parquet file of metadata beside each shard.
    let is_table = |shard: &Shard| {
        Ok(matches!(shard.container, Container::Parquet) && !parquet::holds_images(&shard.path)?)
    };
    let is_mixed = scan.shards.iter().any(|shard| !matches!(shard.container, Container::Parquet));
    if is_mixed
        || !scan.pictures.is_empty()
        || scan.shards.iter().any(|shard| stem(split_key(&shard.name).1) == "metadata")
    {
        scan.set_aside(is_table)?;
    }
    if scan.shards.is_empty() || !(is_stated || scan.has_only_stray_pictures()) {
        return Ok(None);
    }
    let mut readers = Vec::<(Shard, Reader)>::new();
    for shard in &scan.shards {
        let previous = readers.last().map(|(shard, reader)| (shard, reader));
        let mut reader = shard.open(previous, scan.shards.len() > 1, options)?;
        if reader.needs_unpacking() {
            return Err(file::refuse_packed_table(&shard.path));
        }
        reader.prefix =
            if options.prefix_keys { format!("{}/", stem(&shard.name)) } else { String::new() };
        readers.push((shard.clone(), reader));
    }
    // A devkit, or an archive of annotations.
    let lacks_images = |reader: &Reader| matches!(&reader.kind, Kind::Archive(archive) if !archive.has_images && reader.format() == Format::Folder);
    if !readers.iter().all(|(_, reader)| lacks_images(reader)) {
        scan.others.extend(
            readers.extract_if(.., |(_, reader)| lacks_images(reader)).map(|(shard, _)| shard.name),
        );
    }
    let (shards, mut readers): (Vec<_>, Vec<_>) = readers.into_iter().unzip();
    let names = Vec::from_iter(shards.iter().map(|shard| &shard.name[..]));
    let splits =
        if may_have_splits { splits(root, &names, options)? } else { vec![None; names.len()] };
    refuse_configurations(root, &shards, &splits, options)?;
    readers.iter_mut().zip(splits).for_each(|(reader, split)| reader.split = split);
    readers[0].remarks.extend(splits::incomplete_set(&names).map(Item::Warning));
    readers[0].remarks.extend(scan.others.into_iter().chain(scan.pictures).map(Item::Ignored));
    Ok(Some(readers))
}

/// The split of each shard. It is an error if only some have one.
pub(super) fn splits(
    root: &Path,
    names: &[&str],
    options: &Options,
) -> Result<Vec<Option<String>>> {
    let splits = if options.no_splits { vec![None; names.len()] } else { splits::of_shards(names) };
    let named = |has_split| {
        names.iter().zip(&splits).filter(move |(_, split)| split.is_some() == has_split)
    };
    let [with, without] =
        [true, false].map(|has_split| some_of(named(has_split).map(|(name, _)| name).take(3)));
    if with.is_empty() || without.is_empty() {
        return Ok(splits);
    }
    let cause = format!(
        "shards such as {with} are named for a split, but {without} for none; give each set of shards \
         as a source, with `split_names`, or pass `no_splits` to merge them all"
    );
    Err(Error::in_source(root, cause))
}

/// The configurations of a Hub repository are different datasets, or the same images at other sizes.
fn refuse_configurations(
    root: &Path,
    shards: &[Shard],
    splits: &[Option<String>],
    options: &Options,
) -> Result<()> {
    let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
    for (shard, split) in shards.iter().zip(splits) {
        let is_of_hub = shard.is_numbered()
            || (is_split_name(&shard.name) && !matches!(shard.container, Container::Archive(_)));
        if is_of_hub && !options.prefix_keys {
            folders.entry(split).or_default().insert(splits::configuration(&shard.name));
        }
    }
    let all: BTreeSet<_> =
        folders.values().flatten().map(|folder| root.join(folder).display().to_string()).collect();
    if folders.values().all(|folders| folders.len() == 1) {
        return Ok(());
    }
    let cause = format!(
        "it has {} configurations, which are separate datasets: {}; give one of them as the source, \
         or pass `prefix_keys` to pack them together",
        all.len(),
        Vec::from_iter(all).join(", ")
    );
    Err(Error::in_source(root, cause))
}

impl Scan {
    /// Returns false as soon as it is clear that this is no folder of shards.
    fn add(&mut self, folder: &Folder, depth: usize, is_stated: bool) -> Result<bool> {
        for (name, is_regular) in &folder.files {
            let (key, path) = (folder.key(name), folder.path.join(name));
            if !is_regular {
                return Ok(false);
            } else if is_document(&key) && !key.ends_with(".parquet") {
                self.others.push(key);
            } else if has_image_extension(&key) || looks_like_image(&path)? {
                self.pictures.push(key);
            } else {
                match file::sniff(&path) {
                    Ok((Some(container), _)) => {
                        self.shards.push(Shard { name: key, path, container })
                    }
                    Ok((None, _)) => self.others.push(key),
                    Err(error) => drop(self.unreadable.get_or_insert(error)),
                }
            }
            if self.pictures.len() > MAX_PICTURES && !is_stated {
                return Ok(false);
            }
        }
        for name in &folder.folders {
            let (before, is_for_pictures) =
                (self.shards.len(), is_among(&name.to_string_lossy(), &PICTURE_FOLDERS));
            let pictures = self.pictures.len();
            let is_fine =
                depth < MAX_DEPTH && self.add(&folder.child(name)?, depth + 1, is_stated)?;
            if is_for_pictures && self.shards.len() == before && self.pictures.len() > pictures {
                self.pictures.truncate(pictures);
                self.pictures.push(folder.key(name) + "/");
            } else if !is_fine && !is_stated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn set_aside(&mut self, test: impl Fn(&Shard) -> Result<bool>) -> Result<()> {
        for shard in std::mem::take(&mut self.shards) {
            if test(&shard)? { self.others.push(shard.name) } else { self.shards.push(shard) }
        }
        Ok(())
    }

    /// Whether the pictures belong to a README. A few class folders beside a backup are no such case.
    fn has_only_stray_pictures(&self) -> bool {
        let is_named_as_shard = |shard: &Shard| {
            let name = stem(&shard.name);
            let is_numbered = name.ends_with(|c: char| c.is_ascii_digit())
                && strip_ending(&shard.name, &["zip"]).is_none();
            !matches!(shard.container, Container::Archive(_))
                || is_numbered
                || (is_split_name(name) && self.shards.len() > 1)
        };
        let folders: BTreeSet<_> =
            self.pictures.iter().map(|key| split_key(key.trim_end_matches('/')).0).collect();
        let are_aside = match self.shards.iter().any(Shard::is_numbered) {
            true => !folders.iter().any(|folder| is_split_name(folder)),
            false => {
                folders.iter().filter(|folder| !folder.is_empty()).count() <= 1
                    && !folders.iter().any(|folder| is_split_name(folder))
                    && self.pictures.len() <= 8
            }
        };
        self.pictures.is_empty() || (are_aside && self.shards.iter().all(is_named_as_shard))
    }
}

//! One folder or file that has been recognised, and is ready to be read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::error::Result;
use crate::sample::item::Item;
use crate::source::annotations::Annotated;
use crate::source::archive::Archive;
use crate::source::categories::Categories;
use crate::source::dataset::Packed;
use crate::source::metadata::Metadata;
use crate::source::options::{Format, Options};
use crate::source::rows::{self, Rows};
use crate::source::sink::Sink;
use crate::source::table::{Scope, Table};
use crate::source::{extracted, folder, parquet, tfrecord};

pub(super) struct Reader {
    pub path: PathBuf,
    pub kind: Kind,
    /// The split that all of it belongs to.
    pub split: Option<String>,
    /// What its keys start with.
    pub prefix: String,
    /// Why it is read in this way.
    pub evidence: Vec<String>,
    /// What detection has to tell in every split: notes, warnings, and what lies beside the samples.
    pub remarks: Vec<Item>,
    /// The temporary folder that its files are in, which lasts no longer than the source.
    pub unpacked: Option<Arc<TempDir>>,
}

pub(super) enum Kind {
    Folder,
    Extracted,
    Dataset(Box<Packed>),
    Table(Box<Table>),
    Metadata(Box<Metadata>),
    Archive(Archive),
    TfRecord { is_gzip: bool },
    Parquet,
    Rows(Rows),
    Annotated(Box<Annotated>),
}

impl Reader {
    pub fn new(path: &Path, kind: Kind) -> Self {
        let shown = path.display();
        let evidence = match &kind {
            Kind::Folder | Kind::Rows(_) => Vec::new(),
            Kind::Extracted => vec![format!("{shown} has {}", extracted::NAME)],
            Kind::Dataset(packed) => vec![packed.evidence()],
            Kind::Table(table) => vec![table.evidence()],
            Kind::Metadata(metadata) => vec![metadata.table.evidence()],
            Kind::Archive(archive) => archive.evidence(),
            Kind::Annotated(annotated) => vec![annotated.evidence(path)],
            Kind::TfRecord { .. } => vec![format!("{shown} is a TFRecord file")],
            Kind::Parquet => vec![format!("{shown} is a Parquet file with a column of bytes")],
        };
        Self {
            path: path.into(),
            kind,
            split: None,
            prefix: String::new(),
            evidence,
            remarks: Vec::new(),
            unpacked: None,
        }
    }

    pub fn format(&self) -> Format {
        match &self.kind {
            Kind::Folder => Format::Folder,
            Kind::Extracted => Format::Extracted,
            Kind::Dataset(_) => Format::Dataset,
            Kind::Table(_) | Kind::Metadata(_) => Format::Table,
            Kind::Archive(archive) => archive.format(),
            Kind::TfRecord { .. } => Format::TfRecord,
            Kind::Parquet => Format::Parquet,
            Kind::Rows(_) => Format::Rows,
            Kind::Annotated(annotated) => annotated.format,
        }
    }

    pub fn needs_unpacking(&self) -> bool {
        matches!(&self.kind, Kind::Archive(archive) if archive.needs_table())
    }

    pub fn table(&self) -> Option<&Table> {
        match &self.kind {
            Kind::Table(table) => Some(table),
            Kind::Metadata(metadata) => Some(&metadata.table),
            _ => None,
        }
    }

    pub fn categories(&self) -> Option<&Categories> {
        let Kind::Annotated(annotated) = &self.kind else { return None };
        Some(&annotated.categories)
    }

    pub fn splits(&self, options: &Options) -> Result<Vec<String>> {
        match (&self.split, &self.kind, self.table()) {
            (None, Kind::Archive(archive), _) => Ok(archive.splits()),
            (None, _, Some(table)) => table.splits(options),
            (split, ..) => Ok(split.iter().cloned().collect()),
        }
    }

    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        self.remarks.iter().try_for_each(|remark| sink.put_for_all(remark.clone()))?;
        sink.begin(self.path.clone(), self.split.clone(), self.prefix.clone());
        sink.loads_files = self.unpacked.is_some();
        if sink.is_full() {
            sink.is_complete = false;
            return Ok(());
        }
        match &self.kind {
            Kind::Folder => folder::read(&self.path, options, sink),
            Kind::Extracted => extracted::read(&self.path, sink),
            Kind::Dataset(packed) => packed.read(sink),
            Kind::Table(table) => table.read(&Scope::default(), options, sink, &mut |_| ()),
            Kind::Metadata(metadata) => metadata.read(options, sink),
            Kind::Archive(archive) => archive.read(options, sink),
            Kind::TfRecord { is_gzip } => tfrecord::read(&self.path, *is_gzip, options, sink),
            Kind::Parquet => parquet::read(&self.path, options, sink),
            Kind::Rows(source) => rows::read(source, options, sink),
            Kind::Annotated(annotated) => annotated.read(&self.path, options, sink),
        }
    }
}

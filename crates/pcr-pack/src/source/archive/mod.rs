//! Tar and zip files: of folders, of tars, or of WebDataset samples.
//!
//! One pass over the names settles the layout, and a second gives the samples.

mod census;
mod folders;
pub(super) mod walk;
mod webdataset;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::source::archive::census::Census;
use crate::source::archive::folders::Folders;
use crate::source::archive::walk::{Kind, walk};
use crate::source::archive::webdataset::Extensions;
use crate::source::names::{is_metadata_table, split_key};
use crate::source::options::{Format, Options};
use crate::source::sink::Sink;
use crate::source::tree::listing::Tree;

pub(super) struct Archive {
    path: PathBuf,
    packaging: walk::Format,
    layout: Layout,
    /// Whether any member is named as an image.
    pub has_images: bool,
}

enum Layout {
    Folders(Folders),
    WebDataset(Extensions),
}

impl Archive {
    pub fn open(
        path: &Path,
        packaging: walk::Format,
        options: &Options,
        is_one_of_many: bool,
    ) -> Result<Self> {
        let names_parts = options.image_column.is_some() || options.label_column.is_some();
        let is_zip = matches!(packaging, walk::Format::Zip);
        let stated = match options.format {
            Some(format) => Some(format == Format::WebDataset),
            None if names_parts && !is_zip => Some(true),
            None => is_zip.then_some(false),
        };
        let (mut census, mut tree, mut has_table) =
            (Census::default(), Tree::of_archive(path), false);
        let walked = walk(path, packaging, &mut |member| {
            if member.kind != Kind::Folder {
                census.add(&member.name);
                tree.add(&member.name);
                has_table |= is_metadata_table(split_key(&member.name).1);
            }
            // The start of a shard tells all that is needed, whereas folders may come in any order.
            let is_shard = census.has_seen_enough()
                && stated.unwrap_or(census.is_webdataset())
                && census.is_webdataset();
            if is_shard { Err(Error::Stopped) } else { Ok(()) }
        });
        walked
            .or_else(|error| if matches!(error, Error::Stopped) { Ok(()) } else { Err(error) })?;
        let (has_images, refuse) = (tree.has_images(), |cause| Error::in_source(path, cause));
        // The column options name a shard's extensions, unless there is a table that has columns.
        let stated =
            if options.format.is_none() && names_parts { Some(!has_table) } else { stated };
        let layout = if stated.unwrap_or(census.is_webdataset()) {
            census.objection().filter(|_| stated.is_none()).map(refuse).map_or(Ok(()), Err)?;
            Layout::WebDataset(Extensions {
                image: census.image_extension(options),
                label: census.label_extension(options).map_err(refuse)?,
            })
        } else {
            Layout::Folders(Folders::find(tree, options, is_one_of_many)?)
        };
        Ok(Self { path: path.into(), packaging, layout, has_images })
    }

    /// The next shard of the same WebDataset, which need not be looked into.
    pub fn next_shard(&self, path: &Path, packaging: walk::Format) -> Option<Self> {
        let Layout::WebDataset(extensions) = &self.layout else { return None };
        let layout = Layout::WebDataset(extensions.clone());
        Some(Self { path: path.into(), packaging, layout, has_images: self.has_images })
    }

    /// Whether it must be read as a folder with a metadata table.
    pub fn needs_table(&self) -> bool {
        matches!(&self.layout, Layout::Folders(folders) if folders.needs_table)
    }

    pub fn format(&self) -> Format {
        match self.layout {
            Layout::Folders(_) => Format::Folder,
            Layout::WebDataset(_) => Format::WebDataset,
        }
    }

    pub fn evidence(&self) -> Vec<String> {
        match &self.layout {
            Layout::Folders(folders) => folders.evidence.clone(),
            Layout::WebDataset(_) => {
                vec![format!("{} has files that share a name with an image", self.path.display())]
            }
        }
    }

    pub fn splits(&self) -> Vec<String> {
        match &self.layout {
            Layout::Folders(folders) => folders.splits(),
            Layout::WebDataset(_) => Vec::new(),
        }
    }

    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        match &self.layout {
            Layout::Folders(folders) => folders.read(&self.path, self.packaging, options, sink),
            Layout::WebDataset(extensions) => {
                webdataset::read(&self.path, self.packaging, extensions, options, sink)
            }
        }
    }
}

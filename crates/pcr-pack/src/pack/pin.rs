//! Makes sure that a file is packed as it was when its sample was added, though it is read much later.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::image::load::load;
use crate::sample::item::Data;
use crate::sample::stamp::Stamp;

/// What is kept of a sample's file when the sample is added.
pub(super) enum Pin {
    Nothing,
    /// The run fails if the file no longer has this stamp when it has been read.
    Stamp(Stamp),
    /// The file's bytes, which are packed in its place.
    Copy(Stamp, Vec<u8>),
}

/// Where the samples come from, which decides how far their files can be trusted.
pub(super) enum Origin {
    /// The caller's loop, which may write one frame after another to the same path.
    Caller,
    /// A [`Source`](crate::source::Source), with the stamp of the archive that it is reading.
    Source(Option<(PathBuf, Stamp)>),
}

impl Origin {
    pub fn pin(&mut self, data: &Data) -> Result<Pin> {
        match (self, data) {
            (Self::Caller, Data::File(path) | Data::Range { path, .. }) => pin_now(path, data),
            (Self::Source(last), Data::Range { path, .. }) => {
                let (_, stamp) = match last.take().filter(|(known, _)| known == path) {
                    Some(known) => last.insert(known),
                    None => last.insert((path.clone(), Stamp::of(path)?)),
                };
                Ok(Pin::Stamp(*stamp))
            }
            // A source names a loose file, and any version of it is that sample. Asking for every
            // file's stamp here, on one thread, would be slow on a network file system.
            _ => Ok(Pin::Nothing),
        }
    }
}

fn pin_now(path: &Path, data: &Data) -> Result<Pin> {
    // The file may yet be written. If it never is, reading it gives the error.
    let Ok(stamp) = Stamp::of(path) else { return Ok(Pin::Nothing) };
    // A file that was just written is the kind that gets written again, and a second write within one
    // tick of the file system's clock would leave its stamp as it is.
    if stamp.is_recent()
        && let Ok(Ok(bytes)) = load(data.clone())
    {
        stamp.check(path)?;
        return Ok(Pin::Copy(stamp, bytes));
    }
    Ok(Pin::Stamp(stamp))
}

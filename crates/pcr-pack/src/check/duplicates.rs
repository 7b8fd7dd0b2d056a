//! Finds appended images that the dataset already had under other keys.

use std::hash::{DefaultHasher, Hash, Hasher};

use pcr_format::Section;

use crate::check::reader::SampleReader;
use crate::error::Result;

/// An appended sample whose image an earlier sample has too, as when a file was moved to another class.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Duplicate {
    /// The new sample's key.
    pub key: String,
    /// The earlier sample's key.
    pub earlier_key: String,
    /// Whether the two have different labels.
    pub labels_differ: bool,
}

/// Compares the samples from `first_new` on with those before. Images are read only where the index says
/// that their sizes and the lengths of all their levels agree.
pub(crate) fn find(reader: SampleReader<'_>, first_new: u64) -> Result<Vec<Duplicate>> {
    let (mut outlines, levels) = (Vec::new(), reader.manifest().levels());
    reader.for_each_entry(|id, entry| {
        let mut outline = DefaultHasher::new();
        entry.size().hash(&mut outline);
        for range in (1..=levels).map(|level| entry.range(Section::Level(level))) {
            (range.end - range.start).hash(&mut outline);
        }
        outlines.push((outline.finish(), id));
    })?;
    outlines.sort_unstable();
    let read = |id| {
        let sample = reader.sample(id, levels)?;
        Ok((*blake3::hash(&sample.image.jpeg(&[])).as_bytes(), id, sample.key, sample.label))
    };
    let mut duplicates = Vec::new();
    let spans_append =
        |alike: &&[(u64, u64)]| alike[0].1 < first_new && alike[alike.len() - 1].1 >= first_new;
    for alike in outlines.chunk_by(|a, b| a.0 == b.0).filter(spans_append) {
        let mut samples = alike.iter().map(|&(_, id)| read(id)).collect::<Result<Vec<_>>>()?;
        samples.sort_unstable();
        for equal in samples.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal[0].1 < first_new) {
            let (_, _, earlier_key, earlier_label) = &equal[0];
            duplicates.extend(equal.iter().filter(|sample| sample.1 >= first_new).map(
                |(_, _, key, label)| Duplicate {
                    key: key.clone(),
                    earlier_key: earlier_key.clone(),
                    labels_differ: label != earlier_label,
                },
            ));
        }
    }
    duplicates.sort_by(|a, b| (b.labels_differ, &a.key).cmp(&(a.labels_differ, &b.key)));
    Ok(duplicates)
}

/// One line about them all.
pub(crate) fn warning(duplicates: &[Duplicate]) -> Option<String> {
    let Duplicate { key, earlier_key, .. } = duplicates.first()?;
    let differing = duplicates.iter().filter(|duplicate| duplicate.labels_differ).count();
    Some(format!(
        "{} of the new samples have the same image as an earlier one, {differing} with another label: \
         {key:?} is a duplicate of {earlier_key:?}, and the dataset now has both; if files were moved or \
         renamed, pack the source again with `overwrite` in place of `append`",
        duplicates.len()
    ))
}

//! Splits the images of a record into the levels of another ladder. Their coefficients stay as they are.

use pcr_format::{Record, RecordEditor, Section, assemble_jpeg};
use pcr_jpeg::{Ladder, Transcoder};

use crate::error::Result;
use crate::parallel::map_in_order;

/// `editor` is of `record`, whose bytes are `file`, and which has this many `levels`.
pub(super) fn relevel(
    editor: &mut RecordEditor<'_>,
    record: &Record,
    file: &[u8],
    levels: u8,
    ladder: &Ladder,
) -> Result<()> {
    let work = |transcoder: &mut Transcoder, slot| {
        let entry = record.entry(slot, file, 0)?;
        let piece = |section| entry.piece(section, file, 0);
        let pieces = (1..=levels).map(Section::Level).map(piece).collect::<Result<Vec<_>, _>>()?;
        let (metadata, description) = (piece(Section::Metadata)?, piece(Section::Rebuild)?);
        let new =
            transcode(transcoder, &pieces, metadata, description, ladder).map_err(|error| {
                let cause = format!("its sample {slot} cannot be transcoded: {error}");
                pcr_format::Error::Damaged { file: record.name().into(), cause }
            })?;
        Ok((slot, new))
    };
    map_in_order(None, (0..record.samples()).map(Ok), work, |(slot, pieces)| {
        (1..=levels).for_each(|level| editor.set_piece(slot, Section::Level(level), Vec::new()));
        pieces.into_iter().for_each(|(section, piece)| editor.set_piece(slot, section, piece));
        Ok(())
    })
}

/// The pieces that change. What rebuilds the original refers to the others, so it is made anew too.
fn transcode(
    transcoder: &mut Transcoder,
    pieces: &[&[u8]],
    metadata: &[u8],
    description: &[u8],
    ladder: &Ladder,
) -> pcr_jpeg::Result<Vec<(Section, Vec<u8>)>> {
    let jpeg = match description {
        [] => assemble_jpeg(pieces, metadata),
        _ => transcoder.rebuild(pieces, metadata, description)?,
    };
    let image = transcoder.transcode(&jpeg, ladder)?;
    let mut new = Vec::new();
    if !description.is_empty() {
        new.push((Section::Rebuild, transcoder.describe(&jpeg, &image)?));
        new.push((Section::Metadata, image.metadata));
    }
    new.extend((1..=u8::MAX).map(Section::Level).zip(image.pieces));
    Ok(new)
}

//! Rewriting a JPEG as the pieces of a ladder, without changing a coefficient.

use crate::ladder::{Step, describe_grain};
use crate::read::EntropyDecoder;
use crate::rebuild::{Description, Rebuilder, describe};
use crate::syntax::Stream;
use crate::write::{EntropyEncoder, Restarts, write_header};
use crate::{Error, Isa, Ladder, Orientation, Result};

const SMALL_BYTES: usize = 32 << 10;

/// One image, cut into levels.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transcoded {
    /// One for each level; any but the first may be empty. The pieces up to any level, followed
    /// by an EOI marker, are a standard JPEG.
    pub pieces: Vec<Vec<u8>>,
    /// The source's application and comment segments (EXIF, ICC, XMP and so on), whole and in
    /// order. They belong after SOI, or after the APP0 segment if one comes directly after SOI.
    pub metadata: Vec<u8>,
    /// The width as stored, before any orientation.
    pub width: u32,
    /// The height as stored.
    pub height: u32,
    /// From the EXIF data.
    pub orientation: Orientation,
    /// Whether the source had bytes after its EOI marker, which are left out.
    pub had_trailing_data: bool,
}

/// Transcodes JPEGs losslessly. It owns scratch memory, so keep one for each thread.
#[derive(Debug, Default)]
pub struct Transcoder {
    stream: Stream,
    reader: EntropyDecoder,
    writer: EntropyEncoder,
    steps: Vec<Step>,
    /// The file that is being described, while `stream` holds its levels.
    source: Stream,
    unstuffed: Vec<u8>,
    isa: Isa,
}

impl Transcoder {
    /// Uses `isa` in place of the best instruction set.
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// Cuts any 8-bit Huffman-coded JPEG into the levels of `ladder`.
    pub fn transcode(&mut self, jpeg: &[u8], ladder: &Ladder) -> Result<Transcoded> {
        self.read(jpeg)?;
        let (stream, coefficients) = (&self.stream, &self.reader.coefficients);
        let frame = &stream.frame;
        self.steps.clear();
        let is_complete = stream.progression.is_complete(frame.components.len());
        if is_complete {
            ladder.plan(frame, coefficients, self.isa, &mut self.steps);
        } else if stream.has_eoi && frame.progressive {
            // Decoders smooth an image whose scans stop early. Only the same scans keep its pixels.
            self.steps.extend(stream.scans.iter().map(|scan| Step { level: 0, spec: scan.spec }));
        } else {
            return Err(Error::Truncated);
        }

        // A progressive source has no slack to pay for more scans and for restart markers. In a
        // small one they would show, and save little time.
        let source = jpeg.len() - stream.metadata.others.len().min(jpeg.len());
        let tight = ladder.is_adaptive() && frame.progressive && source < SMALL_BYTES;
        let restarts = match (tight, ladder.is_adaptive()) {
            (true, _) => [Restarts::None; 2],
            // Its many scans have used most of the bytes that progressive coding saves.
            (false, true) => [Restarts::Many, Restarts::Few],
            (false, false) => [Restarts::Many; 2],
        };
        let mut pieces = self.write(ladder, restarts, is_complete && ladder.is_fitted())?;
        let bytes = |levels: usize| pieces[..levels].iter().map(Vec::len).sum::<usize>();
        let (standard, grew) =
            (ladder.standard_level(), bytes(ladder.levels()) > source + source / 100);
        if tight && grew && bytes(standard) > source / 4 * 3 {
            // Levels save it little too, so it keeps its own scans: a thumbnail, one more scan,
            // the other first passes, and the rest.
            let scans = &self.stream.scans;
            let thumbnail = scans.iter().take_while(|scan| scan.spec.ss == 0).count();
            let first_passes = scans.iter().take_while(|scan| scan.spec.ah == 0).count();
            let ends = [thumbnail, thumbnail + 1, first_passes];
            self.steps.clear();
            self.steps.extend(scans.iter().enumerate().map(|(index, scan)| Step {
                level: ends.iter().position(|&end| index < end).unwrap_or(standard - 1),
                spec: scan.spec,
            }));
            pieces = self.write(ladder, restarts, is_complete)?;
        }
        let (stream, frame) = (&self.stream, &self.stream.frame);
        Ok(Transcoded {
            pieces,
            metadata: stream.metadata.others.clone(),
            width: frame.size[0] as u32,
            height: frame.size[1] as u32,
            orientation: stream.metadata.orientation.unwrap_or_default(),
            had_trailing_data: stream.has_trailing_data,
        })
    }

    /// What [`rebuild`](Self::rebuild) needs to give `jpeg` back bit for bit, beside the pieces and
    /// metadata that it was transcoded to. That is usually 100 to 400 bytes.
    ///
    /// The description is proved by rebuilding the file from `image`. If that fails, it holds the
    /// whole file instead.
    ///
    /// ```
    /// use pcr_jpeg::{Ladder, PixelFormat, Transcoder};
    ///
    /// let jpeg = pcr_jpeg::encode_pixels(&[90; 64 * 48], 64, 48, PixelFormat::Gray, None, None)?;
    /// let mut transcoder = Transcoder::default();
    /// let image = transcoder.transcode(&jpeg, &Ladder::spectral())?;
    /// let description = transcoder.describe(&jpeg, &image)?;
    ///
    /// let pieces: Vec<&[u8]> = image.pieces.iter().map(Vec::as_slice).collect();
    /// assert_eq!(transcoder.rebuild(&pieces, &image.metadata, &description)?, jpeg);
    /// # Ok::<(), pcr_jpeg::Error>(())
    /// ```
    pub fn describe(&mut self, jpeg: &[u8], image: &Transcoded) -> Result<Vec<u8>> {
        let pieces: Vec<_> = image.pieces.iter().map(Vec::as_slice).collect();
        let mut source = std::mem::take(&mut self.source);
        let description = source
            .parse(&[jpeg], self.isa)
            .map(|()| describe(jpeg, &source, &mut self.rebuilder(&pieces, &image.metadata)));
        self.source = source;
        description
    }

    /// The source file of an image, from the pieces of all its levels, its metadata, and what
    /// [`describe`](Self::describe) gave for those. It is checked against the digest in there.
    pub fn rebuild(
        &mut self,
        pieces: &[&[u8]],
        metadata: &[u8],
        description: &[u8],
    ) -> Result<Vec<u8>> {
        self.rebuilder(pieces, metadata).rebuild(description)
    }

    /// The length of the file that [`rebuild`](Self::rebuild) gives, unless `description` is none.
    #[doc(hidden)]
    pub fn described_len(description: &[u8]) -> Option<u64> {
        Description::parse(description).ok().map(|description| description.len as u64)
    }

    fn rebuilder<'a>(&'a mut self, pieces: &'a [&'a [u8]], metadata: &'a [u8]) -> Rebuilder<'a> {
        let Self { stream, reader, unstuffed, isa, .. } = self;
        Rebuilder { pieces, metadata, stream, reader, unstuffed, isa: *isa, is_decoded: false }
    }

    /// Whether two JPEGs have the same size, colours, sampling, quantisers and coefficients.
    #[doc(hidden)]
    pub fn same_coefficients(&mut self, a: &[u8], b: &[u8]) -> Result<bool> {
        self.read(a)?;
        let frame = self.stream.frame.clone();
        let coefficients = std::mem::take(&mut self.reader.coefficients);
        self.read(b)?;
        let other = &self.stream.frame;
        let same_component = |c: usize| {
            let (ours, theirs) = (&frame.components[c], &other.components[c]);
            (ours.samples, ours.quantiser) == (theirs.samples, theirs.quantiser)
                && coefficients.blocks(c) == self.reader.coefficients.blocks(c)
        };
        Ok((frame.size, frame.colour) == (other.size, other.colour)
            && (0..frame.components.len()).all(same_component))
    }

    /// Writes the planned scans. `fitted` says that they were chosen for restoring held-back bits.
    /// `restarts` are for the levels up to `standard`, and for those above.
    fn write(
        &mut self,
        ladder: &Ladder,
        restarts: [Restarts; 2],
        fitted: bool,
    ) -> Result<Vec<Vec<u8>>> {
        let (stream, frame, coefficients) =
            (&self.stream, &self.stream.frame, &self.reader.coefficients);
        let mut pieces = vec![Vec::new(); ladder.levels()];
        let progressive = !self.steps[0].spec.is_sequential();
        let fitted = (fitted && self.steps.iter().any(|step| step.spec.al > 0)).then(|| {
            describe_grain(frame, coefficients, &self.steps, ladder.standard_level(), self.isa)
        });
        write_header(frame, &stream.metadata, progressive, fitted.as_ref(), &mut pieces[0]);
        self.writer.start_file();
        for Step { level, spec } in &self.steps {
            let out = &mut pieces[*level];
            let restarts = restarts[usize::from(*level >= ladder.standard_level())];
            if frame.can_interleave(spec) {
                self.writer.write_scan(frame, coefficients, spec, restarts, self.isa, out)?;
            } else {
                for alone in spec.indices().map(|c| spec.with_components([c])) {
                    self.writer.write_scan(frame, coefficients, &alone, restarts, self.isa, out)?;
                }
            }
        }
        Ok(pieces)
    }

    fn read(&mut self, jpeg: &[u8]) -> Result<()> {
        self.stream.parse(&[jpeg], self.isa)?;
        self.reader.read_all(&self.stream, self.isa)
    }
}

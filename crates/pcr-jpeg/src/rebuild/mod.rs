//! Giving a source JPEG back, bit for bit, from its levels, its metadata and a short description.
//!
//! A description is a list of steps that append bytes: literal ones, copied ones, or a scan's data,
//! which is encoded from the coefficients. `docs/format.md` specifies it.

mod bits;
mod describe;
mod encode;
mod observe;
mod replay;
mod steps;

pub(crate) use describe::describe;
pub(crate) use steps::Description;
use steps::Step;

use crate::read::EntropyDecoder;
use crate::syntax::{Progression, Stream};
use crate::{Error, Isa, Result};

/// A description that breaks the rules of its format.
const MALFORMED: Error = Error::Corrupt("the data that rebuilds its original is malformed");

/// A stored image, and the scratch memory to decode it in.
pub(crate) struct Rebuilder<'a> {
    pub pieces: &'a [&'a [u8]],
    pub metadata: &'a [u8],
    pub stream: &'a mut Stream,
    pub reader: &'a mut EntropyDecoder,
    pub unstuffed: &'a mut Vec<u8>,
    pub isa: Isa,
    /// Whether `stream` and `reader` hold `pieces` yet.
    pub is_decoded: bool,
}

impl Rebuilder<'_> {
    /// The file that `description` describes, checked against its digest.
    pub fn rebuild(&mut self, description: &[u8]) -> Result<Vec<u8>> {
        let description = Description::parse(description)?;
        let digest = description.digest;
        let file = self.follow(description)?;
        if blake3::hash(&file) != digest {
            return Err(Error::Corrupt("its rebuilt original does not have the stored digest"));
        }
        Ok(file)
    }

    fn follow(&mut self, mut description: Description<'_>) -> Result<Vec<u8>> {
        // The stated length is not trusted with memory until the bytes are there.
        let stored: usize = self.pieces.iter().map(|piece| piece.len()).sum();
        let mut file = Vec::with_capacity(description.len.min(2 * stored + self.metadata.len()));
        let mut sent = Progression::default();
        while let Some(step) = description.next_step()? {
            match step {
                Step::Literal(bytes) => file.extend_from_slice(bytes),
                Step::Copy(origin, range) => {
                    file.extend_from_slice(self.origin(origin).get(range).ok_or(MALFORMED)?);
                }
                Step::Scan(scan) => {
                    self.decode()?;
                    let spec = &scan.spec;
                    if spec.indices().any(|c| c >= self.stream.frame.components.len()) {
                        return Err(MALFORMED);
                    }
                    sent.advance(spec, !spec.is_sequential()).or(Err(MALFORMED))?;
                    let (tables, mut choices) = (scan.tables(&file)?, replay::Replay::new(&scan));
                    self.encode(&scan, &tables, &mut choices, &mut file);
                    choices.finish()?;
                }
            }
            if file.len() > description.len {
                return Err(MALFORMED);
            }
        }
        if file.len() == description.len { Ok(file) } else { Err(MALFORMED) }
    }

    fn origin(&self, origin: steps::Origin) -> &[u8] {
        match origin {
            steps::Origin::Metadata => self.metadata,
            steps::Origin::FirstLevel => self.pieces.first().copied().unwrap_or_default(),
            steps::Origin::StandardTables => &steps::STANDARD_TABLES,
        }
    }

    fn decode(&mut self) -> Result<()> {
        if !self.is_decoded {
            self.stream.parse(self.pieces, self.isa)?;
            self.reader.read_all(self.stream, self.isa)?;
            self.is_decoded = true;
        }
        Ok(())
    }

    fn encode(
        &mut self,
        scan: &steps::Scan<'_>,
        tables: &[bits::Tables],
        choices: &mut dyn encode::Choices,
        out: &mut Vec<u8>,
    ) {
        self.isa.run(encode::ScanEncoder {
            frame: &self.stream.frame,
            coefficients: &self.reader.coefficients,
            scan,
            tables,
            choices,
            unstuffed: self.unstuffed,
            out,
        });
    }
}

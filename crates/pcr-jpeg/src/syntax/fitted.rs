//! Our own APP9 segment, by which an image says that its levels were fitted for a decoder that
//! restores what they hold back.
//!
//! After the identifier come any number of entries. Each is a count of scans, then a [`Grain`] for
//! each component. It holds for a file with at least that many scans, up to the next entry.

use super::marker::{self, APP9, SOS};
use super::{NATURAL, Segments};

/// Starts our own APP9 segments. The next byte is the segment's kind.
pub(super) const PCR_ID: &[u8] = b"PCR\0";
const FITTED: u8 = 1;

/// The amplitude of the noise that stands in for a component's missing detail. It has four bits
/// for each diagonal of a block but DC's, the high ones first, in the units of a coefficient
/// after scaling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Grain([u8; Self::DIAGONALS / 2]);

impl Grain {
    pub const DIAGONALS: usize = 14;
    pub const MAX_AMPLITUDE: u8 = 15;

    pub fn new(amplitudes: [u8; Self::DIAGONALS]) -> Self {
        Self(std::array::from_fn(|at| amplitudes[2 * at] << 4 | amplitudes[2 * at + 1]))
    }

    /// The diagonal of an AC coefficient, counted from 0.
    pub fn diagonal(k: usize) -> usize {
        usize::from(NATURAL[k] / 8 + NATURAL[k] % 8) - 1
    }

    /// For each coefficient, in zig-zag order.
    pub fn amplitudes(&self) -> [u16; 64] {
        let amplitude = |at: usize| u16::from(self.0[at / 2] >> (4 - at % 2 * 4) & 15);
        std::array::from_fn(|k| if k == 0 { 0 } else { amplitude(Self::diagonal(k)) })
    }
}

/// The segment's entries, as they are stored.
#[derive(Debug, Default)]
pub(crate) struct Fitted(Vec<u8>);

impl Fitted {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Takes the entries of a segment, and says whether it is of this kind.
    pub(super) fn read(&mut self, code: u8, body: &[u8]) -> bool {
        entries(code, body).inspect(|entries| (*entries).clone_into(&mut self.0)).is_some()
    }

    pub fn push(&mut self, scans: u8, grains: &[Grain]) {
        self.0.push(scans);
        self.0.extend(grains.iter().flat_map(|grain| grain.0));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Component `c`'s grain, if it has any, in a file with that many scans and components.
    pub fn grain(&self, scans: usize, components: usize, c: usize) -> Option<Grain> {
        let mut entries = self.0.chunks_exact(1 + components * size_of::<Grain>());
        let entry = entries.rfind(|entry| usize::from(entry[0]) <= scans)?;
        Some(Grain(entry[1..].as_chunks().0[c])).filter(|&grain| grain != Grain::default())
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        marker::write(out, APP9, |out| out.extend([PCR_ID, &[FITTED], &self.0].concat()));
    }
}

/// Whether an image's first piece, or a whole JPEG, says that its levels were fitted for
/// restoring held-back bits. Only the segments before the first scan are read.
#[doc(hidden)]
pub fn is_fitted(first_piece: &[u8]) -> bool {
    let Ok(mut segments) = Segments::after_soi(first_piece) else { return false };
    std::iter::from_fn(|| segments.next().ok().flatten())
        .take_while(|&(code, _)| code != SOS)
        .any(|(code, body)| entries(code, body).is_some())
}

fn entries(code: u8, body: &[u8]) -> Option<&[u8]> {
    body.strip_prefix(PCR_ID)?.strip_prefix(&[FITTED]).filter(|_| code == APP9)
}

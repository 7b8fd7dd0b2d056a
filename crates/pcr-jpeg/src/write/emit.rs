//! From tokens to bytes: codes, padding, byte stuffing and restart markers.

use super::tokens::{ALPHABET, Tokens};
use crate::syntax::marker::RST0;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Code {
    pub bits: u16,
    pub len: u16,
}

#[inline(always)]
pub(super) fn emit(
    tokens: &Tokens,
    codes: &[Code; ALPHABET],
    unstuffed: &mut Vec<u8>,
    out: &mut Vec<u8>,
) {
    let mut start = 0;
    for (index, &end) in tokens.ends.iter().enumerate() {
        if index > 0 {
            out.extend([0xFF, RST0 + ((index - 1) % 8) as u8]);
        }
        unstuffed.resize(unstuffed.len().max(4 * (end - start) + 16), 0);
        let bytes = &mut unstuffed[..];
        // The low `pending` bits of `word` are not yet in a whole byte. Every token stores a
        // whole word, which is cheaper than a branch that cannot be predicted.
        let (mut word, mut pending, mut len) = (0u64, 0, 0);
        for token in &tokens.storage[start..end] {
            let code = codes[token.symbol()];
            let count = u32::from(code.len) + token.count();
            word = word << count | (u64::from(code.bits) << token.count() | token.bits());
            pending += count;
            bytes[len..len + 8].copy_from_slice(&word.rotate_right(pending).to_be_bytes());
            len += pending as usize / 8;
            pending %= 8;
        }
        if pending > 0 {
            bytes[len] |= 0xFF >> pending;
            len += 1;
        }
        stuff(&bytes[..len], out);
        start = end;
    }
}

/// Appends entropy-coded bytes, with a zero after each 0xFF so that none looks like a marker.
#[inline]
pub(crate) fn stuff(bytes: &[u8], out: &mut Vec<u8>) {
    let mut copied = 0;
    for at in memchr::memchr_iter(0xFF, bytes) {
        out.extend_from_slice(&bytes[copied..=at]);
        out.push(0);
        copied = at + 1;
    }
    out.extend_from_slice(&bytes[copied..]);
}

//! A refining scan's decoding table, indexed by the next bits with the first one lowest.

use super::position::Position;
use crate::huffman::Table;

pub(super) const INDEX_BITS: u32 = 9;
/// The entry after these stands in for a code, in a block that an earlier end-of-band code covers.
const ENTRIES: usize = 1 << INDEX_BITS;

/// Long codes, runs of sixteen zeros and invalid codes. No block has enough zeros for it, so the
/// test that finds damage finds these too.
const RARE: u64 = u64::MAX;

/// What each code says, together with the sign bit or the count of blocks that follows it.
pub(super) struct Codes {
    /// 1, shifted left by the run of zeros before the new coefficient. 0 for an end of band.
    pub nth: [u64; ENTRIES + 1],
    /// What the code adds to a lane's position. The low six bits are its length.
    pub advance: [i64; ENTRIES + 1],
    /// All ones if the new coefficient is negative.
    pub sign: [u64; ENTRIES + 1],
}

impl Codes {
    #[inline(always)]
    pub fn new(table: &Table) -> Self {
        let mut codes =
            Self { nth: [RARE; _], advance: [Position::advance(0, -1); _], sign: [0; _] };
        codes.nth[ENTRIES] = 0;
        table.for_each_code(|code| {
            let (run, size) = (u32::from(code.symbol >> 4), code.symbol & 15);
            let extra_bits = match (run, size) {
                (_, 1) => 1,
                (..15, 0) => run,
                _ => return,
            };
            let len = code.len + extra_bits;
            if len > INDEX_BITS {
                return;
            }
            for extra in 0..1 << extra_bits {
                let (nth, covered, sign) = match size {
                    0 => (0, (1 << run) + extra as i32 - 1, 0),
                    _ => (1 << run, 0, u64::from(extra).wrapping_sub(1)),
                };
                let first = (code.bits << extra_bits | extra).reverse_bits() >> (32 - len);
                for index in (first as usize..ENTRIES).step_by(1 << len) {
                    codes.nth[index] = nth;
                    codes.advance[index] = Position::advance(len, covered);
                    codes.sign[index] = sign;
                }
            }
        });
        codes
    }

    /// The entry for the code at the bottom of `window`, which was read at `position`.
    #[inline(always)]
    pub fn index(window: u64, position: Position) -> usize {
        std::hint::select_unpredictable(position.is_covered(), ENTRIES, window as usize % ENTRIES)
    }
}

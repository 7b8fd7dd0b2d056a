//! Applying a table to a plane.

use pcr_simd::{Kernel, Simd};

use crate::pixels::table::Table;

/// A table in the form that byte shuffles can look up.
///
/// A shuffle reads 16 entries, and gives zero for a negative index. So each row of 16 is stored
/// as its XOR with the row before, and the index drops by 16 from row to row: the rows up to a
/// value's own then combine to its entry, and the later ones give nothing. The two halves of the
/// table are done apart, as an index has only seven bits.
pub(crate) struct ShuffleTable([[u8; 16]; 16]);

impl ShuffleTable {
    #[inline(always)]
    pub fn new(table: &Table) -> Self {
        let mut rows = [[0; 16]; 16];
        for row in 0..16 {
            for i in 0..16 {
                let before = if row % 8 == 0 { 0 } else { table[16 * (row - 1) + i] };
                rows[row][i] = table[16 * row + i] ^ before;
            }
        }
        Self(rows)
    }

    #[inline(always)]
    pub fn look_up<S: Simd>(&self, s: S, values: S::V) -> S::V {
        let mut indices = s.and(values, s.splat8(0x7F));
        let (mut low, mut high) = (s.splat32(0), s.splat32(0));
        for row in 0..8 {
            low = s.xor(low, s.shuffle8(s.repeat(&self.0[row]), indices));
            high = s.xor(high, s.shuffle8(s.repeat(&self.0[row + 8]), indices));
            indices = s.sub8(indices, s.splat8(16));
        }
        s.select8(values, high, low)
    }
}

pub(crate) struct Lookup<'a> {
    pub table: &'a Table,
    pub values: &'a mut [u8],
}

impl Kernel for Lookup<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        for value in self.values {
            *value = self.table[usize::from(*value)];
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let table = ShuffleTable::new(self.table);
        let mut chunks = self.values.chunks_exact_mut(S::BYTES);
        for chunk in &mut chunks {
            s.store(chunk, table.look_up(s, s.load(chunk)));
        }
        Lookup { table: self.table, values: chunks.into_remainder() }.plain();
    }
}

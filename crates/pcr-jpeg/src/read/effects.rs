//! A table of what the next bits do to a first pass: the value, its place, and the next place.

use super::band::BandJob;

/// The most bits that a code and its extra bits may have, to be in the table.
pub(super) const INDEX_BITS: u32 = 10;
// The longest run of ended blocks must fit in `Effect::jump`.
const _: () = assert!(64 * ((1 << INDEX_BITS) - 1) <= u16::MAX as u32);

/// An end of band writes a zero where the cursor is, and so needs no case of its own.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(8))]
pub(super) struct Effect {
    pub bits: u8,
    /// From the cursor to the value.
    pub run: u8,
    /// From the value to the next cursor, if that is in the band.
    pub advance: u16,
    /// From the band's last coefficient to the next cursor, otherwise.
    pub jump: u16,
    pub value: i16,
}

impl Effect {
    /// For what is not in the table. Its run leaves any block.
    const MISSING: Self = Self { bits: 0, run: 127, advance: 0, jump: 0, value: 0 };
}

#[derive(Debug)]
pub(super) struct Effects([Effect; 1 << INDEX_BITS]);

impl Default for Effects {
    fn default() -> Self {
        Self([Effect::MISSING; 1 << INDEX_BITS])
    }
}

impl Effects {
    /// Fills the table for the scan that `job` is part of.
    #[inline(always)]
    pub fn build(&mut self, job: &BandJob, entries: &[i32]) {
        let mut index = 0;
        while index < self.0.len() {
            let entry = job.lookup.find(entries, (index as u64) << (64 - INDEX_BITS));
            if entry.code_bits() > INDEX_BITS || entry.is_invalid() {
                // Codes ascend in length. Any that follow an invalid one are left out too.
                return self.0[index..].fill(Effect::MISSING);
            }
            let effects = &mut self.0[index..][..1 << (INDEX_BITS - entry.code_bits())];
            index += effects.len();
            let Some(spare) = INDEX_BITS.checked_sub(entry.total_bits()) else {
                effects.fill(Effect::MISSING);
                continue;
            };
            let (bits, power) = (entry.total_bits() as u8, 1 << entry.extra_bits());
            for (extra, effects) in (0..power).zip(effects.chunks_exact_mut(1 << spare)) {
                effects.fill(if entry.ends_band() {
                    let jump = (((power + extra - 1) << job.stride_log2) + job.first + 1) as u16;
                    Effect { bits, run: 0, advance: 64, jump, value: 0 }
                } else {
                    let value = if 2 * extra < power { extra + 1 - power } else { extra };
                    let (run, jump) = (entry.run() as u8, job.first as u16 + 1);
                    Effect { bits, run, advance: 1, jump, value: (value << job.al) as i16 }
                });
            }
        }
    }

    #[inline(always)]
    pub fn find(&self, window: u64) -> &Effect {
        &self.0[(window >> (64 - INDEX_BITS)) as usize]
    }
}

//! Scaling quantised coefficients, and restoring the bits that a level holds back.

/// How to restore each coefficient, in zig-zag order.
pub(crate) struct Quantiser {
    pub steps: [i16; 64],
    /// Added to the magnitude of each nonzero AC coefficient, after scaling.
    pub offsets: [i16; 64],
    /// Added to the DC coefficient, whose held-back bits round down and not towards zero.
    pub dc_offset: i16,
    pub has_offsets: bool,
}

impl Quantiser {
    /// Bits in `held` are restored to near the middle of their interval.
    pub fn new(steps: &[u16; 64], held: Option<&[Option<u8>; 64]>) -> Self {
        let mut offsets = [0; 64];
        for k in 0..held.map_or(0, |_| 64) {
            let bits = held.and_then(|held| held[k]).unwrap_or(0);
            // Small magnitudes are likelier, so an AC coefficient's mean is below the middle.
            let eighths = if k == 0 { 4 } else { 3 };
            offsets[k] = ((((1u32 << bits) - 1) * u32::from(steps[k]) * eighths + 4) / 8) as i16;
        }
        let has_offsets = offsets != [0; 64];
        let dc_offset = std::mem::take(&mut offsets[0]);
        Self { steps: steps.map(|step| step as i16), offsets, dc_offset, has_offsets }
    }

    #[inline(always)]
    pub(super) fn restore(&self, value: i16, k: usize) -> i16 {
        let offset =
            if k == 0 { self.dc_offset } else { value.signum().wrapping_mul(self.offsets[k]) };
        value.wrapping_mul(self.steps[k]).wrapping_add(offset)
    }
}

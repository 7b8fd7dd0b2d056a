//! What contrast, autocontrast and equalisation need to know of an image.

use pcr_simd::{Kernel, MAX_BYTES, Simd};

use crate::pixels::colour::Luma;

/// Counting does not vectorise. Several sets of counters keep a run of equal values from waiting
/// on one of them.
pub(crate) fn histogram(plane: &[u8]) -> [u32; 256] {
    // The extra counters keep the sets from being a multiple of 4 KiB apart.
    let mut counts = [[0u32; 256 + 8]; 8];
    let (chunks, rest) = plane.as_chunks::<8>();
    for chunk in chunks {
        for i in 0..8 {
            counts[i][usize::from(chunk[i])] += 1;
        }
    }
    for &value in rest {
        counts[0][usize::from(value)] += 1;
    }
    std::array::from_fn(|value| counts.iter().map(|counts| counts[value]).sum())
}

/// The lowest and highest value.
#[inline(always)]
pub(crate) fn extrema(plane: &[u8]) -> (u8, u8) {
    let (mut low, mut high) = (u8::MAX, 0);
    for &value in plane {
        (low, high) = (low.min(value), high.max(value));
    }
    (low, high)
}

/// Adds up every pixel's luma.
pub(crate) struct LumaSum<'a> {
    pub luma: Luma,
    pub rgb: [&'a [u8]; 3],
}

impl Kernel for LumaSum<'_> {
    type Output = u64;

    #[inline(always)]
    fn plain(self) -> u64 {
        let ([red, green, blue], mut sum) = (self.rgb, 0);
        for ((&red, &green), &blue) in red.iter().zip(green).zip(blue) {
            sum += u64::from(self.luma.of([red, green, blue]));
        }
        sum
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) -> u64 {
        /// Few enough pixels that no lane's sum overflows.
        const BLOCK: usize = 1 << 20;
        let [red, green, blue] = self.rgb;
        let (whole, mut sum) = (red.len() / S::BYTES * S::BYTES, 0);
        for start in (0..whole).step_by(BLOCK) {
            let mut sums = s.splat32(0);
            for at in (start..whole.min(start + BLOCK)).step_by(S::BYTES) {
                let rgb = [s.load(&red[at..]), s.load(&green[at..]), s.load(&blue[at..])];
                for quarter in self.luma.of_vector(s, rgb) {
                    sums = s.add32(sums, quarter);
                }
            }
            let mut lanes = [0u32; MAX_BYTES / 4];
            s.store(&mut lanes, sums);
            sum += lanes.into_iter().map(u64::from).sum::<u64>();
        }
        sum + LumaSum { rgb: [&red[whole..], &green[whole..], &blue[whole..]], ..self }.plain()
    }
}

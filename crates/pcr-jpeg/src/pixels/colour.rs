//! Colour conversion of planes, with libjpeg's rounding.

use pcr_simd::{Kernel, Simd, widen8};

/// For red, green and blue: the factors of Cb and Cr, each as a whole part and 65536ths.
const FACTORS: [[(i16, i16); 2]; 3] =
    [[(0, 0), (1, 26345)], [(0, -22554), (-1, 18734)], [(2, -14942), (0, 0)]];

#[inline(always)]
fn unclipped([luma, cb, cr]: [u8; 3]) -> [i16; 3] {
    let (cb, cr) = (i16::from(cb) - 128, i16::from(cr) - 128);
    let mut rgb = [i16::from(luma); 3];
    for (value, [blue, red]) in rgb.iter_mut().zip(FACTORS) {
        let fraction = i32::from(cb) * i32::from(blue.1) + i32::from(cr) * i32::from(red.1);
        *value += cb * blue.0 + cr * red.0 + ((fraction + (1 << 15)) >> 16) as i16;
    }
    rgb
}

/// How much conversion clips off a YCbCr pixel, over its three channels.
#[inline(always)]
pub(super) fn gamut_excess(pixel: [u8; 3]) -> u32 {
    unclipped(pixel).iter().map(|&value| u32::from(value.abs_diff(value.clamp(0, 255)))).sum()
}

/// ITU-R 601 luma, with Pillow's rounding.
#[inline(always)]
pub(super) fn luma(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((19595 * red + 38470 * green + 7471 * blue + (1 << 15)) >> 16) as u8
}

/// Converts rows of YCbCr in place.
#[inline(always)]
pub(super) fn to_rgb([first, second, third]: [&mut [u8]; 3]) {
    for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
        let [red, green, blue] = unclipped([*first, *second, *third]);
        let clip = |value: i16| value.clamp(0, 255) as u8;
        (*first, *second, *third) = (clip(red), clip(green), clip(blue));
    }
}

/// The planes have the same length, a multiple of 64.
pub(super) struct YCbCrToRgb<'a>(pub [&'a mut [u8]; 3]);

impl Kernel for YCbCrToRgb<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        to_rgb(self.0);
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let [first, second, third] = self.0;
        let rest = second.chunks_exact_mut(S::BYTES).zip(third.chunks_exact_mut(S::BYTES));
        for (first, (second, third)) in first.chunks_exact_mut(S::BYTES).zip(rest) {
            let [red, green, blue] =
                vectors_to_rgb(s, [s.load(first), s.load(second), s.load(third)]);
            s.store(first, red);
            s.store(second, green);
            s.store(third, blue);
        }
    }
}

#[inline(always)]
pub(super) fn vectors_to_rgb<S: Simd>(s: S, [luma, cb, cr]: [S::V; 3]) -> [S::V; 3] {
    let (luma, pairs) = (widen8(s, luma), [s.zip_low8(cb, cr), s.zip_high8(cb, cr)]);
    let (low, high) = (convert(s, luma[0], pairs[0]), convert(s, luma[1], pairs[1]));
    [s.pack_u8(low[0], high[0]), s.pack_u8(low[1], high[1]), s.pack_u8(low[2], high[2])]
}

/// Gives what [`unclipped`] does, for every input, without leaving 16 bits. Each element of
/// `pairs` holds a pixel's Cb and Cr.
#[inline(always)]
fn convert<S: Simd>(s: S, luma: S::V, pairs: S::V) -> [S::V; 3] {
    // Halves of the fractions. Red's is not whole, but rounds the same for all 256 values.
    const RED: i16 = FACTORS[0][1].1 / 2;
    const BLUE: i16 = FACTORS[2][0].1 / 2;
    const GREEN: [i16; 2] = [FACTORS[1][0].1 / 2, FACTORS[1][1].1 / 2];
    // Green's are split as `128 * coarse + fine`.
    const COARSE: [i16; 2] = [(GREEN[0] + 64) >> 7, (GREEN[1] + 64) >> 7];
    const FINE: [i16; 2] = [GREEN[0] - 128 * COARSE[0], GREEN[1] - 128 * COARSE[1]];

    let cb = s.sub16(s.and(pairs, s.splat16(0xFF)), s.splat16(128));
    let cr = s.sub16(s.shr16(pairs, 8), s.splat16(128));
    let red = s.add16(s.add16(luma, cr), s.mul_round16(cr, s.splat16(RED)));
    let blue = s.add16(s.add16(luma, s.add16(cb, cb)), s.mul_round16(cb, s.splat16(BLUE)));

    let coarse = s.dot8(pairs, s.splat16(COARSE[0] & 0xFF | COARSE[1] << 8));
    let fine = s.dot8(pairs, s.splat16(FINE[0] & 0xFF | FINE[1] << 8));
    // This rounds, and makes up for the 128 that `pairs` still has in each byte.
    let coarse = s.add16(coarse, s.splat16(128 - GREEN[0] - GREEN[1]));
    let green = s.add16(s.sub16(luma, cr), s.sar16(s.add16(coarse, s.sar16(fine, 7)), 8));
    [red, green, blue]
}

/// Darkens one channel by the black plane. Inks are stored inverted, as Adobe's programs write
/// them; converting from YCCK undoes that, which `inverted` says.
#[inline(always)]
pub(super) fn apply_black(channel: &mut [u8], black: &[u8], inverted: bool) {
    let invert = if inverted { 0 } else { 255 };
    for (sample, &black) in channel.iter_mut().zip(black) {
        let product = u16::from(*sample ^ invert) * u16::from(black) + 128;
        *sample = ((product + (product >> 8)) >> 8) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    #[test]
    fn every_chroma_converts_alike_with_every_instruction_set() {
        for luma in [0, 128, 255] {
            let converted = |isa: Isa| {
                let (mut cb, mut cr): (Vec<u8>, Vec<u8>) =
                    (0..=u16::MAX).map(|pair| (pair as u8, (pair >> 8) as u8)).unzip();
                let mut luma = vec![luma; cb.len()];
                isa.run(YCbCrToRgb([&mut luma, &mut cb, &mut cr]));
                [luma, cb, cr]
            };
            for isa in Isa::available() {
                assert!(converted(isa) == converted(Isa::Portable), "{isa}");
            }
        }
    }
}

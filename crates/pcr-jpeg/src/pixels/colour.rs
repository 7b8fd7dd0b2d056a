//! Colour conversion of planes in place, with libjpeg's rounding.

use pcr_simd::{Kernel, Simd};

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

/// The planes have the same length, a multiple of 64.
pub(super) struct YCbCrToRgb<'a>(pub [&'a mut [u8]; 3]);

impl Kernel for YCbCrToRgb<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let [first, second, third] = self.0;
        for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
            [*first, *second, *third] =
                unclipped([*first, *second, *third]).map(|value| value.clamp(0, 255) as u8);
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let [first, second, third] = self.0;
        let rest = second.chunks_exact_mut(S::BYTES).zip(third.chunks_exact_mut(S::BYTES));
        for (first, (second, third)) in first.chunks_exact_mut(S::BYTES).zip(rest) {
            let (y, cb, cr, zero) = (s.load(first), s.load(second), s.load(third), s.splat32(0));
            let low = convert(s, s.zip_low8(y, zero), s.zip_low8(cb, zero), s.zip_low8(cr, zero));
            let high =
                convert(s, s.zip_high8(y, zero), s.zip_high8(cb, zero), s.zip_high8(cr, zero));
            s.store(first, s.pack_u8(low[0], high[0]));
            s.store(second, s.pack_u8(low[1], high[1]));
            s.store(third, s.pack_u8(low[2], high[2]));
        }
    }
}

#[inline(always)]
fn convert<S: Simd>(s: S, luma: S::V, cb: S::V, cr: S::V) -> [S::V; 3] {
    let (cb, cr) = (s.sub16(cb, s.splat16(128)), s.sub16(cr, s.splat16(128)));
    let mut rgb = [luma; 3];
    for channel in 0..3 {
        let [blue, red] = FACTORS[channel];
        let mut halves = [s.zip_low16(cb, cr), s.zip_high16(cb, cr)];
        for half in &mut halves {
            let fraction = s.dot16(*half, s.splat_pair(blue.1, red.1));
            *half = s.sar32(s.add32(fraction, s.splat32(1 << 15)), 16);
        }
        let whole = s.add16(s.mul16(cb, s.splat16(blue.0)), s.mul16(cr, s.splat16(red.0)));
        rgb[channel] = s.add16(s.add16(luma, whole), s.pack_i16(halves[0], halves[1]));
    }
    rgb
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

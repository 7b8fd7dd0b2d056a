//! Turning the hue, by way of hue, saturation and value.
//!
//! Hue is measured in sixths of a circle from red. The chroma is the highest channel less the
//! lowest. On the way back, each channel is the value less a share of the chroma. That share is a
//! trapezoid over the hue, with one offset for each channel.

use pcr_simd::{Simd, widen8, widen16};

use crate::pixels::colour::PixelMap;

/// The hue, in sixths, to add for the trapezoid of red, green and blue.
const OFFSETS: [i16; 3] = [5, 3, 1];

/// A colour whose hue is `sixth + difference / chroma`, in 16-bit elements.
struct Hexagon<T> {
    value: T,
    chroma: T,
    sixth: T,
    difference: T,
}

#[inline(always)]
fn hexagon(rgb: [u8; 3]) -> Hexagon<i16> {
    let [red, green, blue] = rgb.map(i16::from);
    let value = red.max(green).max(blue);
    let (sixth, difference) = if red == value {
        (0, green - blue)
    } else if green == value {
        (2, blue - red)
    } else {
        (4, red - green)
    };
    Hexagon { value, chroma: value - red.min(green).min(blue), sixth, difference }
}

#[inline(always)]
fn hexagons<S: Simd>(s: S, [red, green, blue]: [S::V; 3]) -> Hexagon<S::V> {
    let value = s.max16(s.max16(red, green), blue);
    let not_red = s.sar16(s.sub16(red, value), 15);
    let only_blue = s.and(not_red, s.sar16(s.sub16(green, value), 15));
    let unless_blue = s.select8(not_red, s.sub16(blue, red), s.sub16(green, blue));
    Hexagon {
        value,
        chroma: s.sub16(value, s.min16(s.min16(red, green), blue)),
        sixth: s.add16(s.and(not_red, s.splat16(2)), s.and(only_blue, s.splat16(2))),
        difference: s.select8(only_blue, s.sub16(red, green), unless_blue),
    }
}

/// Signed 16-bit elements as floats, in the order of `widen16`.
#[inline(always)]
fn floats<S: Simd>(s: S, words: S::V) -> [S::V; 2] {
    let signs = s.sar16(words, 15);
    [s.to_f32(s.zip_low16(words, signs)), s.to_f32(s.zip_high16(words, signs))]
}

/// A [`PixelMap`] whose vector form works on 16-bit elements.
trait WordMap: Copy {
    fn plain(self, pixel: [u8; 3]) -> [u8; 3];
    fn vector<S: Simd>(self, s: S, pixels: [S::V; 3]) -> [S::V; 3];
}

impl<T: WordMap> PixelMap for T {
    #[inline(always)]
    fn plain(self, pixel: [u8; 3]) -> [u8; 3] {
        WordMap::plain(self, pixel)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, rgb: [S::V; 3]) -> [S::V; 3] {
        let [red, green, blue] = [widen8(s, rgb[0]), widen8(s, rgb[1]), widen8(s, rgb[2])];
        let low = WordMap::vector(self, s, [red[0], green[0], blue[0]]);
        let high = WordMap::vector(self, s, [red[1], green[1], blue[1]]);
        [s.pack_u8(low[0], high[0]), s.pack_u8(low[1], high[1]), s.pack_u8(low[2], high[2])]
    }
}

/// Pillow's hue, saturation and value, each rounded down to a byte.
///
/// The floats round where Pillow's do. In vivid colours the hue often falls exactly on a step,
/// and one step moves a channel by up to six.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ToHsv;

/// Adds this to the hue that [`ToHsv`] gave, and converts back. Two short loops are faster than
/// one long one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FromHsv(pub u8);

const ONE: f32 = (1 << 30) as f32;

/// 255 times a fraction, rounded down with no rounding before that.
#[inline(always)]
fn to_byte(fraction: f32) -> i32 {
    let fixed = (fraction * ONE) as i32;
    (fixed - ((fixed + 255) >> 8)) >> 22
}

#[inline(always)]
fn to_bytes<S: Simd>(s: S, mut fractions: [S::V; 2]) -> S::V {
    for fraction in &mut fractions {
        let fixed = s.truncate(s.mul_f32(*fraction, s.splat_f32(ONE)));
        let part = s.shr32(s.add32(fixed, s.splat32(255)), 8);
        *fraction = s.shr32(s.sub32(fixed, part), 22);
    }
    s.pack_i16(fractions[0], fractions[1])
}

impl WordMap for ToHsv {
    #[inline(always)]
    fn plain(self, rgb: [u8; 3]) -> [u8; 3] {
        let Hexagon { value, chroma, sixth, difference } = hexagon(rgb);
        let (side, divisor) = (if difference < 0 { -1 } else { 1 }, chroma.max(1));
        let back = f32::from(difference - side * divisor) / f32::from(divisor);
        let turn = (f32::from(sixth + side) + back) / 6.0;
        let hue = to_byte(if turn < 0.0 { turn + 1.0 } else { turn });
        [hue as u8, to_byte(f32::from(chroma) / f32::from(value.max(1))) as u8, value as u8]
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, rgb: [S::V; 3]) -> [S::V; 3] {
        let Hexagon { value, chroma, sixth, difference } = hexagons(s, rgb);
        let one = s.splat16(1);
        let (side, divisor) = (s.or(s.sar16(difference, 15), one), s.max16(chroma, one));
        let backs = floats(s, s.sub16(difference, s.mul16(side, divisor)));
        let mut turns = floats(s, s.add16(sixth, side));
        let (divisors, values) = (widen16(s, divisor), widen16(s, s.max16(value, one)));
        let mut saturations = widen16(s, chroma);
        for i in 0..2 {
            let back = s.div_f32(backs[i], s.to_f32(divisors[i]));
            let turn = s.div_f32(s.add_f32(turns[i], back), s.splat_f32(6.0));
            turns[i] = s.add_f32(turn, s.and(s.sar32(turn, 31), s.splat_f32(1.0)));
            saturations[i] = s.div_f32(s.to_f32(saturations[i]), s.to_f32(values[i]));
        }
        [to_bytes(s, turns), to_bytes(s, saturations), value]
    }
}

impl WordMap for FromHsv {
    #[inline(always)]
    fn plain(self, [hue, saturation, value]: [u8; 3]) -> [u8; 3] {
        let hue = i32::from(hue.wrapping_add(self.0));
        let product = i32::from(value) * i32::from(saturation);
        let chroma = (product + (product >> 8)) as u32;
        OFFSETS.map(|offset| {
            let angle = (6 * hue + 255 * i32::from(offset)) % (6 * 255);
            let share = angle.min(4 * 255 - angle).clamp(0, 255) as u32;
            (u32::from(value) - ((((chroma * share * 257) >> 16) + 129) >> 8)) as u8
        })
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, [hue, saturation, value]: [S::V; 3]) -> [S::V; 3] {
        let top = s.splat16(255);
        let hue = s.and(s.add16(hue, s.splat16(self.0.into())), top);
        let product = s.mul16(value, saturation);
        let (chroma, hue) = (s.add16(product, s.shr16(product, 8)), s.mul16(hue, s.splat16(6)));
        let mut rgb = [value; 3];
        for channel in 0..3 {
            // One of these two is the angle within the circle, and the other gives no share.
            let past = s.add16(hue, s.splat16(255 * (OFFSETS[channel] - 6)));
            let before = s.sub16(s.splat16(-2 * 255), past);
            let rising = s.min16(s.add16(past, s.splat16(6 * 255)), before);
            let falling = s.min16(past, s.sub16(s.splat16(4 * 255), past));
            let share = s.min16(s.max16(s.max16(rising, falling), s.splat16(0)), top);
            let drop = s.mul_high16(chroma, s.mul16(share, s.splat16(257)));
            rgb[channel] = s.sub16(value, s.shr16(s.add16(drop, s.splat16(129)), 8));
        }
        rgb
    }
}

/// torchvision's way on tensors: all in floats, with this many sixths added, from 0 to 6.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FloatHue(pub f32);

/// What torchvision's conversions to floats and back multiply a byte by, before rounding down.
const ROUND_TRIP: f32 = 255.999 / 255.0;

impl WordMap for FloatHue {
    #[inline(always)]
    fn plain(self, rgb: [u8; 3]) -> [u8; 3] {
        let Hexagon { value, chroma, sixth, difference } = hexagon(rgb);
        let hue = f32::from(sixth) + f32::from(difference) / f32::from(chroma.max(1));
        OFFSETS.map(|offset| {
            let angle = hue + (self.0 + f32::from(offset));
            let angle = angle - 6.0 * ((angle * (1.0 / 6.0)) as i32) as f32;
            let share = angle.min(4.0 - angle).clamp(0.0, 1.0);
            ((f32::from(value) - f32::from(chroma) * share) * ROUND_TRIP) as u8
        })
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, rgb: [S::V; 3]) -> [S::V; 3] {
        let colours = hexagons(s, rgb);
        let (values, chromas) = (floats(s, colours.value), floats(s, colours.chroma));
        let (sixths, differences) = (floats(s, colours.sixth), floats(s, colours.difference));
        let (mut rgb, one) = ([values; 3], s.splat_f32(1.0));
        for i in 0..2 {
            let hue = s.add_f32(sixths[i], s.div_f32(differences[i], s.max_f32(chromas[i], one)));
            for channel in 0..3 {
                let angle = s.add_f32(hue, s.splat_f32(self.0 + f32::from(OFFSETS[channel])));
                let circles = s.to_f32(s.truncate(s.mul_f32(angle, s.splat_f32(1.0 / 6.0))));
                let angle = s.sub_f32(angle, s.mul_f32(s.splat_f32(6.0), circles));
                let share = s.min_f32(angle, s.sub_f32(s.splat_f32(4.0), angle));
                let share = s.min_f32(s.max_f32(share, s.splat32(0)), one);
                let level = s.sub_f32(values[i], s.mul_f32(chromas[i], share));
                rgb[channel][i] = s.truncate(s.mul_f32(level, s.splat_f32(ROUND_TRIP)));
            }
        }
        let [red, green, blue] = rgb;
        [s.pack_i16(red[0], red[1]), s.pack_i16(green[0], green[1]), s.pack_i16(blue[0], blue[1])]
    }
}

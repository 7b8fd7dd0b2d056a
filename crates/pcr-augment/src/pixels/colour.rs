//! Operations that mix a pixel's channels: grayscale and saturation.

use pcr_simd::{Kernel, Simd, widen8, widen16};

use crate::op::Convention;

/// A function of one pixel, with its twin for a vector of each channel.
pub(crate) trait PixelMap: Copy {
    fn plain(self, rgb: [u8; 3]) -> [u8; 3];
    fn vector<S: Simd>(self, s: S, rgb: [S::V; 3]) -> [S::V; 3];
}

/// Maps every pixel of three planes in place.
pub(crate) struct MapPixels<'a, M>(pub M, pub [&'a mut [u8]; 3]);

impl<M: PixelMap> Kernel for MapPixels<'_, M> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let Self(map, [red, green, blue]) = self;
        for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
            [*red, *green, *blue] = map.plain([*red, *green, *blue]);
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let Self(map, [red, green, blue]) = self;
        let whole = red.len() / S::BYTES * S::BYTES;
        let others = green.chunks_exact_mut(S::BYTES).zip(blue.chunks_exact_mut(S::BYTES));
        for (red, (green, blue)) in red.chunks_exact_mut(S::BYTES).zip(others) {
            let rgb = map.vector(s, [s.load(red), s.load(green), s.load(blue)]);
            s.store(red, rgb[0]);
            s.store(green, rgb[1]);
            s.store(blue, rgb[2]);
        }
        MapPixels(map, [&mut red[whole..], &mut green[whole..], &mut blue[whole..]]).plain();
    }
}

/// ITU-R 601 luma, in 65536ths. As a [`PixelMap`] it goes to the first plane only.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Luma {
    red: i16,
    rounding: i32,
}

impl Luma {
    /// Green's whole weight does not fit a signed 16-bit factor.
    const HALF_GREEN: i16 = 19235;
    const BLUE: i16 = 7471;

    /// On tensors red weighs 0.2989 in place of 0.299, and the sum rounds down.
    pub fn new(convention: Convention) -> Self {
        match convention {
            Convention::Pillow => Self { red: 19595, rounding: 1 << 15 },
            _ => Self { red: 19589, rounding: 0 },
        }
    }

    #[inline(always)]
    pub fn of(self, [red, green, blue]: [u8; 3]) -> u8 {
        let sum = i32::from(red) * i32::from(self.red)
            + i32::from(green) * 2 * i32::from(Self::HALF_GREEN)
            + i32::from(blue) * i32::from(Self::BLUE);
        ((sum + self.rounding) >> 16) as u8
    }

    /// In the order of [`quarters`].
    #[inline(always)]
    pub fn of_vector<S: Simd>(self, s: S, [red, green, blue]: [S::V; 3]) -> [S::V; 4] {
        let (with_red, with_blue) = (zip_words(s, red, green), zip_words(s, blue, green));
        let mut lumas = with_red;
        for i in 0..4 {
            let sum = s.add32(
                s.dot16(with_red[i], s.splat_pair(self.red, Self::HALF_GREEN)),
                s.dot16(with_blue[i], s.splat_pair(Self::BLUE, Self::HALF_GREEN)),
            );
            lumas[i] = s.shr32(s.add32(sum, s.splat32(self.rounding)), 16);
        }
        lumas
    }
}

impl PixelMap for Luma {
    #[inline(always)]
    fn plain(self, rgb: [u8; 3]) -> [u8; 3] {
        [self.of(rgb), rgb[1], rgb[2]]
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, rgb: [S::V; 3]) -> [S::V; 3] {
        [from_quarters(s, self.of_vector(s, rgb)), rgb[1], rgb[2]]
    }
}

/// Moves a value away from a base by a factor, then clips and rounds down.
///
/// The three forms are equal but for rounding, which matters: a result that should be a whole
/// number comes out one lower if it falls short by any amount.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Blend {
    /// `base + factor * (value - base)`.
    FromBase(f32),
    /// `value + (1 - factor) * (base - value)`.
    FromValue(f32),
    /// `factor * value + (1 - factor) * base`.
    Weighted(f32, f32),
}

impl Blend {
    pub fn new(factor: f64, convention: Convention) -> Self {
        match convention {
            Convention::Pillow => Self::FromBase(factor as f32),
            _ => Self::Weighted(factor as f32, (1.0 - factor) as f32),
        }
    }

    #[inline(always)]
    pub fn mix(self, value: f32, base: f32) -> u8 {
        (match self {
            Self::FromBase(factor) => base + factor * (value - base),
            Self::FromValue(rest) => value + rest * (base - value),
            Self::Weighted(factor, rest) => factor * value + rest * base,
        }) as u8
    }

    /// Blends a vector of bytes with bases that are 32-bit integers, in the order of [`quarters`].
    #[inline(always)]
    pub fn mix_vector<S: Simd>(self, s: S, values: S::V, bases: [S::V; 4]) -> S::V {
        let mut mixed = quarters(s, values);
        for i in 0..4 {
            let (value, base) = (s.to_f32(mixed[i]), s.to_f32(bases[i]));
            mixed[i] = s.truncate(match self {
                Self::FromBase(factor) => {
                    s.add_f32(base, s.mul_f32(s.splat_f32(factor), s.sub_f32(value, base)))
                }
                Self::FromValue(rest) => {
                    s.add_f32(value, s.mul_f32(s.splat_f32(rest), s.sub_f32(base, value)))
                }
                Self::Weighted(factor, rest) => s.add_f32(
                    s.mul_f32(s.splat_f32(factor), value),
                    s.mul_f32(s.splat_f32(rest), base),
                ),
            });
        }
        from_quarters(s, mixed)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Saturation(pub Luma, pub Blend);

impl PixelMap for Saturation {
    #[inline(always)]
    fn plain(self, rgb: [u8; 3]) -> [u8; 3] {
        let luma = f32::from(self.0.of(rgb));
        rgb.map(|value| self.1.mix(f32::from(value), luma))
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S, mut rgb: [S::V; 3]) -> [S::V; 3] {
        let lumas = self.0.of_vector(s, rgb);
        for channel in 0..3 {
            rgb[channel] = self.1.mix_vector(s, rgb[channel], lumas);
        }
        rgb
    }
}

/// A vector of bytes as four of 32-bit integers.
#[inline(always)]
pub(crate) fn quarters<S: Simd>(s: S, bytes: S::V) -> [S::V; 4] {
    let [low, high] = widen8(s, bytes);
    let ([a, b], [c, d]) = (widen16(s, low), widen16(s, high));
    [a, b, c, d]
}

/// The inverse of [`quarters`], which clips to bytes.
#[inline(always)]
pub(crate) fn from_quarters<S: Simd>(s: S, [a, b, c, d]: [S::V; 4]) -> S::V {
    s.pack_u8(s.pack_i16(a, b), s.pack_i16(c, d))
}

/// Pairs of a byte from each vector, widened for `dot16`, in the order of [`quarters`].
#[inline(always)]
pub(crate) fn zip_words<S: Simd>(s: S, first: S::V, second: S::V) -> [S::V; 4] {
    let [a, b] = widen8(s, s.zip_low8(first, second));
    let [c, d] = widen8(s, s.zip_high8(first, second));
    [a, b, c, d]
}

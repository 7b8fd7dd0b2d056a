//! The operations that map each value by itself, as tables.

use crate::op::Convention;
use crate::pixels::colour::Blend;

/// What each of the 256 values becomes.
pub(crate) type Table = [u8; 256];

pub(crate) const IDENTITY: Table = {
    let mut table = [0; 256];
    let mut value = 0;
    while value < 256 {
        table[value] = value as u8;
        value += 1;
    }
    table
};

/// Blends with one gray, which is 0 for brightness and the mean for contrast.
pub(crate) fn blend(factor: f64, gray: f32, convention: Convention) -> Table {
    let (own, other) = (factor as f32, (1.0 - factor) as f32);
    if convention == Convention::TensorV2 {
        // torch fuses this product and sum. In double precision the product is exact too.
        let gray = f64::from(other) * f64::from(gray);
        return IDENTITY.map(|value| (f64::from(own * f32::from(value)) + gray) as f32 as u8);
    }
    let blend = Blend::new(factor, convention);
    IDENTITY.map(|value| blend.mix(f32::from(value), gray))
}

pub(crate) fn solarize(threshold: f64) -> Table {
    IDENTITY.map(|value| if f64::from(value) < threshold { value } else { !value })
}

pub(crate) fn solarize_add(add: u8, threshold: u8) -> Table {
    IDENTITY.map(|value| if value < threshold { value.saturating_add(add) } else { value })
}

pub(crate) fn posterize(bits: u8) -> Table {
    let dropped = 0xFFu8.checked_shr(bits.into()).unwrap_or(0);
    IDENTITY.map(|value| value & !dropped)
}

/// Each library's order of operations is kept, since it decides which values round down.
pub(crate) fn stretch((low, high): (u8, u8), convention: Convention) -> Table {
    if high <= low {
        return IDENTITY;
    }
    let (range, above) = (high - low, |value: u8| f32::from(value) - f32::from(low));
    match convention {
        Convention::Pillow => {
            let scale = 255.0 / f64::from(range);
            IDENTITY.map(|value| (f64::from(value) * scale - f64::from(low) * scale) as u8)
        }
        Convention::TensorV1 => {
            let scale = f32::from(range).recip() * 255.0;
            IDENTITY.map(|value| (above(value) * scale) as u8)
        }
        Convention::TensorV2 => {
            let step = f32::from(range) * (1.0 / 255.0);
            IDENTITY.map(|value| (above(value) / step) as u8)
        }
    }
}

/// Maps each value to the share of pixels below it, leaving the brightest value out of the count.
pub(crate) fn equalize(histogram: &[u32; 256]) -> Table {
    let brightest = histogram.iter().rfind(|&&count| count > 0).unwrap_or(&0);
    let step = (histogram.iter().sum::<u32>() - brightest) / 255;
    if step == 0 {
        return IDENTITY;
    }
    let mut below = step / 2;
    histogram.map(|count| {
        let value = (below / step).min(255) as u8;
        below += count;
        value
    })
}

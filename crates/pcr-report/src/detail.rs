//! How much fine detail a picture has lost, and how much loss a model tolerates.
//!
//! MS-SSIM gives the finest scale a twentieth of its weight, and PSNR hardly counts faint texture.
//! Models use both. So this compares the steps between neighbouring pixels, tile by tile, and each
//! tile's error counts against that tile's own contrast.

use std::ops::Range;

/// The most that the recommended level may lose on average. `benches/recommendation.py` checks it
/// with models.
pub const MAX_DETAIL_LOSS: f64 = 0.17;
/// The same for the 95th percentile. Small images are whole at any level, and in the mean they
/// would hide large ones that are still thumbnails.
pub const MAX_DETAIL_LOSS_P95: f64 = 0.5;

const TILE: usize = 8;
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
/// Added to each pixel's squared steps, so that rounding in a flat tile is no great loss.
const CONTRAST_FLOOR: f64 = 10.0;
/// What a squared error in a tile's mean colour counts for, beside one in a step.
const COLOUR_WEIGHT: f64 = 0.25;

/// The mean over tiles of the share of detail that differs between two square RGB pictures, stored
/// channel by channel. It is 0 for the same pixels, and near 1 if one has lost all its texture.
pub fn detail_loss(a: &[u8], b: &[u8], side: usize) -> f64 {
    let lumas = [a, b].map(|pixels| luma(pixels, side));
    let spans = || (0..side).step_by(TILE).map(|start| start..(start + TILE).min(side));
    let loss = |(rows, columns): (Range<usize>, Range<usize>)| {
        let (mut error, mut contrast, mut shifts) = (0.0, 0.0, [0; 3]);
        for y in rows.clone() {
            for x in columns.clone() {
                let at = y * side + x;
                // At the picture's edge a pixel is its own neighbour.
                for before in [at - x.min(1), at - y.min(1) * side] {
                    let [a, b] = lumas.each_ref().map(|luma| f64::from(luma[at] - luma[before]));
                    error += (a - b) * (a - b);
                    contrast += a * a + b * b;
                }
                for (shift, at) in shifts.iter_mut().zip((at..).step_by(side * side)) {
                    *shift += i32::from(a[at]) - i32::from(b[at]);
                }
            }
        }
        // Steps of luma alone would pass a level that has no colour.
        let area = (rows.len() * columns.len()) as f64;
        let squares: f64 = shifts.iter().map(|&shift| f64::from(shift).powi(2)).sum();
        let colour = COLOUR_WEIGHT * squares / (3.0 * area);
        ((error + colour) / (contrast + colour + CONTRAST_FLOOR * area)).min(1.0)
    };
    let tiles = spans().flat_map(|rows| spans().map(move |columns| (rows.clone(), columns)));
    tiles.map(loss).sum::<f64>() / spans().count().pow(2) as f64
}

fn luma(pixels: &[u8], side: usize) -> Vec<f32> {
    let mut luma = vec![0.0; side * side];
    for (channel, weight) in pixels.chunks(side * side).zip(LUMA) {
        luma.iter_mut().zip(channel).for_each(|(luma, &value)| *luma += weight * f32::from(value));
    }
    luma
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(side: usize, value: impl Fn(usize, usize, usize) -> usize) -> Vec<u8> {
        let at = |at: usize| value(at / side / side, at / side % side, at % side) as u8;
        (0..3 * side * side).map(at).collect()
    }

    #[test]
    fn stripes_give_the_value_of_the_formula() {
        // Each row has seven steps of 20 in one picture, and of 10 in the other.
        let (strong, weak) = (|_, _, x| 90 + x % 2 * 20, |_, _, x| 95 + x % 2 * 10);
        let expected = 7.0 * 100.0 / (7.0 * (400.0 + 100.0) + 8.0 * 10.0);
        let across = detail_loss(&picture(8, strong), &picture(8, weak), 8);
        let turned = [strong as fn(_, _, _) -> _, weak].map(|f| picture(8, |c, y, x| f(c, x, y)));
        for found in [across, detail_loss(&turned[0], &turned[1], 8)] {
            assert!((found - expected).abs() < 1e-5, "{found}");
        }
    }

    #[test]
    fn lost_texture_and_lost_colour_count_and_rounding_does_not() {
        for side in [7, 8, 21, 64] {
            let texture = |y: usize, x: usize| (x * x + 7 * x * y + y) % 23;
            let whole = picture(side, |c, y, x| 60 + 40 * c + texture(y, x));
            let loss = |other: Vec<u8>| detail_loss(&whole, &other, side);
            assert_eq!(loss(whole.clone()), 0.0);
            assert!(loss(whole.iter().map(|value| value | 1).collect()) < MAX_DETAIL_LOSS);
            assert!(loss(picture(side, |c, _, _| 71 + 40 * c)) > 0.8, "{side}");
            assert!(
                loss(picture(side, |_, y, x| 100 + texture(y, x))) > 2.0 * MAX_DETAIL_LOSS,
                "{side}"
            );
        }
    }
}

//! PSNR and MS-SSIM between square RGB pictures, stored channel by channel.

/// From Wang, Simoncelli and Bovik (2003), finest scale first.
const SCALE_WEIGHTS: [f64; 5] = [0.0448, 0.2856, 0.3001, 0.2363, 0.1333];
const WINDOW: usize = 11;
const SIGMA: f32 = 1.5;
const LUMINANCE_FLOOR: f32 = (0.01 * 255.0) * (0.01 * 255.0);
const CONTRAST_FLOOR: f32 = (0.03 * 255.0) * (0.03 * 255.0);

pub fn mean_squared_error(a: &[u8], b: &[u8]) -> f64 {
    let sum: u64 = a.iter().zip(b).map(|(&a, &b)| u64::from(a.abs_diff(b)).pow(2)).sum();
    sum as f64 / a.len() as f64
}

/// In decibels. Identical pictures have none.
pub fn psnr(mean_squared_error: f64) -> Option<f64> {
    (mean_squared_error > 0.0).then(|| 10.0 * (255.0 * 255.0 / mean_squared_error).log10())
}

/// How many of the five scales are at least one window wide. There is always the first.
pub fn scales(side: usize) -> usize {
    (1..SCALE_WEIGHTS.len()).take_while(|&scale| side.div_ceil(1 << scale) >= WINDOW).count() + 1
}

/// The mean of the three channels' MS-SSIM.
pub fn ms_ssim(a: &[u8], b: &[u8], side: usize) -> f64 {
    if a == b {
        return 1.0;
    }
    let weights = &SCALE_WEIGHTS[..scales(side)];
    // With fewer scales the weights keep their total, so that thresholds keep their range.
    let stretch = SCALE_WEIGHTS.iter().sum::<f64>() / weights.iter().sum::<f64>();
    let window = gaussian(WINDOW.min(side - 1 + side % 2));
    let channel = |(a, b)| {
        let (mut a, mut b, mut product) = (Plane::new(a, side), Plane::new(b, side), 1.0);
        for (scale, weight) in weights.iter().enumerate() {
            let coarsest = scale + 1 == weights.len();
            product *= similarity(&a, &b, &window, coarsest).max(0.0).powf(weight * stretch);
            (a, b) = (a.halved(), b.halved());
        }
        product
    };
    a.chunks(side * side).zip(b.chunks(side * side)).map(channel).sum::<f64>() / 3.0
}

struct Plane {
    values: Vec<f32>,
    side: usize,
}

impl Plane {
    fn new(bytes: &[u8], side: usize) -> Self {
        Self { values: bytes.iter().map(|&byte| byte.into()).collect(), side }
    }

    /// An odd side gets a leading row and column of zeros, as in `pytorch_msssim`.
    fn halved(&self) -> Self {
        let (side, padding) = (self.side.div_ceil(2), self.side % 2);
        let mut values = vec![0.0; side * side];
        for (y, row) in self.values.chunks(self.side).enumerate() {
            let out = &mut values[(y + padding) / 2 * side..][..side];
            for (x, value) in row.iter().enumerate() {
                out[(x + padding) / 2] += 0.25 * value;
            }
        }
        Self { values, side }
    }
}

fn gaussian(len: usize) -> Vec<f32> {
    let bell = |tap: usize| (-0.5 * ((tap as f32 - (len / 2) as f32) / SIGMA).powi(2)).exp();
    let total: f32 = (0..len).map(bell).sum();
    (0..len).map(|tap| bell(tap) / total).collect()
}

/// The mean over all whole windows of SSIM's contrast and structure terms, and of its luminance
/// term too if asked.
fn similarity(a: &Plane, b: &Plane, window: &[f32], with_luminance: bool) -> f64 {
    let combined = |combine: fn(f32, f32) -> f32| -> Vec<f32> {
        a.values.iter().zip(&b.values).map(|(&a, &b)| combine(a, b)).collect()
    };
    let (squares, products) = (combined(|a, b| a * a + b * b), combined(|a, b| 2.0 * a * b));
    let places = a.side + 1 - window.len();
    let mut column_sums = vec![0.0; a.side];
    let mut means = [(); 4].map(|()| vec![0.0; places]);
    let mut totals = vec![0.0f32; places];
    for y in 0..places {
        for (map, mean) in [&a.values, &b.values, &squares, &products].iter().zip(&mut means) {
            blur(&map[y * a.side..], a.side, window, &mut column_sums);
            blur(&column_sums, 1, window, mean);
        }
        let [a, b, squares, products] = means.each_ref().map(|mean| &mean[..places]);
        for (x, total) in totals[..places].iter_mut().enumerate() {
            let (square, product) = (a[x] * a[x] + b[x] * b[x], 2.0 * a[x] * b[x]);
            let contrast =
                (products[x] - product + CONTRAST_FLOOR) / (squares[x] - square + CONTRAST_FLOOR);
            let luminance = (product + LUMINANCE_FLOOR) / (square + LUMINANCE_FLOOR);
            *total += if with_luminance { contrast * luminance } else { contrast };
        }
    }
    totals.into_iter().map(f64::from).sum::<f64>() / (places * places) as f64
}

/// Applies the window to values that lie `stride` apart.
fn blur(values: &[f32], stride: usize, window: &[f32], out: &mut [f32]) {
    out.fill(0.0);
    for (tap, weight) in window.iter().enumerate() {
        out.iter_mut().zip(&values[tap * stride..]).for_each(|(out, value)| *out += weight * value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same pictures as in `tests/data/known_quality.py`.
    fn pair(side: usize, damage: &str) -> (Vec<u8>, Vec<u8>) {
        let value = |c: usize, y: usize, x: usize| {
            (x * (c + 2) + y * y / 37 + (x / 9 + y / 13) % 2 * 60 + (x * x + 7 * y * x) % 23) % 256
        };
        let damaged = |c, y, x| match damage {
            "coarse" => value(c, y, x) / 32 * 32,
            "blocks" => value(c, y / 4 * 4, x / 4 * 4),
            "dark" => value(c, y, x) / 2,
            _ => 255 - value(c, y, x),
        };
        let places = (0..3 * side * side).map(|at| (at / side / side, at / side % side, at % side));
        places.map(|(c, y, x)| (value(c, y, x) as u8, damaged(c, y, x) as u8)).unzip()
    }

    #[test]
    fn agrees_with_pytorch_msssim() {
        let rows: Vec<_> = include_str!("../tests/data/known_quality.txt").lines().collect();
        assert_eq!(rows.len(), 36);
        for row in rows {
            let fields: Vec<_> = row.split(' ').collect();
            let number = |at: usize| fields[at].parse::<f64>().unwrap();
            let side = number(0) as usize;
            let (a, b) = pair(side, fields[1]);
            assert_eq!(scales(side), number(2) as usize, "{row}");
            let (similarity, ratio) = (ms_ssim(&a, &b, side), psnr(mean_squared_error(&a, &b)));
            assert!((similarity - number(3)).abs() < 2e-5, "{row}: {similarity}");
            assert!((ratio.unwrap() - number(4)).abs() < 1e-5, "{row}: {ratio:?}");
        }
    }

    #[test]
    fn every_small_size_has_a_value() {
        for side in 1..=24 {
            let (a, b) = (vec![200; 3 * side * side], vec![100; 3 * side * side]);
            assert!((0.7..1.0).contains(&ms_ssim(&a, &b, side)), "{side}");
            assert_eq!((ms_ssim(&a, &a, side), psnr(mean_squared_error(&a, &a))), (1.0, None));
        }
    }
}

//! Labelled pictures for the demo: shapes on a ground with detail at every scale, like a photograph.

use std::fs;
use std::path::Path;

use anyhow::Context;
use pcr_jpeg::{PixelFormat, encode_pixels};

const IMAGES_PER_CLASS: u32 = 32;
const WIDTH: u32 = 500;
const HEIGHT: u32 = 375;
const TEXTURE_SIDE: u32 = 512;

/// Whether a point is inside, for a shape that reaches from -1 to 1.
type Shape = fn(f32, f32) -> bool;

const CLASSES: [(&str, Shape); 4] = [
    ("cross", |x, y| x.abs().min(y.abs()) < 0.3 && x.abs().max(y.abs()) < 1.0),
    ("diamond", |x, y| x.abs() + y.abs() < 1.0),
    ("disc", |x, y| x * x + y * y < 1.0),
    ("ring", |x, y| (0.4..1.0).contains(&(x * x + y * y))),
];

pub fn draw_classes(root: &Path) -> anyhow::Result<()> {
    let texture = texture();
    for (class, (name, shape)) in (0..).zip(CLASSES) {
        let folder = root.join(name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        for number in 0..IMAGES_PER_CLASS {
            let pixels = draw(shape, &texture, class * IMAGES_PER_CLASS + number);
            let jpeg = encode_pixels(&pixels, WIDTH, HEIGHT, PixelFormat::Rgb, None, None)?;
            let path = folder.join(format!("{number:02}.jpg"));
            fs::write(&path, jpeg).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(())
}

fn draw(shape: Shape, texture: &[f32], seed: u32) -> Vec<u8> {
    let random = |choice, low: f32, high: f32| low + (high - low) * noise(seed, choice, 0);
    let ground = [1, 2, 3].map(|channel| random(channel, 40.0, 130.0));
    let paint = [4, 5, 6].map(|channel| random(channel, 110.0, 220.0));
    let (center, radius) =
        ((random(7, 150.0, 350.0), random(8, 130.0, 245.0)), random(9, 70.0, 130.0));
    let shift = (random(10, 0.0, 512.0) as u32, random(11, 0.0, 512.0) as u32);
    let mut pixels = Vec::with_capacity((WIDTH * HEIGHT * 3) as usize);
    for y in 0..HEIGHT {
        let row = &texture[((y + shift.1) % TEXTURE_SIDE * TEXTURE_SIDE) as usize..];
        for x in 0..WIDTH {
            let inside = shape((x as f32 - center.0) / radius, (y as f32 - center.1) / radius);
            let [red, green, blue] = if inside { paint } else { ground };
            let light = row[((x + shift.0) % TEXTURE_SIDE) as usize];
            pixels.extend_from_slice(&[
                (red * light) as u8,
                (green * light) as u8,
                (blue * light) as u8,
            ]);
        }
    }
    pixels
}

/// A brightness near 1 for each point of a square that tiles, with fainter detail at finer scales.
fn texture() -> Vec<f32> {
    let at = |x: u32, y: u32| {
        let octave = |octave: u32| {
            let cell = 1 << octave;
            let cells = TEXTURE_SIDE / cell;
            let corner =
                |dx, dy| noise((x / cell + dx) % cells, (y / cell + dy) % cells, octave + 1);
            let blend =
                |a: f32, b: f32, along: u32| a + (b - a) * (along % cell) as f32 / cell as f32;
            let [top, bottom] = [0, 1].map(|dy| blend(corner(0, dy), corner(1, dy), x));
            (blend(top, bottom, y) - 0.5) * 0.1 * (octave + 1) as f32
        };
        1.0 + (0..7).map(octave).sum::<f32>()
    };
    (0..TEXTURE_SIDE * TEXTURE_SIDE).map(|i| at(i % TEXTURE_SIDE, i / TEXTURE_SIDE)).collect()
}

/// A fixed value from 0 to 1 for each point.
fn noise(x: u32, y: u32, z: u32) -> f32 {
    let mut hash = x ^ y << 12 ^ z << 24;
    for _ in 0..3 {
        hash = (hash ^ hash >> 15).wrapping_mul(0x9e37_79b1);
    }
    (hash >> 8) as f32 / (1 << 24) as f32
}

//! Small drawn images.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, RgbImage};

/// Smooth waves, different for each seed.
pub fn picture(seed: u32, side: u32) -> RgbImage {
    RgbImage::from_fn(side, side, |x, y| {
        let phase = (x + seed) as f32 / 5.0 + (y * (seed % 5 + 1)) as f32 / 11.0;
        [0.0, 0.5, 1.0].map(|shift: f32| (128.0 + 90.0 * (phase + shift).sin()) as u8).into()
    })
}

/// A [`picture`] as a JPEG file.
pub fn jpeg(seed: u32, side: u32) -> Vec<u8> {
    let (mut file, pixels) = (Vec::new(), picture(seed, side));
    let encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.encode(&pixels, side as u16, side as u16, jpeg_encoder::ColorType::Rgb).unwrap();
    file
}

/// A [`picture`] under fine noise, as a JPEG file. Like a photograph, it has bits worth holding back.
pub fn grainy_jpeg(seed: u32, side: u32) -> Vec<u8> {
    let (mut file, mut pixels) = (Vec::new(), picture(seed, side));
    let mut noise = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
    let mut grain = vec![0; pixels.len() / 3];
    noise.fill(&mut grain);
    for (pixel, grain) in pixels.pixels_mut().zip(grain) {
        pixel.0 = pixel.0.map(|value| value - 32 + grain / 4);
    }
    let encoder = jpeg_encoder::Encoder::new(&mut file, 95);
    encoder.encode(&pixels, side as u16, side as u16, jpeg_encoder::ColorType::Rgb).unwrap();
    file
}

/// A JPEG with an EXIF segment that holds only this orientation.
pub fn oriented(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let exif = b"\xFF\xE1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
    [&jpeg[..20], exif, &[orientation], &[0; 7], &jpeg[20..]].concat()
}

/// An image as a file of this format.
pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

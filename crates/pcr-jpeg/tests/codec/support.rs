use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use pcr_jpeg::{DecodeOptions, Decoder, Ladder, Layout, Transcoded, Transcoder, View};
use pcr_testkit::has_tool;
use proptest::test_runner::{Config, RngSeed};

pub const SAMPLINGS: [SamplingFactor; 6] = [
    SamplingFactor::F_1_1,
    SamplingFactor::F_2_2,
    SamplingFactor::F_2_1,
    SamplingFactor::F_1_2,
    SamplingFactor::F_4_1,
    SamplingFactor::F_2_4,
];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn ladders() -> [Ladder; 3] {
    [Ladder::adaptive(224), Ladder::spectral(), Ladder::libjpeg()]
}

/// Waves, edges and patches of grain, in colours that stay inside the gamut.
pub fn picture(width: u32, height: u32) -> Vec<u8> {
    let mut noise = width * 31 + height;
    let mut pixels = Vec::new();
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        for channel in 0..3 {
            noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let grain = if (x / 40 + y / 24) % 3 == 0 { 0 } else { noise >> 27 };
            let wave = (x as f32 / (9.0 + 4.0 * channel as f32)).sin() * (y as f32 / 17.0).cos();
            pixels.push(
                (90.0 + 45.0 * wave) as u8 + grain as u8 + 50 * u8::from((x + 2 * y) % 90 < 30),
            );
        }
    }
    pixels
}

pub fn jpeg(width: u32, height: u32, sampling: SamplingFactor, quality: u8) -> Vec<u8> {
    let mut jpeg = Vec::new();
    let mut encoder = Encoder::new(&mut jpeg, quality);
    encoder.set_sampling_factor(sampling);
    encoder.encode(&picture(width, height), width as u16, height as u16, ColorType::Rgb).unwrap();
    jpeg
}

pub fn transcode(jpeg: &[u8], ladder: &Ladder) -> Transcoded {
    Transcoder::default().transcode(jpeg, ladder).unwrap()
}

pub fn prefix(image: &Transcoded, level: usize) -> Vec<&[u8]> {
    image.pieces[..level].iter().map(Vec::as_slice).collect()
}

pub fn file(image: &Transcoded, level: usize) -> Vec<u8> {
    [&image.pieces[..level].concat()[..], &[0xFF, 0xD9]].concat()
}

pub fn render(pieces: &[&[u8]], view: View, options: DecodeOptions) -> Vec<u8> {
    let (width, height) = view.output_size();
    let mut out = vec![0; (3 * width * height) as usize];
    let (mut decoder, views) = (Decoder::new(options), [view]);
    decoder.decode(pieces, &views).unwrap().render(0, Layout::ChannelsLast, &mut out).unwrap();
    out
}

pub fn mean_error(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

/// The output of one of libjpeg-turbo's programs, if it ran without a warning.
pub fn run(program: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().ok()
    })?;
    output.status.success().then_some(output.stdout)
}

pub fn has_libjpeg() -> bool {
    has_tool("jpegtran") && has_tool("djpeg")
}

/// RGB bytes from djpeg.
pub fn djpeg(jpeg: &[u8]) -> Option<Vec<u8>> {
    let pnm = run("djpeg", &[], jpeg)?;
    let body = pnm.splitn(4, |&byte| byte == b'\n').last()?;
    Some(if pnm.starts_with(b"P5") {
        body.iter().flat_map(|&gray| [gray; 3]).collect()
    } else {
        body.to_vec()
    })
}

/// The JPEGs under a folder of the real images, sorted. None if those are not at hand.
pub fn real_images(folder: &str) -> Vec<PathBuf> {
    fn walk(path: &Path, found: &mut Vec<PathBuf>) {
        for entry in path.read_dir().unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                walk(&path, found);
            } else if path.extension().is_some_and(|e| e == "jpg" || e == "JPEG") {
                found.push(path);
            }
        }
    }
    let mut found = Vec::new();
    if let Some(folder) = pcr_testkit::real_images(folder) {
        walk(&folder, &mut found);
    }
    found.sort();
    found
}

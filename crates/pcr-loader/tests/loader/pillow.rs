//! Real photographs at every level, against libjpeg-turbo and Pillow.
//!
//! It needs `PCR_TEST_DATA`, jpegtran and djpeg, and in `PCR_TEST_PYTHON` a Python with Pillow.
//! Of the large sets it takes about `PCR_TEST_IMAGES` images, by default 12.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use pcr_jpeg::{Ladder, Transcoder};
use pcr_loader::{
    Batch, Builder, DecodeOptions, Filter, Isa, Loader, Order, Rect, Tail, Transform,
};
use pcr_testkit::{has_tool, python, real_images};
use serde_json::{Value, json};

use crate::fixture::pack;

const SAMPLED_IMAGES: usize = 12;
const MOST_MEAN_ERROR: f64 = 1.0;
const LEAST_MEDIAN_PSNR: f64 = 40.0;

#[test]
fn imagenet() {
    compare(
        "imagenet-sample",
        SAMPLED_IMAGES,
        &[Ladder::adaptive(224), Ladder::spectral(), Ladder::libjpeg()],
    );
}

#[test]
fn flowers() {
    compare("flowers", SAMPLED_IMAGES, &[Ladder::adaptive(224)]);
}

#[test]
fn jpeg_variety() {
    compare("jpeg-variety", usize::MAX, &[Ladder::adaptive(224)]);
}

fn compare(set: &str, count: usize, ladders: &[Ladder]) {
    let Some(folder) = real_images(set) else { return };
    let Some(python) = python(&["PIL"]) else { return };
    if !has_tool("jpegtran") || !has_tool("djpeg") {
        return;
    }
    let count =
        env::var("PCR_TEST_IMAGES").map_or(count, |asked| count.max(asked.parse().unwrap()));
    let sources = sources(&folder, count);
    assert!(sources.len() >= SAMPLED_IMAGES / 2);
    let mut failures = vec![];
    for ladder in ladders {
        let packed = pack(&sources, ladder);
        for level in 1..=ladder.levels() as u8 {
            let builder = Loader::builder(&packed).level(level.into()).seed(level.into());
            let title = format!("{set}, {} level {level}", ladder.name());
            failures
                .extend(score(builder, Path::new(python.get_program()), &sources).judge(&title));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// About `count` evenly spread files that djpeg decodes cleanly, with their paths as keys.
fn sources(folder: &Path, count: usize) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut folders): (Vec<PathBuf>, _) = (vec![], vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { folders.push(path) } else { files.push(path) }
        }
    }
    files.sort();
    let is_clean = |path: &&PathBuf| {
        let mut djpeg = Command::new("djpeg");
        djpeg.arg(path).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
    };
    let read = |path: &PathBuf| {
        let mut jpeg = fs::read(path).unwrap();
        if let Err(pcr_jpeg::Error::Arithmetic) =
            Transcoder::default().transcode(&jpeg, &Ladder::spectral())
        {
            jpeg = pcr_jpeg::reencode_arithmetic(&jpeg).unwrap();
        }
        (path.display().to_string(), jpeg)
    };
    files.iter().step_by((files.len() / count).max(1)).filter(is_clean).map(read).collect()
}

/// Mean absolute errors without the reduced IDCT, and the PSNR of each view that it changed.
#[derive(Default)]
struct Scores {
    bilinear: Vec<(f64, String)>,
    bicubic: Vec<f64>,
    reduced_psnrs: Vec<f64>,
}

impl Scores {
    /// Prints the figures, and returns what misses its target.
    fn judge(self, title: &str) -> Vec<String> {
        let errors = || self.bilinear.iter().map(|(error, _)| *error);
        let (worst, views) = (errors().fold(0.0, f64::max), self.bilinear.len());
        let (bilinear, bicubic) = (median(errors().collect()), median(self.bicubic));
        let (reduced, psnr) = (self.reduced_psnrs.len(), median(self.reduced_psnrs));
        let figures = format!(
            "{title}: {views} views, median error {bilinear:.2}, worst {worst:.2}; \
             bicubic median {bicubic:.2}; {reduced} reduced, median {psnr:.1} dB"
        );
        println!("{figures}");
        let wrong = self.bilinear.iter().filter(|(error, _)| *error > MOST_MEAN_ERROR);
        let wrong = wrong.map(|(error, view)| format!("{title}: {view} is off by {error:.2}"));
        // Pillow clips bicubic overshoot between its two passes, which tiny test patterns show.
        let passes = bicubic <= MOST_MEAN_ERROR && psnr >= LEAST_MEDIAN_PSNR;
        wrong.chain((!passes).then_some(figures)).collect()
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Training, evaluation, a crop small enough for any photograph's reduced IDCT, and bicubic.
fn transforms() -> [Transform; 4] {
    let random = Transform::random_resized_crop;
    [random(224), Transform::center_crop(224), random(48), random(96).filter(Filter::Bicubic)]
}

fn describe(view: usize, batch: &Batch, sample: usize) -> Value {
    let crop = batch.crops()[0][sample];
    let Rect { x, y, width, height } = crop.region;
    let (region, flip) = ([x, y, x + width, y + height], crop.flipped);
    match view {
        0 => json!({"size": 224, "filter": "BILINEAR", "box": region, "flip": flip}),
        1 => json!({"size": 224, "filter": "BILINEAR", "resize": 256}),
        2 => json!({"size": 48, "filter": "BILINEAR", "box": region, "flip": flip}),
        _ => json!({"size": 96, "filter": "BICUBIC", "box": region, "flip": flip}),
    }
}

fn score(builder: Builder, python: &Path, sources: &[(String, Vec<u8>)]) -> Scores {
    let builder = builder.batch_size(sources.len()).order(Order::Sequential).tail(Tail::Keep);
    let load = |builder: Builder| builder.build().unwrap().epoch(0).next().unwrap().unwrap();
    // One loader for each transform, since views that share a decode share its IDCT size.
    let views = |reduced_idct| {
        transforms().map(|transform| {
            let with = |isa| {
                // libjpeg takes held-back bits as zero.
                let options = DecodeOptions::default().midpoint(false);
                let options = options.reduced_idct(reduced_idct).isa(isa);
                load(builder.clone().transforms([transform.clone()]).decode_options(options))
            };
            let portable = with(Isa::Portable);
            for isa in Isa::available().into_iter().filter(|&isa| isa != Isa::Portable) {
                assert!(
                    with(isa).images().as_bytes() == portable.images().as_bytes(),
                    "{isa} differs"
                );
            }
            portable
        })
    };
    let (exact, reduced) = (views(false), views(true));
    let expected = oracle(python, sources, &load(builder.decode(false)), &exact);

    let (mut scores, mut expected) = (Scores::default(), &expected[..]);
    for (sample, (key, _)) in sources.iter().enumerate() {
        for view in 0..exact.len() {
            let len = exact[view].images().as_bytes().len() / sources.len();
            let wanted = expected.split_off(..len).unwrap();
            let [exact, reduced] =
                [&exact, &reduced].map(|b| &b[view].images().as_bytes()[sample * len..][..len]);
            match (view, mean_difference(exact, wanted, 1)) {
                (3, error) => scores.bicubic.push(error),
                (_, error) => scores.bilinear.push((error, format!("view {view} of {key}"))),
            }
            if reduced != exact {
                scores
                    .reduced_psnrs
                    .push(10.0 * (255.0 * 255.0 / mean_difference(reduced, wanted, 2)).log10());
            }
        }
    }
    scores
}

fn oracle(python: &Path, sources: &[(String, Vec<u8>)], jpegs: &Batch, views: &[Batch]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let case = |(sample, jpeg): (usize, &Vec<u8>)| {
        let path = folder.path().join(format!("{sample}.jpg"));
        fs::write(&path, jpeg).unwrap();
        let views: Value =
            views.iter().enumerate().map(|(v, batch)| describe(v, batch, sample)).collect();
        json!({"jpeg": path, "source": sources[sample].0, "views": views})
    };
    let cases = folder.path().join("cases.json");
    fs::write(&cases, jpegs.jpegs().iter().enumerate().map(case).collect::<Value>().to_string())
        .unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loader/pillow_oracle.py");
    let output = Command::new(python).arg(script).arg(cases).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn mean_difference(ours: &[u8], theirs: &[u8], power: u32) -> f64 {
    let difference = |(a, b): (&u8, &u8)| u64::from(a.abs_diff(*b)).pow(power);
    ours.iter().zip(theirs).map(difference).sum::<u64>() as f64 / ours.len() as f64
}

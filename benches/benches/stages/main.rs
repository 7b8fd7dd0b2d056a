//! Each stage alone on one thread, then the whole loader. Throughput is in images.
//!
//! It uses photographs from `PCR_TEST_DATA` if that is set, and a generated pattern otherwise.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

mod augment;

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use criterion::{BenchmarkGroup, Criterion, Throughput, measurement::WallTime};
use pcr_benches::{epoch_speed, pack};
use pcr_format::{Dataset, Level, Section};
use pcr_jpeg::{
    DecodeOptions, Decoder, Filter, Isa, Ladder, Layout, PixelFormat, Rect, Transcoder, View,
};
use pcr_loader::{Dtype, Loader, Task};
use tempfile::TempDir;

const IMAGES: usize = 64;
const SIZE: u32 = 224;

struct Inputs {
    sources: Vec<Vec<u8>>,
    datasets: Vec<(Ladder, TempDir)>,
}

fn sources() -> Vec<Vec<u8>> {
    let Some(data) = std::env::var_os("PCR_TEST_DATA") else {
        eprintln!("PCR_TEST_DATA is not set, so these times are for a generated pattern");
        let pixels: Vec<_> =
            (0..500 * 375 * 3u32).map(|i| (i % 1500 / 9 + i * 7 % 31) as u8).collect();
        return vec![
            pcr_jpeg::encode_pixels(&pixels, 500, 375, PixelFormat::Rgb, None, None)
                .unwrap();
            IMAGES
        ];
    };
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        list(&Path::new(&data).join("imagenet-sample")).flat_map(|class| list(&class)).collect();
    files.sort();
    let spread = files.iter().step_by(files.len() / IMAGES).take(IMAGES);
    spread.map(|file| fs::read(file).unwrap()).collect()
}

fn inputs() -> Inputs {
    let (sources, folder) = (sources(), tempfile::tempdir().unwrap());
    for (number, jpeg) in sources.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.jpg")), jpeg).unwrap();
    }
    let ladders = [Ladder::adaptive(SIZE), Ladder::spectral(), Ladder::libjpeg()];
    let datasets = ladders.map(|ladder| (ladder.clone(), pack(folder.path(), ladder).unwrap()));
    Inputs { sources, datasets: datasets.into() }
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(IMAGES as u64));
    group
}

/// Every sample's pieces, with their checksums checked.
fn pieces(data: &Dataset, level: Level) -> Vec<Vec<&[u8]>> {
    let sections = (1..=data.manifest().resolve(level).unwrap()).map(Section::Level);
    let of_sample = |id| {
        let sample = data.sample(id).unwrap();
        sections.clone().map(|section| sample.piece(section).unwrap()).collect()
    };
    (0..data.len()).map(of_sample).collect()
}

fn transcode(criterion: &mut Criterion, inputs: &Inputs) {
    let (mut group, mut transcoder) = (group(criterion, "transcode"), Transcoder::default());
    for (ladder, _) in &inputs.datasets {
        group.bench_function(ladder.name(), |bencher| {
            bencher.iter(|| {
                for jpeg in &inputs.sources {
                    black_box(transcoder.transcode(jpeg, ladder).unwrap());
                }
            });
        });
    }
}

fn read(criterion: &mut Criterion, inputs: &Inputs) {
    let (mut group, data) =
        (group(criterion, "read"), Dataset::open(&inputs.datasets[0].1).unwrap());
    for level in [Level::Standard, Level::Full] {
        group.bench_function(level.to_string(), |bencher| bencher.iter(|| pieces(&data, level)));
    }
}

/// `decode` alone, and with `render`, of a central crop with the mean area of a training crop.
fn decode(criterion: &mut Criterion, inputs: &Inputs) {
    let mut out = vec![0; (SIZE * SIZE * 3) as usize];
    for (name, renders) in [("decode", false), ("decode+render", true)] {
        let mut group = group(criterion, name);
        for (ladder, folder) in &inputs.datasets {
            let data = Dataset::open(folder).unwrap();
            let view = |id| {
                let (w, h) = data.sample(id).unwrap().size();
                let crop = Rect { x: w / 6, y: h / 6, width: w * 2 / 3, height: h * 2 / 3 };
                [View::new(crop, (SIZE, SIZE))]
            };
            let views: Vec<_> = (0..data.len()).map(view).collect();
            for level in [Level::Standard, Level::Full] {
                let pieces = pieces(&data, level);
                for isa in Isa::available() {
                    let mut decoder = Decoder::new(DecodeOptions::default().isa(isa));
                    let mut all = || {
                        for (pieces, views) in pieces.iter().zip(&views) {
                            let mut decoded = decoder.decode(pieces, views).unwrap();
                            if renders {
                                decoded.render(0, Layout::ChannelsLast, &mut out).unwrap();
                            }
                        }
                    };
                    let id = format!("{}/{level}/{isa}", ladder.name());
                    group.bench_function(id, |bencher| bencher.iter(&mut all));
                }
            }
        }
    }
}

/// Two large bicubic views and eight small ones from one decode, as DINO takes them.
fn ten_views(criterion: &mut Criterion, inputs: &Inputs) {
    let (mut group, data) =
        (group(criterion, "ten views"), Dataset::open(&inputs.datasets[0].1).unwrap());
    let views = |id| {
        let (w, h) = data.sample(id).unwrap().size();
        std::array::from_fn::<_, 10, _>(|i| {
            let (sixths, size) = if i < 2 { (5, SIZE) } else { (3, 96) };
            let (width, height) = (w * sixths / 6, h * sixths / 6);
            let (x, y) = ((w - width) * (i as u32 % 3) / 2, (h - height) * (i as u32 / 3) / 3);
            View::new(Rect { x, y, width, height }, (size, size)).filter(Filter::Bicubic)
        })
    };
    let views: Vec<_> = (0..data.len()).map(views).collect();
    let (pieces, mut out) = (pieces(&data, Level::Standard), vec![0; (SIZE * SIZE * 3) as usize]);
    for isa in Isa::available() {
        let mut decoder = Decoder::new(DecodeOptions::default().isa(isa));
        let mut all = || {
            for (pieces, views) in pieces.iter().zip(&views) {
                let mut decoded = decoder.decode(pieces, views).unwrap();
                for (i, (width, height)) in views.iter().map(View::output_size).enumerate() {
                    let out = &mut out[..(3 * width * height) as usize];
                    decoded.render(i, Layout::ChannelsFirst, out).unwrap();
                }
            }
        };
        group.bench_function(isa.to_string(), |bencher| bencher.iter(&mut all));
    }
}

fn loader(criterion: &mut Criterion, inputs: &Inputs) {
    let mut group = group(criterion, "loader");
    let base = Loader::builder(&inputs.datasets[0].1).batch_size(16).threads(1);
    let standard = base.clone().level(Level::Standard);
    for (name, builder) in [
        ("plan and fetch only", base.clone().level(1.into()).decode(false)),
        ("train/standard", standard.clone()),
        ("train/standard/float32", standard.clone().dtype(Dtype::Float32)),
        ("train/standard/float16", standard.clone().dtype(Dtype::Float16)),
        ("train/standard/bfloat16", standard.clone().dtype(Dtype::Bfloat16)),
        ("train/standard/all threads", standard.clone().threads(pcr_loader::default_threads())),
        ("train/full", base.clone()),
        ("eval/standard", standard.task(Task::Eval)),
        ("eval/full", base.task(Task::Eval)),
    ] {
        let mut loader = builder.build().unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| epoch_speed(&mut loader).unwrap()));
    }
}

fn stages(criterion: &mut Criterion) {
    let inputs = inputs();
    for stage in [transcode, read, decode, ten_views, loader] {
        stage(criterion, &inputs);
    }
    augment::augment(criterion, &inputs.sources[0]);
}

criterion::criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = stages
}
criterion::criterion_main!(benches);

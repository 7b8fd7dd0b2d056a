//! `pcr report`

use std::fs;

use pcr_format::Level;
use pcr_loader::{DecodeOptions, Loader, Task};
use pcr_pack::Packer;
use pcr_pack::source::Label;
use serde_json::{Value, json};

use crate::support::{Commands, Scratch, files, grainy_jpeg, jpeg, oriented, picture, sample};

/// Six oblong images of several sizes and orientations, in ten levels.
fn packed() -> Scratch {
    let scratch = Scratch::new();
    for n in 0..6 {
        let (mut file, pixels) = (Vec::new(), picture(n, 160));
        let height = 90 + 11 * n as u16;
        let encoder = jpeg_encoder::Encoder::new(&mut file, 90);
        let rows = &pixels.as_raw()[..3 * 160 * usize::from(height)];
        encoder.encode(rows, 160, height, jpeg_encoder::ColorType::Rgb).unwrap();
        let class = if n < 2 { "cat" } else { "dog" };
        scratch.put(&format!("src/{class}/{n}.jpg"), oriented(&file, n as u8 + 1));
    }
    scratch.pcr("pack src -o out --ladder libjpeg --train-size 64").ok();
    scratch
}

fn column(rows: &Value, name: &str) -> Vec<f64> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_f64().unwrap()).collect()
}

/// A report without its timings, which vary from run to run.
fn untimed(mut report: Value) -> Value {
    report.as_object_mut().unwrap().remove("speeds").unwrap();
    report
}

#[test]
fn figures_are_those_of_the_loaders_pixels() {
    let scratch = packed();
    for (flag, midpoint) in [("", false), (" --midpoint", true)] {
        let report = scratch.pcr(&format!("report out --json --seed 5{flag}")).json();
        for (task, place) in [(Task::Eval, "/psnr"), (Task::Train, "/training/psnr")] {
            let pixels = |level| {
                let builder = Loader::builder(scratch.path("out")).task(task).size(64);
                let options = DecodeOptions::default().midpoint(midpoint);
                let builder = builder.batch_size(6).seed(5).decode_options(options).level(level);
                let batch = builder.build().unwrap().epoch(0).next().unwrap().unwrap();
                batch.images().as_bytes().to_vec()
            };
            let full = pixels(Level::Full);
            for (level, figures) in (1..10).zip(report["levels"].as_array().unwrap()) {
                let errors = full.iter().zip(pixels(level.into())).map(|(a, b)| a.abs_diff(b));
                let error = errors.map(|e| f64::from(e).powi(2)).sum::<f64>() / full.len() as f64;
                let found = figures.pointer(place).unwrap().as_f64().unwrap();
                assert!((found - 10.0 * (65025.0 / error).log10()).abs() < 1e-9, "{task} {level}");
            }
        }
        let last = &report["levels"][9];
        assert_eq!((&last["psnr"], &last["ms_ssim"]), (&Value::Null, &json!(1.0)));
        let info = scratch.pcr("info out --json").json();
        assert_eq!(column(&report["levels"], "bytes"), column(&info["levels"], "bytes"));
    }
    assert!(!scratch.path("report.html").exists());
}

#[test]
fn a_fitted_dataset_says_so_and_is_measured_with_midpoint_unless_told_otherwise() {
    let scratch = Scratch::new();
    (0..2).for_each(|n| scratch.put(&format!("src/a/{n}.jpg"), grainy_jpeg(n, 200)));
    for (ladder, fitted, words) in [("adaptive", 2, "on by default"), ("libjpeg", 0, "off by")] {
        scratch.pcr(&format!("pack src -o {ladder} --ladder {ladder}")).ok();
        let run = |command: &str| scratch.pcr(&format!("{command} {ladder} --json")).json();
        assert!(scratch.pcr(&format!("info {ladder}")).ok().out.contains(words));
        assert_eq!(run("info")["fitted_for_midpoint"], fitted);
        let [default, on, off] = ["", " --midpoint", " --no-midpoint"]
            .map(|flag| run(&format!("report --size 64{flag}")));
        assert_eq!((&on["midpoint"], &off["midpoint"]), (&json!(true), &json!(false)));
        assert_ne!(on["levels"], off["levels"]);
        assert_eq!(untimed(default), untimed(if fitted > 0 { on } else { off }));
        run("bench --level standard --epochs 1 --no-midpoint");
    }
}

#[test]
fn the_recommended_level_is_the_first_that_holds_the_texture() {
    let scratch = Scratch::new();
    (0..3).for_each(|n| scratch.put(&format!("src/a/{n}.jpg"), grainy_jpeg(n, 160)));
    // The waves are whole at level 4. Level 5 adds their grain, all but its last bit.
    let scans = "0,1,2: 0-0,0,0; 1: 1-63,0,0; 2: 1-63,0,0; 0: 1-9,0,0; 0: 10-63,0,1; 0: 10-63,1,0;";
    scratch.put("scans.txt", scans);
    scratch.pcr("pack src -o out --ladder scans.txt --train-size 176").ok();
    let report = scratch.pcr("report out --json -o page.html").json();
    assert!(report["lowest_passing_level"].as_u64() <= Some(4));
    assert_eq!((&report["recommended_level"], &report["ranked_level"]), (&json!(5), &json!(5)));
    assert_eq!(report["levels"][5]["training"]["detail_loss"], 0.0);
    assert_eq!(column(&report["speeds"], "level"), column(&report["levels"], "level"));
    assert!(column(&report["speeds"], "images_per_second").iter().all(|&speed| speed > 0.0));
    assert!(fs::read_to_string(scratch.path("page.html")).unwrap().contains("Train at level 5."));
    assert!(scratch.pcr("report out --threshold 0").ok().out.contains("Recommended: level 5,"));
}

#[test]
fn many_whole_icons_do_not_hide_a_few_thumbnails() {
    let scratch = Scratch::new();
    (0..9).for_each(|n| scratch.put(&format!("src/a/{n}.jpg"), jpeg(n, 16)));
    scratch.put("src/a/large.jpg", grainy_jpeg(0, 200));
    scratch.pcr("pack src -o out --train-size 128").ok();
    let report = scratch.pcr("report out --json").json();
    let first = &report["levels"][0]["training"];
    assert!(first["detail_loss"].as_f64() < report["max_detail_loss"].as_f64());
    assert!(report["recommended_level"].as_u64() > Some(1));
}

#[test]
fn examples_are_ranked_below_full_if_no_other_level_is_enough() {
    let scratch = Scratch::new();
    scratch.put("src/a/0.jpg", grainy_jpeg(0, 64));
    scratch.put("scans.txt", "0,1,2: 0-0,0,0;");
    scratch.pcr("pack src -o out --ladder scans.txt --train-size 64").ok();
    let report = scratch.pcr("report out --json").json();
    assert_eq!((&report["recommended_level"], &report["ranked_level"]), (&json!(2), &json!(1)));
}

#[test]
fn the_summary_follows_from_the_samples() {
    let scratch = packed();
    let report = scratch.pcr("report out --json --examples 6").json();
    let at = report["ranked_level"].as_u64().unwrap() as usize - 1;
    let examples = report["worst"].as_array().unwrap().iter();
    let each: Vec<_> = examples.map(|example| column(&example["levels"], "ms_ssim")[at]).collect();
    let means = column(&report["levels"], "ms_ssim");
    assert!(each.len() == 6 && each.is_sorted() && each[0] < each[5]);
    assert!((means[at] - each.iter().sum::<f64>() / 6.0).abs() < 1e-12);
    assert_eq!(report["levels"][at]["ms_ssim_min"], each[0]);
    assert_eq!(report["levels"][at]["ms_ssim_error"], 0.0);
    assert_eq!((&report["size"], &report["ms_ssim_scales"]), (&json!(64), &json!(3)));
    assert_eq!(report["classes"][0], json!({"label": 0, "name": "cat", "samples": 2}));

    let with = |threshold: f64| scratch.pcr(&format!("report out --json --threshold {threshold}"));
    let between = (means[0] + means[1]) / 2.0;
    for (threshold, level) in [(0.0, 1), (between, 2), (1.0, 10)] {
        assert_eq!(with(threshold).json()["lowest_passing_level"], level);
    }
    assert_eq!(with((each[1] + each[2]) / 2.0).json()["levels"][at]["passing"], 4.0 / 6.0);
}

#[test]
fn the_seed_chooses_the_samples_and_threads_change_nothing() {
    let scratch = Scratch::with_pets(30);
    scratch.pcr("pack src -o out --ladder libjpeg --train-size 32").ok();
    let report =
        |more: &str| untimed(scratch.pcr(&format!("report out --json --samples 4 {more}")).json());
    let first = report("--threads 1");
    assert_eq!(first, report("--threads 3"));
    assert_ne!(first["worst"], report("--seed 1")["worst"]);
    assert_eq!(first["measured"], 4);
    assert_eq!(column(&first["classes"], "samples"), [15.0, 15.0]);
}

#[test]
fn the_page_stands_alone_and_names_stay_text() {
    let scratch = Scratch::new();
    let name = "</h3><script>\"&\u{202E}\n";
    let labels = [Label::Class(format!("c{name}")), Label::None];
    let items =
        (0..).zip(labels).map(|(n, label)| sample(&format!("{n}{name}"), label, jpeg(n, 8)));
    Packer::new(scratch.path("<script>")).train_size(5).pack(items, &mut ()).unwrap();
    assert!(scratch.pcr("report <script>").ok().out.contains("Wrote report.html"));
    let page = fs::read_to_string(scratch.path("report.html")).unwrap();
    let shown = r"&lt;/h3&gt;&lt;script&gt;&quot;&amp;\u{202e}\n";
    assert_eq!(page.matches(shown).count(), 4, "two keys, and a class twice");
    assert!(page.contains("Without a label: 1"));
    for absent in ["<script", "href", "url(", "=\"NaN", "\u{202E}"] {
        assert!(!page.contains(absent), "{absent}");
    }
    let pictures = 2 * usize::from(scratch.open("<script>").manifest().levels());
    assert_eq!(page.matches(" src=\"").count(), pictures);
    assert_eq!(page.matches(" src=\"data:image/png;base64,").count(), pictures);
}

#[test]
fn failures_name_their_cause_and_change_nothing() {
    let scratch = packed();
    scratch.pcr("report out -o page.html --json").json();
    scratch.pcr("report out -o page.html --examples 0").ok();
    let record = scratch.open("out").manifest().records()[0].clone();
    let path = scratch.path("out").join(record.name());
    let mut bytes = fs::read(&path).unwrap();
    bytes[record.level_end(3) as usize - 1] ^= 1;
    fs::write(path, bytes).unwrap();

    let before = files(&scratch.path(""));
    for option in ["--threshold 95", "--threshold nan", "--samples 0", "--size 0", "--examples 51"]
    {
        assert_eq!(scratch.pcr(&format!("report out {option}")).status, 2, "{option}");
    }
    scratch.pcr("report src").fails_with("not a dataset");
    scratch.pcr("report out -o page.html").fails_with(record.name());
    scratch.pcr("report out -o missing/page.html").fails_with("no folder missing");
    for taken in ["out", "out/manifest.pcr", "src/cat/0.jpg"] {
        scratch.pcr(&format!("report out -o {taken}")).fails_with("give another name");
    }
    assert_eq!(files(&scratch.path("")), before);
}

use std::fs;

use image::ImageFormat;
use serde_json::json;

use crate::support::*;

fn in_source_order(scratch: &Scratch) -> Vec<(String, Option<i64>)> {
    let data = scratch.open("out");
    let samples = data.source_order().unwrap().into_iter().map(|id| data.sample(id).unwrap());
    samples.map(|sample| (sample.key().unwrap().into(), sample.label())).collect()
}

#[test]
fn the_summary_and_info_count_the_real_bytes() {
    let scratch = Scratch::with_pets(6);
    scratch.put("src/cat/motion.jpg", [jpeg(9, 300), b"a video".into()].concat());
    let total = |name| files(&scratch.path(name)).values().map(Vec::len).sum::<usize>();
    let summary = scratch.pcr("pack src -o out --ladder libjpeg --json").json();
    assert_eq!(summary["source_bytes"], total("src"));
    assert_eq!(summary["dataset_bytes"], total("out"));
    assert_eq!([&summary["samples"], &summary["trailing_data"], &summary["reencoded"]], [7, 1, 0]);

    let info = scratch.pcr("info out --json").json();
    assert_eq!([&info["samples"], &info["standard_level"]], [7, 5]);
    assert_eq!(info["classes"], json!(["cat", "dog"]));
    let manifest = fs::read(scratch.path("out/manifest.pcr")).unwrap().len();
    let unread = manifest + info["original_bytes"].as_u64().unwrap() as usize;
    assert_eq!(info["levels"][9], json!({"level": 10, "bytes": total("out") - unread}));
    assert!(scratch.pcr("info out").ok().out.contains("2: cat, dog"));
}

#[test]
fn several_sources_share_their_classes_and_a_repeated_key_is_rejected() {
    let scratch = Scratch::with_pets(2);
    scratch.put("more/ant/0.jpg", jpeg(5, 16));
    scratch.put("more/cat/0.jpg", jpeg(6, 16));
    let summary = scratch.pcr("pack src more -o out --on-error skip --json").json();
    assert!(rejections(&summary)["cat/0.jpg"].contains("same key"));
    let expected = [("cat/0.jpg", 1), ("dog/1.jpg", 2), ("ant/0.jpg", 0)];
    assert_eq!(in_source_order(&scratch), expected.map(|(key, label)| (key.into(), Some(label))));
    let verdict = scratch.pcr("verify out --against src --against more").ok();
    assert!(verdict.out.contains("3 identical") && verdict.err.contains("same key"), "{verdict:?}");
}

#[test]
fn a_scan_script_is_a_ladder() {
    let scratch = Scratch::with_pets(2);
    scratch.put("scans", "0,1,2: 0-0,0,0;\n0: 1-63,0,0;\n1: 1-63,0,0;\n2: 1-63,0,0;\n");
    scratch.pcr("pack src -o out --ladder scans").ok();
    assert_eq!(scratch.open("out").manifest().levels(), 4);
    scratch.pcr("verify out --against src").ok();
    scratch.put("scans", "0: 5-2,0,0;");
    scratch.pcr("pack src -o new --ladder scans").fails_with("scans: ");
    scratch.pcr("pack src -o new --ladder spectrum").fails_with("adaptive, spectral, libjpeg");
}

#[test]
fn nothing_is_overwritten_unasked() {
    let scratch = Scratch::with_pets(4);
    scratch.pcr("pack src -o out").ok();
    let (dataset, source) = (files(&scratch.path("out")), files(&scratch.path("src")));
    scratch.pcr("pack src -o out --seed 1").fails_with("--overwrite");
    scratch.pcr("pack src -o src --overwrite").fails_with("holds other files");
    assert!(dataset == files(&scratch.path("out")) && source == files(&scratch.path("src")));

    scratch.pcr("pack src/cat -o out --overwrite").ok();
    scratch.pcr("pack src/cat -o fresh").ok();
    assert!(files(&scratch.path("out")) == files(&scratch.path("fresh")));
}

#[test]
fn wrong_usage_is_status_2() {
    let scratch = Scratch::with_pets(2);
    for option in ["--threads 0", "--record-size 3GiB", "--train-size 0", "--on-error maybe"] {
        assert_eq!(scratch.pcr(&format!("pack src -o out {option}")).status, 2, "{option}");
    }
    assert_eq!(scratch.pcr("extract out -o back --level 0").status, 2);
    assert!(scratch.pcr("--help").ok().out.contains("verify"));
}

#[test]
fn pack_info_and_verify_count_the_reencoded_files() {
    let scratch = Scratch::with_pets(1);
    (0..5).for_each(|n| {
        scratch.put(&format!("src/cat/{n}.png"), encoded(picture(n, 8), ImageFormat::Png))
    });
    assert_eq!(scratch.pcr("pack src -o out --json").json()["reencoded"], 5);
    assert_eq!(scratch.pcr("info out --json").json()["reencoded"], 5);
    assert!(scratch.pcr("verify out --against src").ok().out.contains("6 identical, 0 re-encoded"));
    scratch.pcr("pack src -o lossy --originals drop").ok();
    let verdict = scratch.pcr("verify lossy --against src");
    assert!(verdict.ok().out.contains("0 identical, 1 with the same coefficients, 5 re-encoded"));
}

#[test]
fn a_file_system_without_locks_can_be_packed_to() {
    let scratch = Scratch::with_pets(4);
    // ENOLCK, ENOSYS and the kernel's ENOTSUPP.
    for errno in [37, 38, 524] {
        for step in ["pack src --part 0/1", &format!("merge {errno}")] {
            let mut command = scratch.command(&format!("{step} -o {errno}"));
            if !refuse_locks(&mut command, errno) {
                return;
            }
            Ran::of(&mut command).ok();
        }
        scratch.pcr(&format!("verify {errno} --against src")).ok();
    }
    let mut broken = scratch.command("pack src -o out");
    assert!(refuse_locks(&mut broken, 5));
    Ran::of(&mut broken).fails_with("cannot lock");
}

#[test]
fn the_list_of_rejections_names_flags_and_failing_to_save_it_is_a_warning() {
    let scratch = Scratch::with_pets(2);
    scratch.put(
        "src/cat/deep.png",
        encoded(image::DynamicImage::from(picture(0, 8)).into_luma16(), ImageFormat::Png),
    );
    scratch.pcr("pack src -o out").fails_with("pass --on-error skip");
    assert!(
        fs::read_to_string(scratch.path("out.rejected.jsonl")).unwrap().contains("--allow-16-bit")
    );
    fs::create_dir(scratch.path("new.rejected.jsonl")).unwrap();
    let screen = scratch.pcr("pack src -o new --on-error skip").ok().err;
    assert!(screen.contains("warning: the list of rejected files was not saved"), "{screen}");
}

//! What the commands say of originals.

use image::ImageFormat;

use crate::support::*;

fn pets() -> Scratch {
    let scratch = Scratch::with_pets(3);
    scratch.put("src/cat/drawn.png", encoded(picture(0, 24), ImageFormat::Png));
    scratch
}

#[test]
fn originals_are_kept_by_default_and_every_command_says_so() {
    let scratch = pets();
    let packed = scratch.pcr("pack src -o out").ok().out;
    assert!(packed.contains("Originals: all kept") && !packed.contains("lossy"), "{packed}");
    let info = scratch.pcr("info out").ok().out;
    assert!(info.contains("all kept") && info.contains("decodes 1 original"), "{info}");
    for command in ["info out --json", "report out --json --size 16"] {
        let json = scratch.pcr(command).json();
        assert_eq!([&json["originals"], &json["reencoded"], &json["lossy"]], [4, 1, 0]);
    }
    assert!(scratch.pcr("verify out --originals").ok().out.contains("Checked 4 originals"));
    assert!(!scratch.pcr("verify out --quick").ok().out.contains("Checked"));
    assert!(scratch.pcr("extract out -o back --originals").ok().out.contains("4 originals"));
    assert!(files(&scratch.path("back")) == files(&scratch.path("src")));

    scratch.put("src/cat/0.jpg", [&jpeg(0, 48)[..], b"more"].concat());
    let verdict = scratch.pcr("verify out --against src").ok();
    assert!(
        verdict.out.contains("3 identical") && verdict.err.contains("cat/0.jpg"),
        "{verdict:?}"
    );
    scratch.pcr("verify out --against src --originals").fails_with("cannot give back 1 file");
}

#[test]
fn the_report_compares_levels_with_the_original() {
    let scratch = Scratch::new();
    scratch.put("src/a.png", encoded(picture(0, 48), ImageFormat::Png));
    let [kept, dropped] = ["keep", "drop"].map(|originals| {
        scratch.pcr(&format!("pack src -o {originals} --originals {originals}")).ok();
        scratch.pcr(&format!("report {originals} --json --size 64")).json()["levels"].take()
    });
    // An image this small is whole in level 1, so only the re-encoding loses anything.
    assert!(dropped[4]["psnr"].is_null() && kept[5]["psnr"].is_null());
    assert!((40.0..60.0).contains(&kept[4]["psnr"].as_f64().unwrap()), "{kept}");
}

#[test]
fn a_dataset_without_originals_says_so() {
    let scratch = pets();
    scratch.pcr("pack src -o out --max-side 30 --originals keep").fails_with("--max-side");
    assert!(
        scratch.pcr("pack src -o out --originals drop").ok().out.contains("holds no originals")
    );
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../pcr-loader/tests/data/v1/dataset.pcr");
    for (name, bytes) in files(released.as_ref()) {
        scratch.put(&format!("released/{name}"), bytes);
    }
    for dataset in ["out", "released"] {
        for command in ["info", "verify"] {
            assert!(scratch.pcr(&format!("{command} {dataset}")).ok().out.contains("no originals"));
        }
        scratch.pcr(&format!("verify {dataset} --originals")).fails_with("holds no originals");
        let extracted = scratch.pcr(&format!("extract {dataset} -o back --originals"));
        extracted.fails_with("holds no originals").fails_with("leave out --originals");
    }
    scratch.put("src/dog/new.jpg", jpeg(9, 16));
    scratch.pcr("pack src -o out --append --originals keep").ok();
    assert!(scratch.pcr("info out").ok().out.contains("only 1 of 5 kept"));
    scratch.pcr("extract out -o back --originals").fails_with("no original for 4 samples");
}

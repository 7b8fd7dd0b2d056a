use std::fs;

use image::{DynamicImage, ImageFormat};

use crate::support::*;

#[test]
fn each_bad_file_is_named_with_its_reason() {
    let scratch = Scratch::with_pets(4);
    let (whole, png) = (jpeg(0, 64), encoded(picture(0, 64), ImageFormat::Png));
    let mut vast = encoded(picture(0, 8), ImageFormat::Bmp);
    vast[18..26].copy_from_slice([60_000u32.to_le_bytes(); 2].as_flattened());
    let bad: [(&str, &[u8], &str); 6] = [
        ("cat/empty.jpg", b"", "empty"),
        ("cat/cut.jpg", &whole[..whole.len() - 200], "truncated"),
        ("cat/cut.png", &png[..png.len() / 2], "PNG file cannot be decoded"),
        ("cat/vast.bmp", &vast, "limits"),
        ("dog/page.jpg", b"<html>404</html>", "not JPEG"),
        ("loose.jpg", &whole, "no class folder"),
    ];
    bad.iter().for_each(|(key, bytes, _)| scratch.put(&format!("src/{key}"), bytes));
    let ran = scratch.pcr("pack src -o out --on-error skip --json");
    let (screen, summary) = (ran.err.clone(), ran.json());
    let list = fs::read_to_string(scratch.path("out.rejected.jsonl")).unwrap();
    assert_eq!(summary["samples"], 4);
    for (key, _, words) in bad {
        let reason = rejections(&summary)[key];
        assert!(reason.contains(words), "{key}: {reason}");
        assert!(screen.contains(&format!("{key}: {reason}")));
        assert!(list.lines().any(|line| line.contains(key) && line.contains(words)));
    }

    bad.iter().for_each(|(key, ..)| fs::remove_file(scratch.path("src").join(key)).unwrap());
    scratch.pcr("pack src -o out --overwrite").ok();
    assert!(!scratch.path("out.rejected.jsonl").exists());
}

#[test]
fn losing_over_five_percent_fails_unless_told_to_skip() {
    let scratch = Scratch::with_pets(19);
    scratch.put("src/cat/bad.jpg", "");
    scratch.pcr("pack src -o exactly-five").ok();
    scratch.pcr("pack src -o out --on-error fail").fails_with("cat/bad.jpg");
    scratch.put("src/dog/bad.jpg", "");
    scratch.pcr("pack src -o out").fails_with("2 of 21").fails_with("dog/bad.jpg");
    assert!(!scratch.path("out").exists() && scratch.path("out.rejected.jsonl").exists());
    scratch.pcr("pack src -o out --on-error skip").ok();
}

#[test]
fn losing_a_whole_class_fails_unless_told_to_skip() {
    let scratch = Scratch::with_pets(30);
    scratch.put("src/ant/bad.jpg", "");
    scratch.pcr("pack src -o out").fails_with("class ant");
    scratch.pcr("pack src -o out --on-error skip").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["ant", "cat", "dog"]);
}

#[test]
fn sixteen_bits_need_permission() {
    let scratch = Scratch::new();
    let deep = DynamicImage::from(picture(0, 16)).into_luma16();
    scratch.put("src/scan.png", encoded(deep, ImageFormat::Png));
    scratch.pcr("pack src -o out").fails_with("--allow-16-bit");
    assert_eq!(scratch.pcr("pack src -o out --allow-16-bit --json").json()["reencoded"], 1);
    scratch.pcr("verify out --against src").ok();
}

#[test]
fn a_source_that_is_no_folder_of_classes_is_explained() {
    let scratch = Scratch::with_pets(2);
    fs::create_dir(scratch.path("empty")).unwrap();
    scratch.pcr("pack src -o packed").ok();
    let sources = [
        ("nowhere", "cannot open nowhere"),
        ("src/cat/0.jpg", "not a folder"),
        ("empty", "no images"),
        ("packed", "a packed dataset"),
    ];
    for (source, words) in sources {
        scratch.pcr(&format!("pack {source} -o out --on-error skip")).fails_with(words);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_but_a_broken_or_endless_one_fails() {
    use std::os::unix::fs::symlink;
    let scratch = Scratch::with_pets(2);
    symlink("cat", scratch.path("src/lynx")).unwrap();
    assert_eq!(scratch.pcr("pack src -o out --json").json()["samples"], 3);
    for (target, words) in [("gone", "cannot follow the link"), ("..", "leads back")] {
        symlink(target, scratch.path("src/dog/link")).unwrap();
        scratch.pcr("pack src -o new --on-error skip").fails_with(words).fails_with("dog/link");
        fs::remove_file(scratch.path("src/dog/link")).unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_stay_text_and_a_pipe_is_never_read() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::with_pets(2);
    let latin_1 = std::ffi::OsStr::from_bytes(b"caf\xE9.jpg");
    fs::write(scratch.path("src/cat").join(latin_1), jpeg(3, 16)).unwrap();
    scratch.put("src/cat/\x1b[2J\n.jpg", "");
    std::process::Command::new("mkfifo").arg(scratch.path("src/cat/pipe.jpg")).status().unwrap();
    let screen = scratch.pcr("pack src -o out --on-error skip").ok().err;
    assert!(screen.contains(r"cat/\u{1b}[2J\n.jpg") && screen.contains("not a regular file"));
    scratch.pcr("extract out -o back").ok();
    assert!(scratch.path("back/cat/caf%E9.jpg").exists());
}

#[test]
fn a_cut_file_of_any_format_is_rejected() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let scratch = Scratch::with_pets(1);
    let others = [Bmp, Gif, Png, Tiff, WebP].map(|format| encoded(picture(0, 64), format));
    for (kind, file) in others.iter().chain([&jpeg(0, 64)]).enumerate() {
        for tenths in 1..10 {
            scratch.put(&format!("src/cat/{kind}-{tenths}"), &file[..file.len() * tenths / 10]);
        }
    }
    let summary = scratch.pcr("pack src -o out --on-error skip --json").json();
    assert_eq!(rejections(&summary).len(), 6 * 9);
}

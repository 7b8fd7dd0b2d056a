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
fn sixteen_bits_need_permission() {
    let scratch = Scratch::new();
    let deep = DynamicImage::from(picture(0, 16)).into_luma16();
    scratch.put("src/scan.png", encoded(deep, ImageFormat::Png));
    scratch.pcr("pack src -o out").fails_with("--allow-16-bit");
    assert_eq!(scratch.pcr("pack src -o out --allow-16-bit --json").json()["reencoded"], 1);
    scratch.pcr("verify out --against src").ok();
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

//! Very large images, and input past the limits in docs/limits.md.

use crate::support::*;

/// Runs `pcr pack` with 2 GB of address space, where the system enforces that.
fn pack_capped(scratch: &Scratch, source: &str) -> Ran {
    let cap = if cfg!(target_os = "linux") { "ulimit -v 1953125;" } else { "" };
    scratch.shell(&format!("{cap} \"$PCR\" pack {source} -o out --threads 2 --overwrite --json"))
}

fn tar_header(name: &str, kind: u8, size: u64) -> Vec<u8> {
    let mut header = vec![0; 512];
    let mut put = |at: usize, text: &[u8]| header[at..at + text.len()].copy_from_slice(text);
    put(0, name.as_bytes());
    put(124, format!("{size:011o}").as_bytes());
    put(148, &[b"        ", &[kind][..]].concat());
    put(257, b"ustar  \0");
    let sum: u32 = header.iter().copied().map(u32::from).sum();
    header[148..156].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    header
}

#[test]
fn max_side_shrinks_only_larger_images_and_says_so() {
    let scratch = Scratch::with_pets(1);
    let wide = image::imageops::crop_imm(&picture(1, 300), 0, 0, 300, 150).to_image();
    scratch.put("src/cat/wide.png", encoded(wide.clone(), image::ImageFormat::Png));
    scratch.put("src/cat/turned.jpg", oriented(&jpeg(2, 201), 6));
    assert!(
        scratch
            .pcr("pack src -o out --max-side 100")
            .ok()
            .out
            .contains("2 files shrunk by --max-side, which is lossy")
    );
    scratch.pcr("verify out --against src").ok();
    let data = scratch.open("out");
    for sample in (0..3).map(|id| data.sample(id).unwrap()) {
        let facts = (sample.size(), sample.orientation(), sample.is_reencoded());
        match sample.key().unwrap() {
            "cat/0.jpg" => assert_eq!(facts, ((48, 48), 1, false)),
            "cat/turned.jpg" => assert_eq!(facts, ((100, 100), 6, true)),
            _ => {
                assert_eq!(facts, ((100, 50), 1, true));
                let jpeg = sample.jpeg(pcr_format::Level::Full).unwrap();
                let ours = pcr_jpeg::Decoder::default().decode_rgb(&[&jpeg]).unwrap().pixels;
                let theirs = image::imageops::resize(&wide, 100, 50, image::imageops::CatmullRom);
                let error: usize =
                    ours.iter().zip(theirs.iter()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
                assert!(error < 3 * ours.len(), "off by {error}");
            }
        }
    }
}

#[test]
#[cfg(unix)]
fn what_is_past_a_limit_is_refused_within_two_gigabytes() {
    let scratch = Scratch::with_pets(1);
    for (side, words) in [(65_000u16, "limit"), (16_384, "truncated")] {
        let mut vast = jpeg(0, 64);
        let frame = vast.windows(2).position(|marker| marker == b"\xFF\xC0").unwrap();
        vast[frame + 5..frame + 9].copy_from_slice([side.to_be_bytes(); 2].as_flattened());
        scratch.put("vast/a.jpg", vast);
        pack_capped(&scratch, "vast").fails_with(words);
    }
    scratch.put("row.csv", format!("src/cat/0.jpg,\"{}", "x".repeat(17 << 20)));
    pack_capped(&scratch, "row.csv").fails_with("16 MiB");
    scratch.put("wide.csv", format!("src/cat/0.jpg{}\n", ",1".repeat(1100)));
    pack_capped(&scratch, "wide.csv --no-labels").fails_with("1024 fields");
    scratch.put(
        "name.tar",
        [tar_header("././@LongLink", b'L', 4 << 30), vec![b'a'; 17 << 20]].concat(),
    );
    pack_capped(&scratch, "name.tar").fails_with("16 MiB");
    if has_tool("gzip") {
        scratch.put("bomb.tar", tar_header("cat/a.jpg", b'0', 7 << 30));
        scratch.shell("gzip bomb.tar").ok();
        pack_capped(&scratch, "bomb.tar.gz").fails_with("expands past the limit");
    }
}

#[test]
#[cfg(unix)]
fn two_images_of_100_megapixels_pack_within_two_gigabytes() {
    let (scratch, mut file) = (Scratch::new(), Vec::new());
    // Restart segments are independent, so one encoded strip can be repeated down the image.
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.set_restart_interval(10_000 / 8);
    encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::F_1_1);
    let strip: Vec<_> = (0..10_000 * 8 * 3u32).map(|at| (at / 90) as u8).collect();
    encoder.encode(&strip, 10_000, 8, jpeg_encoder::ColorType::Rgb).unwrap();
    let find = |marker: u8| file.windows(2).position(|pair| pair == [0xFF, marker]).unwrap();
    let (frame, scan) = (find(0xC0), find(0xDA) + 14);
    file[frame + 5..frame + 7].copy_from_slice(&10_000u16.to_be_bytes());
    let row = file[scan..file.len() - 2].to_vec();
    let rest = (0..10_000 / 8 - 1).flat_map(|n| [&[0xFF, 0xD0 + (n % 8) as u8], &row[..]].concat());
    file.splice(file.len() - 2..file.len() - 2, rest);
    ["src/a.jpg", "src/b.jpg"].iter().for_each(|name| scratch.put(name, &file));
    assert_eq!(pack_capped(&scratch, "src").json()["samples"], 2);
    assert_eq!(scratch.open("out").sample(0).unwrap().size(), (10_000, 10_000));
}

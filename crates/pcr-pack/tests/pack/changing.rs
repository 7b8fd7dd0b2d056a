//! Sources that change between being listed and being read.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::time::Duration;

use pcr_pack::source::{Data, Input, Label, Options};
use pcr_pack::{OnError, Packer, Progress, Stage};

use crate::support::*;

#[test]
fn one_path_may_serve_for_frame_after_frame() {
    let scratch = Scratch::new();
    let mut writer = Packer::new(scratch.path("out")).writer().unwrap();
    for n in 0..40 {
        // These files all have one size.
        let frame = encoded(picture(n, 8), image::ImageFormat::Bmp);
        ["frame", &format!("src/{n}")].iter().for_each(|name| scratch.put(name, &frame));
        let path = scratch.path("frame");
        let data = match n % 2 {
            0 => Data::File(path),
            _ => Data::Range { path, range: 0..frame.len() as u64 },
        };
        writer.push(Input::new(n.to_string(), Label::None, data)).unwrap();
    }
    fs::remove_file(scratch.path("frame")).unwrap();
    writer.finish(&mut ()).unwrap();
    assert_eq!(scratch.verify("out", "src").reencoded, 40);
}

#[test]
fn an_older_file_that_changes_after_it_was_added_fails_the_run() {
    let scratch = Scratch::with_pets(1);
    let path = scratch.path("src/cat/0.jpg");
    // By then the writer no longer copies it.
    std::thread::sleep(Duration::from_millis(2600));
    let mut writer = Packer::new(scratch.path("out")).on_error(OnError::Skip).writer().unwrap();
    writer.push(Input::new("a", Label::None, Data::File(path.clone()))).unwrap();
    scratch.put("src/cat/0.jpg", jpeg(1, 48));
    writer.finish(&mut ()).fails_with("0.jpg: it changed during the run");
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_file_that_is_written_after_it_was_added_is_read_at_the_end() {
    let scratch = Scratch::new();
    let mut writer = Packer::new(scratch.path("out")).writer().unwrap();
    writer.push(Input::new("a", Label::None, Data::File(scratch.path("src/a")))).unwrap();
    scratch.put("src/a", jpeg(0, 16));
    writer.finish(&mut ()).unwrap();
    assert_eq!(scratch.verify("out", "src").identical, 1);
}

#[test]
#[cfg(unix)]
fn a_tar_that_is_rewritten_during_the_run_fails_it() {
    if !has_tool("tar") {
        return;
    }
    let scratch = Scratch::new();
    for n in 0..40 {
        scratch.put(&format!("src/cat/{n}.bmp"), encoded(picture(n, 8), image::ImageFormat::Bmp));
        scratch
            .put(&format!("new/cat/{n}.bmp"), encoded(picture(n + 1, 8), image::ImageFormat::Bmp));
    }
    scratch.shell("tar cf new.tar -C new cat");
    let (path, same_size) = (scratch.path("a.tar"), fs::read(scratch.path("new.tar")).unwrap());
    for stage in [Stage::Listing, Stage::Packing] {
        for bytes in [&same_size[..], &same_size[..2048]] {
            scratch.shell("tar cf a.tar -C src cat");
            let modified = path.metadata().unwrap().modified().unwrap();
            let mut rewrite = |progress: Progress| {
                if (progress.stage, progress.done) == (stage, 1) {
                    // Longer than a tick of the file system's clock.
                    std::thread::sleep(Duration::from_millis(20));
                    scratch.put("a.tar", bytes);
                    // As `cp -p` would.
                    File::open(&path).unwrap().set_modified(modified).unwrap();
                }
                ControlFlow::Continue(())
            };
            let source = scratch.source("a.tar", &Options::default()).unwrap();
            let packer = Packer::new(scratch.path("out")).on_error(OnError::Skip).threads(1);
            packer
                .pack_source(&source, &mut rewrite)
                .fails_with("a.tar: it changed during the run");
            assert!(!scratch.path("out/manifest.pcr").exists());
        }
    }
}

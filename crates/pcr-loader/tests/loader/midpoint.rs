//! Held-back bits are restored in just the images that were fitted for it, unless a caller says.

use pcr_jpeg::Ladder;
use pcr_loader::{Dataset, DecodeOptions, Level, Task};
use tempfile::TempDir;

use crate::fixture::{builder, every_route, first_epoch, key, pack, picture};

fn packed(ladder: &Ladder) -> TempDir {
    let source = |id: u32| (key(id.into()), picture(id, (320, 240), None));
    pack(&Vec::from_iter((0..4).map(source)), ladder)
}

fn ladders() -> [(Ladder, bool); 2] {
    [(Ladder::adaptive(224), true), (Ladder::libjpeg(), false)]
}

#[test]
fn a_loader_follows_the_mark_on_every_route() {
    for (ladder, is_fitted) in ladders() {
        let folder = packed(&ladder);
        let builder = builder(&folder).size(96).task(Task::Train).level(Level::Standard);
        for builder in every_route(builder) {
            let with = |options| first_epoch(builder.clone().decode_options(options));
            let told = |midpoint| with(DecodeOptions::default().midpoint(midpoint));
            assert_ne!(told(true), told(false));
            assert_eq!(first_epoch(builder.clone()), told(is_fitted));
            // Setting another switch says nothing about this one.
            assert_eq!(with(DecodeOptions::default().reduced_idct(true)), told(is_fitted));
        }
    }
}

#[test]
fn a_single_sample_follows_the_mark() {
    for (ladder, is_fitted) in ladders() {
        let folder = packed(&ladder);
        let data = Dataset::open(&folder).unwrap();
        let sample = data.sample(2).unwrap();
        let told = |level, midpoint| {
            sample.image_with(level, DecodeOptions::default().midpoint(midpoint)).unwrap().pixels
        };
        assert!(told(Level::Standard, true) != told(Level::Standard, false));
        assert!(sample.image(Level::Standard).unwrap().pixels == told(Level::Standard, is_fitted));
        assert!(told(Level::Full, true) == told(Level::Full, false));
    }
}

//! Writing a dataset back as files.

use image::ImageFormat;
use pcr_format::Level;

use crate::support::*;

#[test]
fn a_reencoded_file_keeps_its_key_beside_its_namesake() {
    let scratch = Scratch::with_pets(1);
    scratch.put("src/cat/0.png", encoded(picture(5, 16), ImageFormat::Png));
    scratch.pack("src", "out").unwrap();
    scratch.extract("out", "back", Level::Full).unwrap();
    let written = files(&scratch.path("back"));
    assert_eq!(written.keys().collect::<Vec<_>>(), ["cat/0.jpg", "cat/0.png"]);
    assert!(written["cat/0.png"].starts_with(b"\xFF\xD8"));
    scratch.verify("out", "back");
}

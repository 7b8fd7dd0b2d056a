//! Source files come back bit for bit, from short descriptions.

use pcr_jpeg::{Error, Isa, Ladder, Transcoded, Transcoder};
use proptest::prelude::*;

use crate::odd_encoder::odd_jpeg;
use crate::support::*;

fn describe(source: &[u8], ladder: &Ladder) -> (Transcoded, Vec<u8>) {
    let image = transcode(source, ladder);
    let description = Transcoder::default().describe(source, &image).unwrap();
    (image, description)
}

fn rebuild(image: &Transcoded, description: &[u8], isa: Isa) -> pcr_jpeg::Result<Vec<u8>> {
    let pieces = prefix(image, image.pieces.len());
    Transcoder::default().isa(isa).rebuild(&pieces, &image.metadata, description)
}

/// Checks that `source` comes back without being stored whole, and gives its description's size.
fn round_trip(name: &str, source: &[u8], ladder: &Ladder) -> usize {
    let (image, description) = describe(source, ladder);
    assert!(!description.ends_with(source), "{name} is stored whole");
    for isa in Isa::available() {
        assert!(rebuild(&image, &description, isa).unwrap() == source, "{name} with {isa}");
    }
    description.len()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_freedom_of_an_encoder_is_described(seed: u64, ladder in 0..3usize) {
        round_trip("an odd file", &odd_jpeg(seed), &ladders()[ladder]);
    }

    #[test]
    fn a_damaged_file_that_transcodes_comes_back(seed: u64, at: usize, byte: u8, cut in 0..6usize) {
        let mut source = odd_jpeg(seed);
        let at = at % source.len();
        source[at] = byte;
        source.truncate(source.len() - cut);
        let mut transcoder = Transcoder::default();
        if let Ok(image) = transcoder.transcode(&source, &Ladder::spectral()) {
            let description = transcoder.describe(&source, &image).unwrap();
            prop_assert!(rebuild(&image, &description, Isa::default()).unwrap() == source);
        }
    }

    #[test]
    fn a_damaged_description_never_gives_another_file(seed in 0..20u64, at: usize, byte: u8) {
        let source = odd_jpeg(seed);
        let (image, mut description) = describe(&source, &Ladder::spectral());
        let at = at % description.len();
        prop_assert!(rebuild(&image, &description[..at], Isa::default()).is_err());
        description[at] = byte;
        let rebuilt = rebuild(&image, &description, Isa::default());
        prop_assert!(rebuilt.is_err() || rebuilt.unwrap() == source);
    }
}

#[test]
fn libjpeg_reads_the_odd_files_as_we_do() {
    for source in (0..12).map(odd_jpeg).filter(|_| has_libjpeg()) {
        // jpegtran warns of the stray bytes, and then exits with 2.
        let copy = run("sh", &["-c", "jpegtran; test $? != 1"], &source).unwrap();
        assert_eq!(Transcoder::default().same_coefficients(&source, &copy), Ok(true));
    }
}

#[test]
fn libjpegs_files_need_little_but_their_own_tables() {
    if !has_libjpeg() {
        return;
    }
    for sampling in SAMPLINGS {
        let drawn = jpeg(333, 250, sampling, 100);
        round_trip("jpeg-encoder's file", &drawn, &Ladder::spectral());
        let cases: [(&[&str], usize); 4] = [
            (&[], 140),
            (&["-restart", "3B"], 140),
            (&["-optimize"], 400),
            (&["-progressive", "-restart", "7"], 1100),
        ];
        for (arguments, limit) in cases {
            let Some(source) = run("jpegtran", arguments, &drawn) else { continue };
            let name = format!("{sampling:?} {arguments:?}");
            let len = round_trip(&name, &source, &Ladder::adaptive(224));
            assert!(len <= limit, "{name} takes {len} bytes");
        }
    }
}

#[test]
fn real_images_are_rebuilt() {
    let photographs =
        ["imagenet-sample", "flowers"].map(|set| real_images(set).into_iter().step_by(10));
    let paths = real_images("jpeg-variety").into_iter().chain(photographs.into_iter().flatten());
    for (path, ladder) in paths.zip(ladders().iter().cycle()) {
        let source = std::fs::read(&path).unwrap();
        if Transcoder::default().transcode(&source, ladder).is_ok() {
            round_trip(&path.display().to_string(), &source, ladder);
        }
    }
}

#[test]
fn a_file_that_cannot_be_rebuilt_is_kept_whole() {
    // Decoders pass over fill bytes even before a stuffed zero, where no step can put them.
    let mut source = jpeg(120, 90, SAMPLINGS[1], 95);
    let stuffed = source.windows(2).rposition(|pair| pair == [0xFF, 0]).unwrap();
    source.insert(stuffed, 0xFF);
    let (image, description) = describe(&source, &Ladder::spectral());
    assert!(description.ends_with(&source) && description.len() < source.len() + 40);
    assert_eq!(rebuild(&image, &description, Isa::default()).unwrap(), source);
}

#[test]
fn another_images_levels_fail_the_digest() {
    let source = jpeg(64, 48, SAMPLINGS[0], 90);
    let (mut image, description) = describe(&source, &Ladder::spectral());
    // The last byte of the JFIF segment's density, which is copied from the first level.
    image.pieces[0][17] ^= 1;
    let error = rebuild(&image, &description, Isa::default()).unwrap_err();
    assert!(matches!(error, Error::Corrupt(cause) if cause.contains("digest")), "{error}");
}

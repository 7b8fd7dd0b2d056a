//! Keeping source files, and giving them back.

use std::ops::ControlFlow;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma};
use pcr_format::{Dataset, Level, Manifest, NewSample, RecordWriter, Section};
use pcr_pack::source::Label;
use pcr_pack::{Extraction, Originals, Packer, Progress, Result, Stage};

use crate::support::*;

fn extract(scratch: &Scratch, dataset: &str, folder: &str) -> Result<Extraction> {
    pcr_pack::extract_originals(
        &*pcr_store::open(scratch.path(dataset))?,
        scratch.path(folder),
        &mut (),
    )
}

fn png(seed: u32, side: u32) -> Vec<u8> {
    encoded(picture(seed, side), ImageFormat::Png)
}

/// The heads, and each sample's whole file or else its levels.
fn read_at_full(data: &Dataset) -> u64 {
    let bytes = (0..data.len()).map(|id| data.sample(id).unwrap()).map(|sample| {
        match sample.piece(Section::Original).unwrap().len() {
            0 => sample.jpeg(Level::Full).unwrap().len() as u64 - 2,
            whole => whole as u64,
        }
    });
    data.manifest().level_bytes(0) + bytes.sum::<u64>()
}

/// Five JPEGs and six other files.
fn mixed() -> Scratch {
    use ImageFormat::{Bmp, Gif, Png, Pnm, Tiff, WebP};
    let scratch = Scratch::with_pets(3);
    for format in [Bmp, Gif, Png, Pnm, Tiff, WebP] {
        let file = encoded(DynamicImage::from(picture(1, 20)), format);
        scratch.put(&format!("src/cat/{format:?}.jpg"), file);
    }
    scratch.put("src/dog/turned.jpg", oriented(&jpeg(7, 300), 6));
    scratch.put("src/dog/film.jpg", [&jpeg(8, 33)[..], b"a motion photograph's film"].concat());
    scratch
}

#[test]
fn every_file_comes_back_and_the_manifest_counts_them() {
    let scratch = mixed();
    for (output, record_size) in [("one", 1 << 20), ("each", 1)] {
        scratch.pack_with("src", output, |p| p.record_size(record_size)).unwrap();
        extract(&scratch, output, &format!("{output}-back")).unwrap();
        assert!(files(&scratch.path(&format!("{output}-back"))) == files(&scratch.path("src")));
        assert_eq!(scratch.verify(output, "src").same_bytes, 11);

        let data = scratch.open(output);
        let manifest = data.manifest();
        assert_eq!((manifest.originals(), manifest.reencoded(), manifest.lossy()), (11, 6, 0));
        assert_eq!(manifest.level_bytes(manifest.levels()), read_at_full(&data));
    }
}

#[test]
fn dropping_them_leaves_the_same_levels() {
    let scratch = mixed();
    scratch.pack("src", "kept").unwrap();
    let manifest =
        scratch.pack_with("src", "out", |p| p.originals(Originals::Drop)).unwrap().manifest;
    assert_eq!((manifest.originals(), manifest.original_bytes(), manifest.lossy()), (0, 0, 6));
    assert_eq!(scratch.contents("out"), scratch.contents("kept"));
    assert_eq!(scratch.verify("out", "src").same_bytes, 0);
    extract(&scratch, "out", "back").fails_with("holds no originals");
    assert!(!scratch.path("back").exists());
}

#[test]
fn a_record_ends_when_its_originals_fill_it() {
    let scratch = Scratch::new();
    (0..6).for_each(|n| scratch.put(&format!("src/{n}.png"), [png(n, 8), vec![0; 9000]].concat()));
    let summary = scratch.pack_with("src", "out", |p| p.record_size(16_000)).unwrap();
    assert_eq!(summary.manifest.records().len(), 3);
}

#[test]
fn shrinking_drops_them_and_records_the_source_sizes() {
    let scratch = Scratch::new();
    scratch.put("src/large.jpg", jpeg(0, 100));
    scratch.put("src/small.jpg", jpeg(1, 32));
    scratch.put("src/fits.png", png(2, 40));
    let keeping = scratch.pack_with("src", "out", |p| p.max_side(40).originals(Originals::Keep));
    keeping.fails_with("holds no originals");
    let summary = scratch.pack_with("src", "out", |p| p.max_side(40)).unwrap();
    assert_eq!((summary.shrunk, summary.manifest.originals()), (1, 0));
    let record = &summary.manifest.records()[0];
    let file = std::fs::read(scratch.path("out").join(record.name())).unwrap();
    let mut sizes = [0, 1, 2].map(|slot| {
        let entry = record.entry(slot, &file, 0).unwrap();
        (entry.key(&file, 0).unwrap(), entry.source_size(&file, 0).unwrap())
    });
    sizes.sort();
    assert_eq!(sizes.map(|(_, size)| size), [Some((40, 40)), Some((100, 100)), None]);
}

#[test]
fn a_window_scales_16_bits_and_the_file_stays_whole() {
    let scratch = Scratch::new();
    let scan =
        |value: u16| encoded(ImageBuffer::from_pixel(16, 16, Luma([value])), ImageFormat::Png);
    scratch.put("src/a.png", scan(1250));
    scratch.pack("src", "out").fails_with("`window`");
    scratch.pack_with("src", "out", |p| p.window((9, 9))).fails_with("below its second");
    scratch.pack_with("src", "out", |p| p.window((1000, 2000))).unwrap();
    scratch.put("src/b.png", scan(1750));
    scratch.pack_with("src", "out", |p| p.append(true).window((0, 2000))).fails_with("window");
    scratch.pack_with("src", "out", |p| p.append(true)).unwrap();
    let data = scratch.open("out");
    let grays = [0, 1].map(|id| {
        let jpeg = data.sample(id).unwrap().jpeg(Level::Full).unwrap();
        pcr_jpeg::Decoder::default().decode_rgb(&[&jpeg]).unwrap().pixels[0]
    });
    assert_eq!(grays, [64, 191]);
    assert_eq!(scratch.verify("out", "src").same_bytes, 2);
}

#[test]
fn an_append_follows_the_dataset_unless_told() {
    let scratch = Scratch::with_pets(2);
    scratch.pack_with("src", "out", |p| p.originals(Originals::Drop)).unwrap();
    let append = |key: &str, originals: Option<Originals>| {
        scratch.put(&format!("src/cat/{key}"), png(key.len() as u32, 8));
        let set =
            |packer: Packer| originals.into_iter().fold(packer.append(true), Packer::originals);
        let summary = scratch.pack_with("src", "out", set).unwrap();
        (summary.added, summary.manifest.originals(), summary.manifest.lossy())
    };
    assert_eq!(append("a.png", None), (1, 0, 1));
    assert_eq!(append("bb.png", Some(Originals::Keep)), (1, 1, 1));
    assert_eq!(append("ccc.png", None), (1, 2, 1));
    assert_eq!(append("dddd.png", Some(Originals::Drop)), (1, 2, 2));
    let extraction = extract(&scratch, "out", "back").unwrap();
    assert_eq!(extraction.missing, ["cat/0.jpg", "cat/a.png", "cat/dddd.png", "dog/1.jpg"]);
    assert_eq!(files(&scratch.path("back/cat")).len(), 2);
}

#[test]
fn a_run_resumes_only_with_the_same_choice() {
    let scratch = mixed();
    let packer =
        |output, originals| Packer::new(scratch.path(output)).record_size(1).originals(originals);
    let source = || pcr_pack::source::open(&[scratch.path("src")]).unwrap();
    let whole = packer("whole", Originals::Keep).pack(source(), &mut ()).unwrap().manifest;
    for (output, first) in [("same", Originals::Keep), ("other", Originals::Drop)] {
        let mut stop = |progress: Progress| match (progress.stage, progress.done) {
            (Stage::Packing, 8) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        packer(output, first).pack(source(), &mut stop).unwrap_err();
        let summary = packer(output, Originals::Keep).pack(source(), &mut ()).unwrap();
        assert_eq!((summary.kept > 0, &summary.manifest), (output == "same", &whole));
    }
}

#[test]
fn a_key_gets_an_extension_only_if_it_has_none() {
    let scratch = Scratch::new();
    let names = [
        ("17", jpeg(0, 8), "17.jpg"),
        ("v1.2/row", png(1, 8), "v1.2/row.png"),
        ("misnamed.JPG", png(2, 8), "misnamed.JPG"),
        ("a.png", png(3, 8), "a.png"),
        ("a", png(4, 8), ""),
        ("../up", png(5, 8), ""),
        ("..", png(6, 8), ""),
    ];
    let items = names.iter().map(|(key, file, _)| sample(key, Label::None, file.clone()));
    Packer::new(scratch.path("out")).pack(items, &mut ()).unwrap();
    let renamed = extract(&scratch, "out", "deep/back").unwrap().renamed;
    let written = files(&scratch.path("deep"));
    assert_eq!((renamed.len(), written.len()), (3, names.len() + 1));
    for (key, file, path) in &names {
        let other = renamed.iter().find(|sample| sample.key == *key);
        let path = other.map_or(*path, |sample| sample.path.to_str().unwrap());
        assert!(written[&format!("back/{path}")] == *file, "{key}");
        assert!(other.is_none() || path.ends_with(".png"));
    }
    assert_eq!(scratch.verify("out", "deep/back").same_bytes, 7);
}

#[test]
fn a_change_that_the_levels_do_not_show_is_still_found() {
    let scratch = Scratch::new();
    let mut flat = image::RgbImage::from_pixel(16, 16, [90; 3].into());
    scratch.put("src/a.png", encoded(flat.clone(), ImageFormat::Png));
    scratch.put("src/b.jpg", jpeg(0, 16));
    scratch.pack("src", "out").unwrap();
    scratch.pack_with("src", "lossy", |p| p.originals(Originals::Drop)).unwrap();
    flat[(3, 3)].0[2] += 1;
    scratch.put("src/a.png", encoded(flat, ImageFormat::Png));
    scratch.put("src/b.jpg", [&jpeg(0, 16)[..], b"more"].concat());
    scratch.verify("lossy", "src");
    let comparison = scratch.compare("out", "src");
    assert_eq!((comparison.same_bytes, &comparison.differences[0].key[..]), (0, "a.png"));
    assert_eq!(comparison.other_originals, ["b.jpg"]);
}

#[test]
fn a_wrong_description_with_good_checksums_fails_its_digest() {
    let scratch = Scratch::new();
    let (source, mut transcoder) = (jpeg(0, 32), pcr_jpeg::Transcoder::default());
    let image = transcoder.transcode(&source, &pcr_pack::Ladder::spectral()).unwrap();
    let mut description = transcoder.describe(&source, &image).unwrap();
    *description.last_mut().unwrap() ^= 1;
    let mut sample = NewSample::new("a.jpg", (32, 32), &image.pieces);
    sample.rebuild = &description;
    let (mut writer, mut file) = (RecordWriter::new(5), Vec::new());
    writer.push(&sample).unwrap();
    let record = writer.finish(&mut file).unwrap();
    scratch.put(&format!("out/{}", record.name()), file);
    let manifest = Manifest::new(pcr_format::Packing::new("spectral", 5, 4), vec![], vec![record]);
    scratch.put("out/manifest.pcr", manifest.unwrap().to_bytes());

    let store = pcr_store::open(scratch.path("out")).unwrap();
    assert!(pcr_pack::verify_store(&*store, &mut ()).unwrap().is_empty());
    let fault = pcr_pack::verify_originals(&*store, &mut ()).unwrap()[0].to_string();
    assert!(fault.contains("\"a.jpg\"") && fault.contains("digest"), "{fault}");
    extract(&scratch, "out", "back").fails_with("digest");
    assert!(!scratch.path("back/a.jpg").exists());
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/originals");

#[test]
fn the_committed_dataset_gives_its_sources_back() {
    let (scratch, store) =
        (Scratch::new(), pcr_store::open(format!("{FIXTURE}/dataset.pcr")).unwrap());
    let manifest = store.manifest();
    assert_eq!((manifest.originals(), manifest.reencoded(), manifest.lossy()), (16, 3, 0));
    assert_eq!(manifest.packing().window, Some((0, 4095)));
    assert_eq!(manifest.level_bytes(6), read_at_full(&Dataset::open(store.location()).unwrap()));
    pcr_pack::extract_originals(&*store, scratch.path("back"), &mut ()).unwrap();
    assert!(files(&scratch.path("back")) == files(format!("{FIXTURE}/sources").as_ref()));
}

#[test]
fn a_python_rebuilder_written_from_the_specification_agrees() {
    if !has_tool("python3") {
        return;
    }
    let (scratch, sources) = (Scratch::new(), format!("{FIXTURE}/sources"));
    Packer::new(scratch.path("out")).allow_16_bit(true).pack_paths(&[&sources]).unwrap();
    let rebuilder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pack/rebuild.py");
    scratch.shell(&format!("python3 -B '{rebuilder}' out '{sources}/plain.jpg' back"));
    assert!(files(&scratch.path("back")) == files(sources.as_ref()));
}

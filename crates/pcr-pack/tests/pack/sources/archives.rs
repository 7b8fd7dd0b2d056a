//! Archives as the system's tar writes them.

use std::fs;

use pcr_pack::OnError;

use crate::support::*;

#[test]
fn every_way_to_tar_class_folders_gives_their_samples() {
    if !has_tool("tar") {
        return;
    }
    let scratch = Scratch::with_pets(6);
    scratch.put(&format!("src/cat/{}.1.jpg", "long".repeat(50)), jpeg(9, 16));
    scratch.put("src/README", "text");
    scratch.pack("src", "plain").unwrap();
    let class_tars = "mkdir -p t && tar cf t/cat.tar -C src/cat . && tar cf t/dog.tar -C src/dog .";
    let recipes = [
        ("tar cf a.tar src", "a.tar"),
        ("tar czf a.bin -C src .", "a.bin"),
        (
            "tar cf a.tar --format=pax src/cat && tar cf b.tar src/dog && cat b.tar >> a.tar",
            "a.tar",
        ),
        ("tar cf a.tar -C src cat && tar cf b.tar -C src dog", "a.tar b.tar"),
        (class_tars, "t"),
        ("tar cf a.tar -C t cat.tar dog.tar", "a.tar"),
        ("gzip t/dog.tar && tar czf a.tgz t", "a.tgz"),
    ];
    for (recipe, sources) in recipes {
        scratch.shell(recipe);
        scratch.pack_with(sources, "out", |p| p.overwrite(true).on_error(OnError::Fail)).unwrap();
        assert_eq!(scratch.contents("out"), scratch.contents("plain"), "{recipe}");
    }
    scratch.verify("plain", "a.tar");
    scratch.shell("tar cf deep.tar a.tar");
    scratch.pack("deep.tar", "new").fails_with("nested past the limit");
}

#[test]
fn an_archive_may_hold_splits_or_bare_images() {
    if !has_tool("tar") {
        return;
    }
    let scratch = Scratch::new();
    for (n, key) in
        (0..).zip(["train/cat/a", "train/dog/a", "val/dog/b", "test/cat.1", "test/cat.2"])
    {
        scratch.put(&format!("pets/{key}.jpg"), jpeg(n, 16));
    }
    scratch.shell("tar czf pets.tgz pets && tar cf test.tar pets/test");
    for (source, output) in [("pets", "plain"), ("pets.tgz", "out"), ("test.tar", "flat")] {
        scratch.pack(source, output).unwrap();
    }
    for split in ["train", "val", "test"] {
        assert_eq!(
            scratch.contents(&format!("out/{split}")),
            scratch.contents(&format!("plain/{split}"))
        );
    }
    assert_eq!(scratch.sample("out/val", "dog/b.jpg").label, Some(1));
    assert_eq!(scratch.contents("flat"), scratch.contents("plain/test"));
}

#[test]
fn a_cut_tar_is_never_a_smaller_dataset() {
    if !has_tool("tar") {
        return;
    }
    let scratch = Scratch::with_pets(4);
    scratch.shell("tar cf a.tar -b 1 src && tar czf a.tgz src");
    let [tar, tgz] = ["a.tar", "a.tgz"].map(|name| fs::read(scratch.path(name)).unwrap());
    let cuts = (0..=tar.len() - 1024).step_by(256).map(|len| &tar[..len]);
    for cut in cuts.chain([&tgz[..tgz.len() / 2], &tgz[..tgz.len() - 4]]) {
        scratch.put("cut.tar", cut);
        scratch
            .pack_with("cut.tar", "out", |p| p.on_error(OnError::Skip))
            .fails_with("cut.tar: it is damaged or cut short");
    }
}

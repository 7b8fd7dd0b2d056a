//! Folders of classes, and of bare images.

use std::fs;

use pcr_pack::OnError;

use crate::support::*;

fn in_source_order(scratch: &Scratch) -> Vec<(String, Option<i64>)> {
    let data = scratch.open("out");
    let samples = data.source_order().unwrap().into_iter().map(|id| data.sample(id).unwrap());
    samples.map(|sample| (sample.key().unwrap().into(), sample.label())).collect()
}

#[test]
fn classes_and_order_are_those_of_image_folder() {
    // As torchvision lists them: by code point, and each folder's files before its subfolders'.
    let keys = [
        ("10/a.jpg", 0),
        ("9/a.jpg", 1),
        ("Zebra/B.jpg", 2),
        ("Zebra/z.jpg", 2),
        ("Zebra/x/1.jpg", 2),
        ("Zebra/x-y/1.jpg", 2),
        ("Zebra/x/deep/1.jpg", 2),
        ("ant/a.jpg", 3),
        ("ant-eater/a.jpg", 4),
        ("Ωmega/a.jpg", 6),
    ];
    let scratch = Scratch::new();
    keys.iter().for_each(|(key, _)| scratch.put(&format!("src/{key}"), jpeg(0, 16)));
    fs::create_dir(scratch.path("src/empty")).unwrap();
    for clutter in [".git/a.jpg", "__MACOSX/9/a.jpg", "9/._a.jpg", "9/Thumbs.db", "9/.old/a.jpg"] {
        scratch.put(&format!("src/{clutter}"), jpeg(0, 16));
    }
    scratch.put("src/LICENSE.txt", "text");
    let summary = scratch.pack_with("src", "out", |p| p.on_error(OnError::Fail)).unwrap();
    assert_eq!(in_source_order(&scratch), keys.map(|(key, label)| (key.into(), Some(label))));
    assert_eq!(summary.ignored, ["LICENSE.txt"]);
    assert_eq!(summary.empty_classes, ["empty"]);
}

#[test]
fn a_flat_folder_has_no_labels() {
    let scratch = Scratch::with_pets(3);
    scratch.pack("src/cat", "out").unwrap();
    assert_eq!(in_source_order(&scratch), [("0.jpg".into(), None), ("2.jpg".into(), None)]);
}

#[test]
fn a_dataset_inside_its_source_is_no_class() {
    let scratch = Scratch::with_pets(4);
    for output in ["src/one.pcr", "src/two.pcr", "src/dog/three.pcr"] {
        scratch.pack_with("src", output, |p| p.on_error(OnError::Fail)).unwrap();
        assert_eq!(scratch.open(output).manifest().classes(), ["cat", "dog"]);
    }
}

#[test]
fn classes_may_be_called_train() {
    let scratch = Scratch::with_pets(2);
    for class in ["train", "bullet_train", "test_tube"] {
        scratch.put(&format!("src/{class}/a.jpg"), jpeg(0, 16));
    }
    scratch.pack("src", "out").unwrap();
    assert_eq!(scratch.open("out").manifest().classes().len(), 5);
}

#[test]
fn a_source_that_is_no_folder_of_classes_is_explained() {
    let scratch = Scratch::with_pets(2);
    fs::create_dir(scratch.path("empty")).unwrap();
    scratch.put("begun/.pcr-journal", "");
    let sources = [
        ("nowhere", &format!("cannot open {}", scratch.path("nowhere").display())[..]),
        ("src/cat/0.jpg", "not a folder"),
        ("empty", "no images"),
        ("begun", "not a dataset, since it has no manifest.pcr"),
    ];
    for (source, words) in sources {
        scratch.pack_with(source, "out", |p| p.on_error(OnError::Skip)).fails_with(words);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_but_a_broken_or_endless_one_fails() {
    use std::os::unix::fs::symlink;
    let scratch = Scratch::with_pets(2);
    symlink("cat", scratch.path("src/lynx")).unwrap();
    assert_eq!(scratch.pack("src", "out").unwrap().manifest.samples(), 3);
    for (target, words) in [("gone", "cannot follow the link"), ("..", "leads back")] {
        symlink(target, scratch.path("src/dog/link")).unwrap();
        scratch
            .pack_with("src", "new", |p| p.on_error(OnError::Skip))
            .fails_with(words)
            .fails_with("dog/link");
        fs::remove_file(scratch.path("src/dog/link")).unwrap();
    }
}

//! Runs the commands of docs/sources.md on small imitations of the datasets.

use pcr_format::Value;

use super::build::*;
use crate::support::*;

/// Runs the command under a heading, and moves its output to `out`.
#[track_caller]
fn run(scratch: &Scratch, heading: &str) {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/sources.md"))
            .unwrap();
    let section = page.split_once(&format!("\n### {heading}\n")).expect(heading).1;
    let command = section.split("```").nth(1).unwrap().strip_prefix("sh\npcr ").unwrap();
    let ran = scratch
        .shell(&format!("\"$PCR\" {} --on-error fail && mv *.pcr out", command.trim_end()))
        .ok();
    // An imitation's splits are too small to have every class.
    let is_doubt = |line: &str| line.starts_with("warning") && !line.ends_with("keeps its index");
    assert!(!ran.err.lines().any(is_doubt), "{ran:?}");
}

#[test]
fn imagenet() {
    let (scratch, root) = (Scratch::new(), "ILSVRC/Data/CLS-LOC");
    for (n, class) in [(1, "n02"), (2, "n01")] {
        scratch.images(&format!(
            "{root}/train/{class}/{class}_7.JPEG {root}/val/ILSVRC2012_val_0000000{n}.JPEG"
        ));
    }
    let rows =
        "ILSVRC2012_val_00000002,n01 8 1 9 9 n01 1 2 3 4 \nILSVRC2012_val_00000001,n02 8 1 9 9 \n";
    scratch.put("LOC_val_solution.csv", format!("ImageId,PredictionString\n{rows}"));
    run(&scratch, "ImageNet");
    assert_eq!(scratch.labelled("out/train"), "n01/n01_7.JPEG=n01 n02/n02_7.JPEG=n02");
    assert_eq!(
        scratch.labelled("out/val"),
        "ILSVRC2012_val_00000001.JPEG=n02 ILSVRC2012_val_00000002.JPEG=n01"
    );
}

#[test]
fn tiny_imagenet() {
    let (scratch, root) = (Scratch::new(), "tiny-imagenet-200");
    for (n, class) in [(0, "n01"), (1, "n02")] {
        scratch.images(&format!(
            "{root}/train/{class}/images/{class}_0.JPEG {root}/val/images/val_{n}.JPEG"
        ));
        scratch.put(
            &format!("{root}/train/{class}/{class}_boxes.txt"),
            format!("{class}_0.JPEG\t0\t1\t6\t7\n"),
        );
    }
    scratch.images(&format!("{root}/test/images/test_0.JPEG"));
    scratch.put(
        &format!("{root}/val/val_annotations.txt"),
        "val_0.JPEG\tn02\t0\t3\t4\t6\nval_1.JPEG\tn01\t5\t5\t7\t7\n",
    );
    scratch.stops(root, "val_annotations.txt");
    run(&scratch, "Tiny-ImageNet");
    assert_eq!(
        scratch.labelled("out/train"),
        "n01/images/n01_0.JPEG=n01 n02/images/n02_0.JPEG=n02"
    );
    assert_eq!(scratch.labelled("out/val"), "val_0.JPEG=n02 val_1.JPEG=n01");
}

#[test]
fn cub_200() {
    let scratch = Scratch::new();
    let path = |n: usize| format!("00{}.Bird/b_{n}.jpg", n / 3 + 1);
    (0..6).for_each(|n| scratch.images(&format!("CUB_200_2011/images/{}", path(n))));
    scratch.table("CUB_200_2011/images.txt", "", 6, |n| format!("{} {}", n + 1, path(n)));
    scratch.table("CUB_200_2011/train_test_split.txt", "", 6, |n| {
        format!("{} {}", n + 1, (n % 3).min(1))
    });
    run(&scratch, "CUB-200");
    assert_eq!(scratch.splits(), "test:2 train:4");
    assert_eq!(scratch.labelled("out/test"), "001.Bird/b_0.jpg=001.Bird 002.Bird/b_3.jpg=002.Bird");
}

#[test]
fn food_101() {
    let scratch = Scratch::new();
    for (id, split) in [(11, "train"), (12, "test")] {
        scratch.images(&format!(
            "food-101/images/apple_pie/{id}.jpg food-101/images/waffles/{id}.jpg"
        ));
        scratch
            .put(&format!("food-101/meta/{split}.txt"), format!("apple_pie/{id}\nwaffles/{id}\n"));
    }
    run(&scratch, "Food-101");
    assert_eq!(scratch.labelled("out/test"), "apple_pie/12.jpg=apple_pie waffles/12.jpg=waffles");
}

#[test]
fn stanford_cars() {
    let scratch = Scratch::new();
    scratch.images("cars_train/00001.jpg cars_train/00002.jpg cars_test/00001.jpg");
    scratch.put("anno_train.csv", "00001.jpg,39,116,569,375,2\n00002.jpg,36,116,868,587,1\n");
    scratch.put("anno_test.csv", "00001.jpg,30,52,246,147,1\n");
    scratch.put("names.csv", "AM General Hummer SUV 2000\nAcura RL Sedan 2012\n");
    run(&scratch, "Stanford Cars");
    assert_eq!(scratch.labelled("out/test"), "00001.jpg=AM General Hummer SUV 2000");
    // Both folders have a 00001.jpg.
    scratch.pcr("pack cars_test -o plain").ok();
    assert_eq!(
        scratch.sample("out/test", "00001.jpg").image,
        scratch.sample("plain", "00001.jpg").image
    );
    scratch.put("anno_test.csv", "00001.jpg,1\n00002.jpg,1\n");
    let sources = "anno_test.csv anno_train.csv --split-names test,train --no-labels";
    scratch
        .pack(&format!("{sources} --root cars_test --root cars_train"))
        .fails_with("no such file");
}

#[test]
fn celeba() {
    let scratch = Scratch::new();
    (1..=4).for_each(|n| scratch.images(&format!("img_align_celeba/00000{n}.jpg")));
    let rows = ["-1  1  1", "-1 -1  1", " 1 -1 -1", " 1  1  1"];
    scratch.table("list_attr_celeba.txt", "4\r\n5_o_Clock_Shadow Bald Young \r\n", 4, |n| {
        format!("00000{}.jpg {}\r", n + 1, rows[n])
    });
    scratch.table("list_eval_partition.txt", "", 4, |n| {
        format!("00000{}.jpg {}", n + 1, n.max(1) - 1)
    });
    run(&scratch, "CelebA");
    assert_eq!(scratch.splits(), "test:1 train:2 val:1");
    assert_eq!(scratch.open("out/val").manifest().classes(), ["5_o_Clock_Shadow", "Bald", "Young"]);
    assert_eq!(scratch.sample("out/train", "000001.jpg").fields["labels"], ints(&[1, 2]));
}

#[test]
fn ham10000() {
    let scratch = Scratch::new();
    scratch.images("HAM10000_images_part_1/ISIC_01.jpg HAM10000_images_part_2/ISIC_02.jpg");
    let rows = "HAM_1,ISIC_01,nv,histo,80.0,male,scalp\nHAM_1,ISIC_02,bkl,histo,,male,ear\n";
    scratch.put(
        "HAM10000_metadata.csv",
        format!("lesion_id,image_id,dx,dx_type,age,sex,localization\n{rows}"),
    );
    scratch.stops(
        "HAM10000_metadata.csv",
        "--root ./HAM10000_images_part_1 and --root ./HAM10000_images_part_2",
    );
    run(&scratch, "HAM10000");
    assert_eq!(scratch.labelled("out"), "ISIC_01.jpg=nv ISIC_02.jpg=bkl");
    assert_eq!(scratch.field("ISIC_01.jpg", "age"), Value::Float(80.0));
}

#[test]
fn img2dataset() {
    let scratch = Scratch::new();
    for shard in ["00000", "00001"] {
        scratch.put(
            &format!("cc3m/{shard}.tar"),
            tar(&format!("{shard}0000.jpg {shard}0000.json={{}} {shard}0000.txt=cat")),
        );
        let columns =
            [("url", Column::Texts(&["https://example.org/a.jpg"])), ("width", Column::Ints(&[8]))];
        scratch.put(&format!("cc3m/{shard}.parquet"), parquet(&columns, ().into()));
        scratch.put(&format!("cc3m/{shard}_stats.json"), "{}");
    }
    run(&scratch, "img2dataset");
    assert_eq!(scratch.labelled("out"), "000000000=- 000010000=-");
    assert_eq!(scratch.field("000010000", "txt"), Value::Text("cat".into()));
}

#[test]
fn a_hub_repository() {
    let scratch = Scratch::new();
    for configuration in ["cropped_digits", "full_numbers"] {
        for split in ["train", "test", "extra"] {
            scratch
                .put(&format!("svhn/{configuration}/{split}-00000-of-00001.parquet"), hub_shard());
        }
    }
    run(&scratch, "A Hugging Face Hub repository");
    assert_eq!(scratch.splits(), "extra:2 test:2 train:2");
    assert_eq!(scratch.labelled("out/extra"), "a.jpg=cat b.jpg=dog");
}

//! Several rows for one image, and columns that name other files.

use pcr_format::Value;

use super::build::*;
use crate::support::*;

#[test]
fn an_images_rows_are_gathered_into_lists() {
    let scratch = Scratch::new();
    scratch.images("a.jpg b.jpg");
    let captions = Value::Json(r#"["A cat on a mat .","The cat is asleep ."]"#.into());
    for (table, name) in [
        (
            "image,caption\na.jpg,A cat on a mat .\nb.jpg,A dog in a bog .\na.jpg,The cat is asleep .\n",
            "caption",
        ),
        (
            "a.jpg#0\tA cat on a mat .\na.jpg#1\tThe cat is asleep .\nb.jpg#0\tA dog in a bog .\n",
            "column_2",
        ),
    ] {
        scratch.put("a.txt", table);
        scratch.pack("a.txt --on-error fail").ok();
        assert_eq!(scratch.field("a.jpg", name), captions);
        assert_eq!(scratch.field("b.jpg", name), Value::Json(r#"["A dog in a bog ."]"#.into()));
    }
    scratch.put("a.csv", "filename,class,xmin\na.jpg,ash,1\nb.jpg,elm,2\na.jpg,ash,3\n");
    scratch.pack("a.csv").ok();
    assert_eq!(
        (scratch.labelled("out"), scratch.field("a.jpg", "xmin")),
        ("a.jpg=ash b.jpg=elm".into(), ints(&[1, 3]))
    );

    // A row that was only pasted twice makes no lists.
    scratch.put("a.csv", "filename,class,xmin\na.jpg,ash,1\nb.jpg,elm,2\na.jpg,ash,1\n");
    assert!(scratch.pack("a.csv").ok().err.contains("such as row 4"));
    assert_eq!(scratch.field("a.jpg", "xmin"), Value::Int(1));
}

#[test]
fn rows_that_disagree_on_the_label_stop_the_run_however_few() {
    let scratch = Scratch::new();
    (0..30).for_each(|n| scratch.images(&format!("p{n}.jpg")));
    scratch.table("a.csv", "filename,class,xmin\n", 31, |n| {
        format!("p{}.jpg,{},{n}", n % 30, TREES[n / 16])
    });
    let ran =
        scratch.stops("a.csv", "rows 2 and 32 give \"p0.jpg\" the labels \"ash\" and \"elm\"");
    scratch.follow(&ran, "a.csv", "--no-labels");
    assert_eq!(scratch.field("p0.jpg", "class"), Value::Json(r#"["ash","elm"]"#.into()));
    assert_eq!(scratch.field("p0.jpg", "xmin"), ints(&[0, 30]));

    scratch.put(
        "verified.csv",
        "ImageID,LabelName,Confidence\np0,/m/ash,0\np0,/m/elm,1\np1,/m/ash,0\n",
    );
    scratch.follow(&scratch.stops("verified.csv", "rows 2 and 3"), "verified.csv", "--multi-label");
    assert_eq!(
        [scratch.field("p0.jpg", "labels"), scratch.field("p1.jpg", "labels")],
        [ints(&[1]), ints(&[])]
    );
}

#[test]
fn a_column_of_paths_can_be_packed_as_bytes() {
    let scratch = Scratch::new();
    scratch.images("images/a.png masks/a.png");
    scratch.put("a.csv", "image,mask\nimages/a.png,masks/a.png\n");
    let (ran, mask) = (scratch.pack("a.csv").ok(), Value::Bytes(image_of("masks/a.png")));
    scratch.follow(&ran, "a.csv", "--file-column mask");
    assert_eq!(scratch.field("images/a.png", "mask"), mask);

    // The mask has the image's name, and must never be the image itself.
    scratch.put("a.csv", "image,mask\na.png,a.png\n");
    let ran = scratch.pack("a.csv --root images --file-column mask").fails_with("no such file");
    scratch.follow(&ran, "a.csv --root images", "--file-column mask=masks");
    assert_eq!(scratch.field("a.png", "mask"), mask);
}

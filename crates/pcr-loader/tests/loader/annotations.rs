//! Annotations reach the batch in the output's pixels, by every route. Python's tests hold the rest.

use std::fs;

use pcr_format::{FieldType, MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter};
use pcr_jpeg::{Ladder, Transcoder};
use pcr_loader::augment::steps::Letterbox;
use pcr_loader::{Annotation, Builder, List, Rect, Role, Transform, Value};

use crate::fixture::{builder, every_route, pack_with_fields, picture};

const SIZE: (u32, u32) = (64, 32);

/// Two boxes, of which the first is too small; their labels; and a mask that is all the id.
fn values(id: u64) -> Vec<Option<Value>> {
    let boxes = vec![0.0, 0.0, 1.0, 1.0, 8.0, 4.0, 20.0 + id as f64, 32.0];
    let mut mask = Vec::new();
    let mut encoder = png::Encoder::new(&mut mask, SIZE.0, SIZE.1);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&[id as u8; 64 * 32]).unwrap();
    let labels = Value::Ints(vec![-1, id as i64].into());
    vec![List::rows(boxes, 4).map(Value::Floats), Some(labels), Some(Value::Bytes(mask))]
}

#[test]
fn a_letterbox_moves_boxes_and_pads_masks() {
    let sources: Vec<_> = (0..40).map(|id| (id.to_string(), picture(id, SIZE, None))).collect();
    let data = pack_with_fields(&sources, &Ladder::libjpeg(), values);
    let builder = builder(&data)
        .transforms([Transform::from_steps(32, [Letterbox::new((32, 24))]).height(24)])
        .annotations([("f2", Role::Mask), ("f0", Role::Boxes), ("f1", Role::PerBox)])
        .fields(["f1"])
        .ignore_index(-1);
    for builder in every_route(builder) {
        let mut loader = builder.build().unwrap();
        for batch in loader.epoch(0).map(Result::unwrap) {
            use Annotation::{Boxes, Mask, PerBox};
            let [Boxes(boxes), PerBox(labels), Mask(masks)] =
                ["f0", "f1", "f2"].map(|name| batch.annotation(0, name).unwrap())
            else {
                panic!("{batch:?}");
            };
            assert_eq!((masks.shape(), batch.images().shape()), ([4, 24, 32], [4, 24, 32, 3]));
            for (n, &id) in batch.ids().iter().enumerate() {
                assert_eq!(boxes[n].edges, [[4.0, 6.0, 10.0 + id as f32 / 2.0, 20.0]]);
                assert_eq!(boxes[n].indices, [1]);
                assert_eq!(labels[n], Value::Ints(vec![id as i64].into()));
                assert_eq!(batch.field("f1").unwrap()[n], values(id)[1]);
                let rows = (0..24).map(|y| if (4..20).contains(&y) { id as i64 } else { -1 });
                let expected: Vec<_> = rows.flat_map(|value| [value; 32]).collect();
                assert_eq!(masks.values()[n * 24 * 32..][..24 * 32], expected);
                assert_eq!(batch.affines()[0][n].0, [0.5, 0.0, 0.0, 0.0, 0.5, 4.0]);
                assert_eq!(batch.valid_regions()[0][n], Rect { x: 0, y: 4, width: 32, height: 16 });
            }
        }
        assert_eq!(loader.stats().images, 40);
    }
}

#[test]
fn an_image_that_was_shrunk_without_a_record_of_its_size_has_no_map() {
    let (data, ladder) = (tempfile::tempdir().unwrap(), Ladder::libjpeg());
    let image = Transcoder::default().transcode(&picture(0, SIZE, None), &ladder).unwrap();
    let (mut sample, fields) = (NewSample::new("shrunk", SIZE, &image.pieces), values(0));
    (sample.reencoded, sample.fields) = (true, &fields[..1]);
    let (mut writer, mut file) = (RecordWriter::new(10), vec![]);
    writer.push(&sample).unwrap();
    let record = writer.finish(&mut file).unwrap();
    fs::write(data.path().join(record.name()), file).unwrap();
    let mut packing = Packing::new(ladder.name(), 10, 5);
    packing.max_side = Some(SIZE.0);
    let manifest = Manifest::new(packing, vec![], vec![record]).unwrap();
    let manifest = manifest.with_fields([("boxes".into(), FieldType::Floats)]).unwrap();
    fs::write(data.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();

    let first = |builder: Builder| builder.batch_size(1).build().unwrap().epoch(0).next().unwrap();
    assert!(first(builder(&data)).unwrap().affines()[0][0].0.iter().all(|value| value.is_nan()));
    let error = first(builder(&data).annotations([("boxes", Role::Boxes)])).unwrap_err();
    assert!(error.to_string().contains("pack the dataset again"), "{error}");
}

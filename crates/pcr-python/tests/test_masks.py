"""Masks and boxes from folders and from a writer, against Pillow."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageOps

import pcrecords

VALUES = np.random.default_rng(0).choice([0, 1, 2, 255], (10, 14)).astype(np.uint8)


def jpeg(orientation=1, size=(14, 10)):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.new("RGB", size, "gray").save(file, "JPEG", exif=exif)
    return file.getvalue()


def with_palette(values):
    image = Image.fromarray(values).convert("P")
    image.putpalette([channel for n in range(256) for channel in (n, 255 - n, n * 7 % 256)])
    return image


def turned(values, orientation):
    image = Image.fromarray(values)
    image.getexif()[0x0112] = orientation
    return np.array(ImageOps.exif_transpose(image))


def fields(path):
    data = pcrecords.Dataset(path)
    ids = range(len(data))
    return {data.key(id): {name: data.field(id, name) for name in data.fields} for id in ids}


def decoded(png):
    image = Image.open(io.BytesIO(png))
    assert image.format == "PNG"
    return np.array(image)


@pytest.fixture
def source(tmp_path):
    for folder in "images", "masks":
        (tmp_path / "src" / folder).mkdir(parents=True)
    return tmp_path / "src"


def test_masks_of_any_format_keep_their_values(source, tmp_path):
    wide = VALUES.astype(np.uint16) * 200
    masks = {
        "gray.png": (Image.fromarray(VALUES), VALUES),
        "palette.png": (with_palette(VALUES), VALUES),
        "bits.png": (Image.fromarray(VALUES > 1), VALUES > 1),
        "wide.png": (Image.fromarray(wide), wide),
        "thrice.png": (Image.fromarray(VALUES).convert("RGB"), VALUES),
        "alpha.png": (Image.fromarray(VALUES).convert("RGBA"), VALUES),
        "a.gif": (with_palette(VALUES), None),
        "b.bmp": (with_palette(VALUES), VALUES),
        "c.tif": (Image.fromarray(VALUES), VALUES),
        "d.tif": (Image.fromarray(wide), wide),
        "e.jpg": (Image.new("L", (14, 10), 255), np.full((10, 14), 255)),
    }
    for name, (mask, _) in masks.items():
        (source / "images" / f"{name[:-4]}.jpg").write_bytes(jpeg())
        mask.save(source / "masks" / name.replace(".", "_mask."))
    with pytest.warns(UserWarning, match='"e.jpg" are JPEGs'):
        pcrecords.pack(source, tmp_path / "out", on_error="fail")
    packed = fields(tmp_path / "out")
    for name, (_, values) in masks.items():
        if values is None:
            values = np.array(Image.open(source / "masks" / name.replace(".", "_mask.")))
        assert np.array_equal(decoded(packed[f"{name[:-4]}.jpg"]["mask"]), values), name
    assert packed["palette.jpg"]["mask"] == (source / "masks/palette_mask.png").read_bytes()


def test_colours_need_a_list_of_classes(source, tmp_path):
    (source / "images/a.jpg").write_bytes(jpeg())
    colours = np.array([[9, 9, 9], [200, 0, 0], [0, 0, 80]], np.uint8)
    Image.fromarray(colours[VALUES % 3]).save(source / "masks/a.png")
    with pytest.raises(pcrecords.PackError) as error:
        pcrecords.pack(source, tmp_path / "out")
    assert "labelmap.txt" in error.value.rejected[0]["reason"]
    for name, text in [
        ("class_dict.csv", "name, r, g, b\r\nsky, 9, 9, 9\r\nroad, 200, 0, 0\r\ncar, 0, 0, 80\r\n"),
        ("labelmap.txt", "# label:color_rgb\nsky:9,9,9::\nroad:200,0,0::\ncar:0,0,80::\n"),
    ]:
        (source / name).write_text(text)
        pcrecords.pack(source, tmp_path / "out", overwrite=True)
        assert pcrecords.Dataset(tmp_path / "out").classes == ["sky", "road", "car"]
        assert np.array_equal(decoded(fields(tmp_path / "out")["a.jpg"]["mask"]), VALUES % 3)


@pytest.mark.filterwarnings("ignore:.*re-encoded")
def test_annotations_of_the_stored_image_are_turned_upright(source, tmp_path):
    drawn = np.zeros((10, 14), np.uint8)
    drawn[1:4, 2:7] = 1
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "cat"}]}
    names = {f"{n}.jpg": n for n in range(1, 9)} | {"9.png": 6}
    for name, orientation in names.items():
        image = Image.open(io.BytesIO(jpeg(orientation)))
        image.save(source / "images" / name, exif=image.getexif())
        with_palette(drawn).save(source / "masks" / f"{name[0]}.png")
        coco["images"].append({"id": name, "file_name": name, "width": 14, "height": 10})
        coco["annotations"].append(
            {"image_id": name, "category_id": 1, "bbox": [2, 1, 5, 3]}
            | {"keypoints": [2.5, 1.5, 2, 0, 0, 0], "segmentation": [[2, 1, 7, 1, 7, 4]]}
        )
    (tmp_path / "a.json").write_text(json.dumps(coco))
    corner = np.zeros_like(drawn)
    corner[1, 2] = 1

    def check(is_stored, **options):
        options["overwrite"] = True
        pcrecords.pack(source, tmp_path / "m", **options)
        pcrecords.pack(tmp_path / "a.json", tmp_path / "b", root=source / "images", **options)
        masks, objects = fields(tmp_path / "m"), fields(tmp_path / "b")
        for name, orientation in names.items():
            orientation = orientation if is_stored(orientation) else 1
            assert np.array_equal(decoded(masks[name]["mask"]), turned(drawn, orientation))
            box = Image.fromarray(turned(drawn, orientation)).getbbox()
            assert objects[name]["boxes"].tolist() == [list(box)]
            (polygon,) = np.reshape(objects[name]["segmentation"], (1, 3, 2))
            assert [*polygon.min(0), *polygon.max(0)] == list(box)
            ((y, x),) = np.argwhere(turned(corner, orientation))
            assert objects[name]["keypoints"].tolist() == [[x + 0.5, y + 0.5, 2, 0, 0, 0]]

    # The sizes tell the frame only where the sides swap.
    with pytest.warns(UserWarning, match='"2.jpg", "3.jpg", "4.jpg", whose.*stored_frame'):
        check(lambda orientation: orientation >= 5)
    check(lambda _: True, stored_frame=True)


def test_a_writer_stores_arrays_and_images_as_png(tmp_path):
    short_palette = Image.fromarray(VALUES).convert("P")
    short_palette.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    wide = VALUES.astype(np.int64) * 200
    masks = {
        "uint8": (VALUES, VALUES),
        "bool": (VALUES > 1, VALUES > 1),
        "int64": (wide, wide),
        "channel": (VALUES[None], VALUES),
        "strided": (VALUES.T.copy().T, VALUES),
        "gray": (Image.fromarray(VALUES), VALUES),
        "palette": (short_palette, VALUES),
        "int32": (Image.fromarray(wide.astype(np.int32)), wide),
    }
    with pcrecords.Writer(tmp_path) as writer:
        for key, (mask, _) in masks.items():
            rows = np.ones((2, 4), np.uint8)
            writer.add(key, jpeg(), fields={"mask": mask, "parts": VALUES, "rows": rows})
    for key, packed in fields(tmp_path).items():
        assert np.array_equal(decoded(packed["mask"]), masks[key][1]), key
        assert np.array_equal(packed["parts"], VALUES)
        assert packed["rows"].shape == (2, 4)


def test_a_writer_names_a_mask_that_does_not_fit(tmp_path):
    with pcrecords.Writer(tmp_path / "a", masks="seg") as writer:
        for image, mask, words in [
            (jpeg(), VALUES[1:], "14×9, and the upright image is 14×10"),
            (jpeg(6), Image.fromarray(VALUES), "turn it"),
            (np.zeros((10, 14), np.uint8), VALUES.astype(int) - 1, "-1 to 254"),
            (jpeg(), VALUES / 2, "whole numbers"),
            (jpeg(), Image.new("RGB", (14, 10)), "class numbers"),
        ]:
            with pytest.raises(ValueError, match=f"sample 'a', field 'seg'.*{words}"):
                writer.add("a", image, fields={"seg": mask})
        writer.add("a", jpeg(6), fields={"seg": VALUES.T.astype(float), "mask": VALUES.T})
    (packed,) = fields(tmp_path / "a").values()
    assert np.array_equal(decoded(packed["seg"]), VALUES.T)
    assert np.array_equal(packed["mask"], VALUES.T)


def test_rows_that_are_only_called_mask_are_stored_as_before(tmp_path):
    with pcrecords.Writer(tmp_path) as writer, pytest.warns(UserWarning, match="'a'.*is 2×2"):
        writer.add("a", jpeg(), fields={"mask": np.array([[1, 0], [0, 1]])})
    assert fields(tmp_path)["a"]["mask"].tolist() == [[1, 0], [0, 1]]


def test_a_writer_takes_samples_without_objects(tmp_path):
    with pcrecords.Writer(tmp_path) as writer:
        for key, boxes, labels, keypoints in [
            ("one", [[1, 2, 3.5, 4]], [7], np.ones((1, 2, 3))),
            ("arrays", np.zeros((0, 4)), np.array([]), np.zeros((0, 2, 3))),
            ("lists", [], [], []),
        ]:
            values = {"boxes": boxes, "box_labels": labels, "keypoints": keypoints}
            writer.add(key, jpeg(), fields=values)
    packed = fields(tmp_path)
    assert packed["one"]["box_labels"].dtype == np.int64
    assert packed["one"]["keypoints"].shape == (1, 6)
    assert packed["arrays"]["boxes"].shape == (0, 4)
    assert packed["lists"]["boxes"].size == 0

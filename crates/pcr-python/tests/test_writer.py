"""Samples from a Python loop, and their fields in batches."""

import io
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from support import contents, difference, drawing

import pcrecords
import pcrecords.torch

FIELDS = {
    "age": ("int", -(2**63)),
    "weight": ("float", 0.1),
    "tags": ("ints", [3, 1, 2**62]),
    "boxes": ("floats", [[0, 0.5, 1, math.inf], [2, 3, 4, 5]]),
    "caption": ("text", "émeu\n<b>"),
    "extra": ("json", {"a": [1, None, True], "big": 2**70}),
    "ragged": ("json", [[1], [2, 3]]),
    "inexact": ("json", [0.5, 2**53 + 1]),
    "flag": ("json", True),
    "mask": ("bytes", bytes(range(256)) * 40),
}


def jpeg(seed):
    file = io.BytesIO()
    drawing(seed, (96, 80)).save(file, "JPEG", quality=95)
    return file.getvalue()


def plain(value):
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def write(path, numbers, **options):
    with pcrecords.Writer(path, **options) as writer:
        for n in numbers:
            fields = {name: value for name, (_, value) in FIELDS.items() if n % 2}
            writer.add(f"{n}.jpg", jpeg(n), f"class {n // 8}", fields=fields | {"n": n})
    return writer.summary


def test_fields_of_every_type_come_back_exactly(tmp_path):
    assert write(tmp_path, range(8))["samples"] == 8
    data = pcrecords.Dataset(tmp_path)
    assert data.fields == {name: kind for name, (kind, _) in FIELDS.items()} | {"n": "int"}
    for level in 1, "full":
        loader = pcrecords.torch.Loader(data, 8, size=8, level=level, fields=data.fields)
        [(_, _, batch)] = loader.with_details()
        numbers = batch.fields["n"]
        assert type(numbers) is np.ndarray and numbers.dtype == np.int64
        assert [f"{n}.jpg" for n in numbers] == [data.key(id) for id in batch.ids]
        for name, (_, value) in FIELDS.items():
            expected = [value if n % 2 else None for n in numbers]
            assert [plain(each) for each in plain(batch.fields[name])] == expected
            assert [plain(data.field(id, name)) for id in batch.ids] == expected


def test_a_missing_number_cannot_pass_for_one(tmp_path):
    write(tmp_path / "a", range(2))
    [batch] = pcrecords.Loader(tmp_path / "a", 2, size=8, fields=["AGE", "Weight", "n"])
    lacking = batch.fields["n"].tolist().index(0)
    assert torch.as_tensor(batch.fields["Weight"])[lacking].isnan()
    assert torch.as_tensor(batch.fields["AGE"])[lacking] == -(2**63)
    with pcrecords.Writer(tmp_path / "b") as writer:
        writer.add("a", jpeg(0), fields={"weight": batch.fields["Weight"][lacking]})
    assert pcrecords.Dataset(tmp_path / "b").fields == {}


def test_the_tuner_can_take_its_targets_from_fields(tmp_path):
    def loss(model, images, _, batch):
        return (
            (model(images.flatten(1))[:, 0] - torch.from_numpy(batch.fields["n"])).square().mean()
        )

    write(tmp_path, range(8))
    loader = pcrecords.torch.Loader(tmp_path, 4, size=8, fields="n")
    options = {"with_details": True, "warm_up": 0, "threshold": -1}
    assert pcrecords.torch.GradientTuner(loader, torch.nn.Linear(192, 1), loss, **options).step()
    assert loader.level == 1


def test_a_large_field_costs_reads_only_when_asked_for(tmp_path):
    write(tmp_path, range(8))
    for fields, more in ((), 0), ("caption", 0), (["mask"], 4 * 10241):
        loader = pcrecords.Loader(tmp_path, 8, size=8, fields=fields, threads=1)
        assert len(next(iter(loader)).fields) == bool(fields)
        assert loader.stats()["bytes_read"] == loader.dataset.level_bytes("full") + more
    with pytest.raises(ValueError, match='no field "masks"'):
        pcrecords.Loader(tmp_path, 8, fields="masks")


def test_arrays_and_tensors_keep_their_values_and_rows(tmp_path):
    fields = {
        "rows": np.arange(6, dtype=np.uint8).reshape(3, 2)[:, ::-1],
        "none": np.zeros((0, 4), np.float32),
        "tensor": torch.tensor([0.25, -1.0]),
        "scalar": np.float32(0.5),
        "unsigned": np.array([2**64 - 1], np.uint64),
    }
    with pcrecords.Writer(tmp_path) as writer:
        writer.add("a", jpeg(0), np.int16(-7), fields=fields)
    data = pcrecords.Dataset(tmp_path)
    assert data.label(0) == -7 and data.field(0, "none").shape == (0, 4)
    for name, value in fields.items():
        assert plain(data.field(0, name)) == value.tolist()


def test_images_may_be_files_paths_arrays_or_pil_images(tmp_path):
    picture = drawing(0, (96, 80))
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    turned = picture.copy()
    turned.getexif()[0x0112] = 6
    images = {
        "bytes": (jpeg(0), Image.open(tmp_path / "a.jpg")),
        "path": (tmp_path / "a.jpg", Image.open(tmp_path / "a.jpg")),
        "array": (np.asarray(picture)[:, ::-1], ImageOps.mirror(picture)),
        "gray": (np.asarray(picture.convert("L")), picture.convert("L")),
        "palette": (picture.quantize(), picture.quantize()),
        "cmyk": (picture.convert("CMYK"), picture),
        "padded": (picture.convert("RGBX"), picture),
        "turned": (turned, ImageOps.exif_transpose(turned)),
    }
    with pcrecords.Writer(tmp_path / "out") as writer:
        for key, (image, _) in images.items():
            writer.add(key, image)
    assert writer.summary["reencoded"] == 6
    data = pcrecords.Dataset(tmp_path / "out")
    for id, (key, (_, expected)) in zip(data.ids(images), images.items(), strict=True):
        ours = data.image(id, apply_orientation=True)
        assert difference(ours, expected.convert("RGB")) < (0.1 if key in ("bytes", "path") else 5)


def test_a_refused_sample_leaves_the_writer_usable(tmp_path):
    with pcrecords.Writer(tmp_path, classes=["z", "a"], on_error="skip") as writer:
        for image, fields in [(np.zeros((4, 4)), {}), (jpeg(0), {"f": object()}), (None, {})]:
            with pytest.raises(TypeError, match="sample 'bad'"):
                writer.add("bad", image, fields=fields)
        with pytest.raises(ValueError, match="none of the 2 classes"):
            writer.add("bad", jpeg(0), 2)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda n: writer.add(str(n), jpeg(n), "za"[n % 2]), range(6)))
        writer.add("broken", b"\xff\xd8", "a")
        with pytest.warns(UserWarning, match="'broken'"):
            writer.finish()
    data = pcrecords.Dataset(tmp_path)
    assert data.classes == ["z", "a"]
    assert data.labels()[data.ids(map(str, range(6)))].tolist() == [0, 1] * 3
    with pytest.raises(ValueError, match="finished"):
        writer.add("late", jpeg(0))


def test_an_exception_in_the_block_leaves_no_dataset(tmp_path):
    with pytest.raises(KeyError), pcrecords.Writer(tmp_path / "out") as writer:
        writer.add("a", jpeg(0))
        raise KeyError
    with pytest.raises(FileNotFoundError):
        pcrecords.Dataset(tmp_path / "out")
    assert write(tmp_path / "out", range(2))["samples"] == 2


def test_a_job_saved_before_an_append_resumes_on_its_own_samples(tmp_path, caplog):
    write(tmp_path, range(8, 16))
    old = pcrecords.Loader(tmp_path, 2, size=8)
    batches = iter(old)
    next(batches)
    state, rest = old.state_dict(), contents(batches) + contents(old)
    assert write(tmp_path, range(8), append=True)["added"] == 8
    new = pcrecords.Loader(tmp_path, 2, size=8)
    assert (len(new), new.dataset.classes) == (8, ["class 1", "class 0"])
    new.load_state_dict(state)
    assert len(new) == 4 and contents(new) + contents(new) == rest
    assert "appended since" in caplog.text


def test_a_long_run_of_tiny_images_streams_whole(tmp_path):
    files = [io.BytesIO() for _ in range(7)]
    for shade, file in enumerate(files):
        Image.new("L", (8, 8), 30 * shade).save(file, "JPEG")
    with pcrecords.Writer(tmp_path) as writer:
        for n in range(2500):
            writer.add(str(n), files[n % 7].getvalue(), n % 7)
    [batch] = pcrecords.Loader(tmp_path, 2500, size=1, order="streaming")
    assert sorted(batch.ids) == list(range(2500))
    assert (batch.images[:, 0, 0, 0] == 30 * batch.labels).all()


def test_damage_is_skipped_and_counted_on_request(damaged):
    location, key = damaged
    loader = pcrecords.Loader(location, 17, size=8, task="eval", on_damage="skip")
    with pytest.warns(UserWarning, match=key):
        batches = list(loader)
    assert [batch.skipped.tolist() for batch in batches] == [[], [20], []]
    assert batches[1].padding.nonzero()[0].tolist() == [3] and 20 not in batches[1].ids
    assert loader.stats()["skipped"] == 1


def test_one_path_may_be_added_for_frame_after_frame(tmp_path):
    for name, reuses_path in [("paths", True), ("bytes", False)]:
        with pcrecords.Writer(tmp_path / name) as writer:
            for index in range(10):
                frame = tmp_path / "frame.bmp"
                drawing(index, (16, 16)).save(frame)
                writer.add(str(index), frame if reuses_path else frame.read_bytes())
    paths, given = pcrecords.Dataset(tmp_path / "paths"), pcrecords.Dataset(tmp_path / "bytes")
    assert [paths.jpeg(id) for id in range(10)] == [given.jpeg(id) for id in range(10)]
    assert len({paths.jpeg(id) for id in range(10)}) == 10


def test_a_url_is_not_taken_for_a_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for url in ["s3:/bucket/a", Path("gs://bucket/a")]:
        with pytest.raises(ValueError, match="lost a slash"):
            pcrecords.Writer(url)
        with pytest.raises(ValueError, match="lost a slash"):
            pcrecords.pack(folder, url)
    assert not list(tmp_path.iterdir())

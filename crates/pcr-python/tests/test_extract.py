"""Packing with and without originals, and writing them to a folder."""

import numpy as np
import pytest
from PIL import Image

import pcrecords

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), dtype=np.uint8)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    for name in ["a.jpg", "b.png", "c.webp"]:
        Image.fromarray(PIXELS).save(tmp_path / "source" / name)
    return tmp_path / "source"


@pytest.mark.filterwarnings("error")
def test_the_source_files_come_back_and_nothing_is_called_lossy(source, tmp_path):
    summary = pcrecords.pack(source, tmp_path / "out")
    assert (summary["originals"], summary["reencoded"], summary["lossy"]) == (3, 2, 0)
    written = pcrecords.extract(tmp_path / "out", tmp_path / "back", originals=True)
    assert files(tmp_path / "back") == files(source)
    assert (written["files"], written["bytes"]) == (3, summary["source_bytes"])

    pcrecords.extract(pcrecords.Dataset(tmp_path / "out"), tmp_path / "levels", level=1)
    assert all(file.startswith(b"\xff\xd8") for file in files(tmp_path / "levels").values())
    with pytest.raises(FileExistsError):
        pcrecords.extract(tmp_path / "out", tmp_path / "back")
    with pytest.raises(ValueError, match="not both"):
        pcrecords.extract(tmp_path / "out", tmp_path / "other", originals=True, level=1)


def test_a_dataset_without_originals_says_so(source, tmp_path):
    with pytest.raises(ValueError, match="neither keep nor drop"):
        pcrecords.pack(source, tmp_path / "out", originals="all")
    with pytest.warns(UserWarning, match="2 of the dataset's images are re-encoded"):
        pcrecords.pack(source, tmp_path / "out", originals="drop")
    with pytest.raises(pcrecords.PackError, match="holds no originals"):
        pcrecords.extract(tmp_path / "out", tmp_path / "back", originals=True)

    with pcrecords.Writer(tmp_path / "out", append=True, originals="keep") as writer:
        writer.add("pixels", PIXELS[:9])
    with pytest.warns(UserWarning, match="3 of the samples have no original"):
        written = pcrecords.extract(tmp_path / "out", tmp_path / "back", originals=True)
    assert written["missing"] == ["a.jpg", "b.png", "c.webp"]
    with Image.open(tmp_path / "back" / "pixels.png") as image:
        assert np.array_equal(image, PIXELS[:9])


def test_a_window_scales_16_bits(tmp_path):
    values = np.arange(0, 6000, 10, dtype=np.uint16).reshape(20, 30)
    Image.fromarray(values).save(tmp_path / "scan.png")
    with pytest.raises(ValueError, match="not a window"):
        pcrecords.Writer(tmp_path / "out", window=(0.5, 70000))
    with pcrecords.Writer(tmp_path / "out", window=(1001, 4096)) as writer:
        writer.add("scan.png", tmp_path / "scan.png")
    expected = np.floor(np.clip((values - 1001.0) / 3095, 0, 1) * 255 + 0.5)
    assert np.array_equal(pcrecords.Dataset(tmp_path / "out").image(0)[..., 0], expected)

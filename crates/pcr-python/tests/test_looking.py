"""Samples by id or key, how they show in a notebook, and the dataset as a table."""

import base64
import io
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from support import CLASSES, SAMPLES, difference, drawing

import pcrecords

HOSTILE = '<script>alert("&amp;")</script> $x$'


class Page(HTMLParser):
    def __init__(self, sample):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(sample._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            file = base64.b64decode(dict(attributes)["src"].partition(",")[2])
            self.picture = Image.open(io.BytesIO(file))

    def handle_data(self, text):
        self.texts.append(text)


def test_a_sample_is_found_by_id_or_key(data, folder):
    sample = data["émeu/5.jpg"]
    upright = ImageOps.exif_transpose(Image.open(folder / sample.key))
    assert (sample.key, sample.label, sample.class_name) == ("émeu/5.jpg", 2, "émeu")
    assert (sample.size, sample.orientation, sample.fields) == (upright.size, 6, {})
    assert sample == data[np.int64(sample.id)] == data[sample.id - SAMPLES]
    assert np.array_equal(Page(sample).picture, upright)
    assert "'émeu/5.jpg'" in repr(sample) and sample.jpeg(2) == data.jpeg(sample.id, 2)
    assert [sample.key for sample in data] == data.keys()
    assert "ant/0.jpg" in data and "ant" not in data
    assert pickle.loads(pickle.dumps(data))["émeu/5.jpg"].id == sample.id
    for missing, error in [("ant", KeyError), (SAMPLES, IndexError), (1.0, TypeError)]:
        with pytest.raises(error):
            data[missing]


def test_text_stays_text_and_a_large_image_is_shrunk(tmp_path):
    image = drawing(0, (1030, 61))
    with pcrecords.Writer(tmp_path / "out") as writer:
        writer.add(HOSTILE, image, f"class {HOSTILE}", fields={"note": HOSTILE, "raw": b"<b>"})
    page = Page(pcrecords.Dataset(tmp_path / "out")[0])
    assert page.tags == {"div", "img", "table", "tr", "th", "td", "pre"}
    assert page.texts.count(HOSTILE) == 2 and {f"class {HOSTILE}", "3 bytes"} < set(page.texts)
    assert difference(page.picture, image.reduce(3)) < 0.5


def test_labels_are_columns(data):
    table = pd.DataFrame(data.columns())
    assert list(table) == ["key", "label", "class", "width", "height"]
    assert table["key"].tolist() == data.keys() and table["label"].dtype == np.int64
    assert table["class"].tolist() == [CLASSES[label] for label in data.labels()]
    assert tuple(table.loc[7, ["width", "height"]]) == data.size(7)


def test_small_fields_are_columns_and_large_ones_can_be_asked_for(tmp_path):
    def fields(n):
        always = {"width": n / 2, "boxes": [[n, 1, 2, 3]], "essay": str(n) * 3000, "raw": b"1"}
        return always | ({"post": 2**60 + n, "age": n, "tags": {"n": n}} if n else {})

    with pcrecords.Writer(tmp_path / "out", record_size="8kB") as writer:
        for n in range(6):
            writer.add(str(n), drawing(n, (8, 8)), fields=fields(n))
    data = pcrecords.Dataset(tmp_path / "out")
    table = pd.DataFrame(data.columns()).set_index("key").sort_index()
    assert set(table) == {"label", "pcr_width", "height", "width", "boxes", "post", "age", "tags"}
    assert table["label"].isna().all() and table["age"].isna().tolist() == [True] + [False] * 5
    assert table["post"].tolist() == [None, *range(2**60 + 1, 2**60 + 6)]
    assert table.loc["3", "tags"] == {"n": 3} and table.loc["3", "width"] == 1.5
    assert table.loc["3", "boxes"].tolist() == [[3, 1, 2, 3]]
    assert data.columns("essay")["essay"] == [key * 3000 for key in data.keys()]
    with pytest.raises(ValueError, match="essay"):
        data.columns(["esay"])

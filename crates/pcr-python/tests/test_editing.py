import shutil

import numpy as np
import pandas as pd
import pytest
from support import SAMPLES

import pcrecords


@pytest.fixture
def copy(location, tmp_path):
    return shutil.copytree(location, tmp_path / "copy.pcr")


def facts(location, key, *fields):
    data = pcrecords.Dataset(location)
    id = data.keys().index(key)
    return [data.label(id), *(data.field(id, name) for name in fields)]


@pytest.mark.parametrize("form", ["mapping", "rows", "frame", "index", "csv", "parquet"])
def test_changes_come_in_many_forms(copy, tmp_path, form):
    rows = [
        {"key": "ant/0.jpg", "label": 1, "weight": 0.5},
        {"key": "bee/1.jpg", "note": "blurred", "weight": 2},
    ]
    frame = pd.DataFrame(rows)
    frame.to_csv(tmp_path / "table.csv")
    frame.to_parquet(tmp_path / "table.parquet")
    changes = {
        "mapping": {row["key"]: {k: v for k, v in row.items() if k != "key"} for row in rows},
        "rows": iter(rows),
        "frame": frame,
        "index": frame.set_index("key"),
    }.get(form, tmp_path / f"table.{form}")
    if form in ("csv", "parquet"):
        with pytest.warns(UserWarning, match="2 of the cells .* change nothing"):
            summary = pcrecords.edit(copy, set=changes)
    else:
        summary = pcrecords.edit(copy, set=changes)
    assert (summary["relabelled"], summary["changed_values"]) == (1, 3)
    assert summary.keys() == pcrecords.EditSummary.__annotations__.keys()
    assert facts(copy, "ant/0.jpg", "note", "weight") == [1, None, 0.5]
    assert facts(copy, "bee/1.jpg", "note", "weight") == [1, "blurred", 2.0]


def test_labels_fields_classes_and_removals(copy):
    boxes = np.arange(8.0).reshape(2, 4)
    changes = {"ant/0.jpg": "moth", "ant/1.jpg": None, "ant/2.jpg": {"boxes": boxes, "old": b"x"}}
    pcrecords.edit(copy, set=changes, rename_class={"bee": "wasp"}, remove={"bee/3.jpg"})
    pcrecords.edit(copy, drop_field="old", set=pd.Series({"ant/3.jpg": np.int64(2)}))
    data = pcrecords.Dataset(copy)
    assert (list(data.classes), len(data)) == (["ant", "wasp", "émeu", "moth"], SAMPLES - 1)
    assert [facts(copy, f"ant/{n}.jpg")[0] for n in range(4)] == [3, None, 0, 2]
    assert list(data.fields) == ["boxes"] and (facts(copy, "ant/2.jpg", "boxes")[1] == boxes).all()


def test_mistakes_change_nothing(copy):
    before = sorted(copy.iterdir())
    for error, words, options in [
        (ValueError, "no such key", {"set": {"ant/0.jpg": "bee"}, "remove": ["ant/99.jpg"]}),
        (TypeError, "a key is text", {"remove": [3]}),
        (FileNotFoundError, "in a list", {"remove": "ant/0.jpg"}),
        (TypeError, "is no label", {"set": {"ant/0.jpg": 1.5}}),
        (ValueError, 'needs a "key"', {"set": pd.DataFrame({"label": [1]})}),
    ]:
        with pytest.raises(error, match=words):
            pcrecords.edit(copy, **options)
    assert pcrecords.edit(copy, remove=["ant/0.jpg"], dry_run=True)["removed"] == 1
    assert sorted(copy.iterdir()) == before


def test_whole_datasets_merge(location, copy, tmp_path):
    pcrecords.edit(copy, rename_class={"ant": "bee", "bee": "moth"})
    with pytest.raises(ValueError, match="keys in common"):
        pcrecords.merge([location, copy], tmp_path / "all")
    summary = pcrecords.merge([location, copy], tmp_path / "all", key_prefix=["", "b/"])
    assert summary["samples"] == 2 * SAMPLES
    keys = ["ant/0.jpg", "b/ant/0.jpg", "b/bee/0.jpg"]
    assert [facts(tmp_path / "all", key) for key in keys] == [[0], [1], [3]]

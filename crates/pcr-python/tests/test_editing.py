import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CLASSES, SAMPLES, contents, drawing, ids

import pcrecords


@pytest.fixture
def copy(location, tmp_path):
    return shutil.copytree(location, tmp_path / "copy.pcr")


def facts(location, key, *fields):
    data = pcrecords.Dataset(location)
    id = data.keys().index(key)
    return [data.label(id), *(data.field(id, name) for name in fields)]


def append(location, key):
    with pcrecords.Writer(location, append=True) as writer:
        writer.add(key, drawing(len(key), (64, 64)), "ant")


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


@pytest.mark.parametrize("order", ["global", "streaming", "locality"])
def test_a_job_resumes_across_edits_and_appends_but_not_a_removal(copy, data, order):
    def loader():
        window = {"window": "60kB"} if order == "streaming" else {}
        return pcrecords.Loader(copy, 4, size=16, order=order, seed=3, **window)

    first = loader()
    batches = iter(first)
    list(itertools.islice(batches, 3))
    state = first.state_dict()
    expected = contents(batches) + contents(first)

    append(copy, "before")
    # These go into the records' heads, which changes the sizes that windows are made from.
    pcrecords.edit(copy, set={key: {"label": "moth", "note": "n" * 60} for key in data.keys()})
    append(copy, "after")
    pcrecords.edit(copy, remove=["before"], rename_class={"moth": "fly"})
    resumed = loader()
    resumed.load_state_dict(state)
    batches = list(resumed) + list(resumed)
    assert contents(batches) == expected
    assert {label for batch in batches for label in batch.labels.tolist()} == {len(CLASSES)}

    pcrecords.edit(copy, remove=["ant/0.jpg", "bee/0.jpg"])
    with pytest.raises(ValueError, match="2 .*removed"):
        loader().load_state_dict(state)


def test_a_running_job_gets_the_old_data_or_a_clear_error(copy, data):
    opened = pcrecords.Dataset(copy)
    pcrecords.edit(copy, set=dict.fromkeys(data.keys(), "moth"))
    with pytest.raises(Exception, match="edited .*open it again"):
        list(pcrecords.Loader(opened, 4, size=16))


def test_whole_datasets_merge(location, copy, tmp_path):
    pcrecords.edit(copy, rename_class={"ant": "bee", "bee": "moth"})
    with pytest.raises(ValueError, match="keys in common"):
        pcrecords.merge([location, copy], tmp_path / "all")
    summary = pcrecords.merge([location, copy], tmp_path / "all", key_prefix=["", "b/"])
    assert summary["samples"] == 2 * SAMPLES
    keys = ["ant/0.jpg", "b/ant/0.jpg", "b/bee/0.jpg"]
    assert [facts(tmp_path / "all", key) for key in keys] == [[0], [1], [3]]


def test_a_released_state_resumes_on_the_committed_edit_of_its_dataset():
    fixtures = Path(__file__).parents[2] / "pcr-loader/tests/data"
    options = {"size": 16, "seed": 7, "order": "streaming", "window": 20_000, "tail": "pad"}
    loader = pcrecords.Loader(fixtures / "edited/dataset.pcr", 2, rank=1, world_size=2, **options)
    loader.load_state_dict(json.loads((fixtures / "v1/streaming.json").read_text()))
    rows = [line.split() for line in (fixtures / "v1/batches.txt").read_text().splitlines()]
    assert ids([*loader, *loader]) == [int(row[3]) for row in rows if row[0] == "streaming"]


def write(location, classes, label=None, **fields):
    with pcrecords.Writer(location, classes=classes) as writer:
        writer.add(location.name, drawing(0, (32, 32)), label, fields=fields)
    return location


@pytest.mark.filterwarnings("ignore:these classes have no samples")
def test_a_label_that_could_be_a_name_or_a_number_is_refused(tmp_path):
    location = write(tmp_path / "a", ["1", "10", "2"], "10")
    with pytest.raises(ValueError, match="could be the class '1'.*the class '10'"):
        pcrecords.edit(location, set={"a": 1})
    pcrecords.edit(location, set=[{"key": "a", "Label": "1"}])
    assert facts(location, "a") == [0]


@pytest.mark.filterwarnings("ignore:these classes have no samples")
def test_a_merge_keeps_each_box_with_its_class(tmp_path):
    boxes = [[0, 0, 5, 5], [6, 6, 20, 20]]
    a = write(tmp_path / "a", ["cat", "dog"], boxes=boxes, labels=[0, 1])
    b = write(tmp_path / "b", ["dog", "cat"], boxes=boxes, labels=[0, 1])
    pcrecords.merge([a, b], tmp_path / "both")
    assert facts(tmp_path / "both", "b", "labels")[1].tolist() == [1, 0]
    c = write(tmp_path / "c", ["cat", "dog"], "cat", boxes=boxes, box_labels=[0, 1])
    d = write(tmp_path / "d", ["dog", "cat"], "cat", boxes=boxes, box_labels=[0, 1])
    with pytest.raises(pcrecords.PackError, match="both labels and box labels"):
        pcrecords.merge([c, d], tmp_path / "neither")
    for first, second in (a, b), (c, d):
        with pytest.raises(pcrecords.PackError, match=f"{second.name}: its boxes may have class"):
            pcrecords.pack(second, tmp_path / "neither", classes_from=first)
        pcrecords.pack(second, tmp_path / "same", classes_from=second, overwrite=True)


def test_packing_a_dataset_over_itself_loses_nothing_unasked(copy, folder, tmp_path):
    before = pcrecords.Dataset(copy).id
    with pytest.raises(FileExistsError, match="no originals"):
        pcrecords.pack(copy, copy, overwrite=True, max_side=512)
    (tmp_path / "more/ant").mkdir(parents=True)
    shutil.copy(folder / "bee/0.jpg", tmp_path / "more/ant/0.jpg")
    with pytest.raises(pcrecords.PackError, match="ant/0.jpg"):
        pcrecords.pack([tmp_path / "more", copy], copy, overwrite=True)
    assert pcrecords.Dataset(copy).id == before

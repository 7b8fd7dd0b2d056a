import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import CLASSES, SAMPLES

import pcrecords


def test_keys_and_labels_agree_singly_and_in_bulk(data, folder):
    keys = data.keys()
    assert (len(data), data.classes, data.train_size) == (SAMPLES, CLASSES, 64)
    assert keys == [data.key(id) for id in range(SAMPLES)]
    assert data.labels().tolist() == [CLASSES.index(key.split("/")[0]) for key in keys]
    assert data.labels().tolist() == [data.label(id) for id in np.arange(SAMPLES)]
    assert data.ids(reversed(keys)).tolist() == list(reversed(range(SAMPLES)))
    files = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
    assert [keys[id] for id in data.source_order()] == files != keys


def test_the_full_level_has_the_sources_pixels(data, folder):
    for id, key in enumerate(data.keys()):
        source = Image.open(folder / key)
        assert np.array_equal(Image.open(io.BytesIO(data.jpeg(id))), source)
        assert np.array_equal(data.image(id), source.convert("RGB"))
        upright = ImageOps.exif_transpose(source).convert("RGB")
        assert np.array_equal(data.image(id, apply_orientation=True), upright)


def test_lower_levels_are_smaller_pictures_of_the_same_size(data):
    id = data.ids(["ant/12.jpg"])[0]
    files = [data.jpeg(id, level) for level in (1, "standard", "full")]
    assert len(files[0]) < len(files[1]) < len(files[2])
    assert len({Image.open(io.BytesIO(file)).size for file in files}) == 1
    assert data.level_bytes("standard") == data.level_bytes(data.standard_level)
    assert data.level_bytes(1) < data.level_bytes("full")


def test_what_does_not_exist_is_named(data, tmp_path):
    for id in (-1, SAMPLES, 2**70):
        with pytest.raises(IndexError, match=f"no id {id}"):
            data.jpeg(id)
    for level in ("best", 0, -1, 200, True, 1.5):
        with pytest.raises(ValueError, match="level"):
            data.jpeg(0, level)
    with pytest.raises(ValueError, match="ant/none.jpg"):
        data.ids(["ant/none.jpg"])
    with pytest.raises(FileNotFoundError, match="nowhere"):
        pcrecords.Dataset(tmp_path / "nowhere")


def test_a_pickle_outlives_a_change_of_folder_but_not_of_content(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pcrecords.pack(folder, "here.pcr")
    data = pcrecords.Dataset("here.pcr")
    monkeypatch.chdir(folder)
    pickled = pickle.dumps(data)
    assert pickle.loads(pickled).jpeg(3) == data.jpeg(3)
    pcrecords.pack(folder, tmp_path / "here.pcr", seed=1, overwrite=True)
    with pytest.raises(pcrecords.DatasetError, match="has changed"):
        pickle.loads(pickled)


def test_damage_names_the_sample(damaged):
    location, key = damaged
    with pytest.raises(pcrecords.SampleError, match="damaged") as error:
        pcrecords.Dataset(location).image(20)
    copy = pickle.loads(pickle.dumps(error.value))
    assert (copy.id, copy.key, str(copy)) == (20, key, str(error.value))
    assert key in str(copy)


def test_a_record_that_is_emptied_in_use_raises(folder, tmp_path):
    location = tmp_path / "copy.pcr"
    pcrecords.pack(folder, location, train_size=64)
    data = pcrecords.Dataset(location)
    loader = pcrecords.Loader(data, 4, size=16)
    assert data.jpeg(20) and list(loader)
    (record,) = location.glob("*.rec")
    record.write_bytes(b"")
    for read in (lambda: data.jpeg(20), lambda: data.image(20), lambda: list(loader)):
        with pytest.raises(pcrecords.DatasetError, match=record.name):
            read()


def test_a_batch_has_its_fields_under_the_names_that_were_asked(folder, tmp_path):
    with pcrecords.Writer(tmp_path / "set.pcr") as writer:
        writer.add("a", folder / "ant" / "0.jpg", fields={"Age": 3, "name": "Ann"})
    loader = pcrecords.Loader(tmp_path / "set.pcr", 1, size=16, fields=["NAME", "age", "Age"])
    fields = {name: list(column) for name, column in next(iter(loader)).fields.items()}
    assert fields == {"NAME": ["Ann"], "age": [3], "Age": [3]}

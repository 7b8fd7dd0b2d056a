"""What a release wrote must give the same samples, pixels and batches in every later one."""

import json
import shutil

import pytest
import released
from released import DATASETS, FOLDER

import pcrecords


def recorded(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_keeps_its_pixels_at_every_level(name):
    assert released.pixels(pcrecords.Dataset(DATASETS[name])) == recorded("pixels")[name]


@pytest.mark.parametrize(("name", "fitted"), [("fitted", 8), ("annotated", 0)])
def test_a_dataset_opens_whole(name, fitted):
    data = pcrecords.Dataset(DATASETS[name])
    assert data.fitted_for_midpoint == fitted
    assert released.samples(data) == recorded("samples")[name]


def test_parts_still_merge(tmp_path):
    parts = shutil.copytree(FOLDER / "parts", tmp_path / "parts")
    pcrecords.merge(parts, parts)
    assert released.samples(pcrecords.Dataset(parts)) == recorded("samples")["parts"]


@pytest.mark.parametrize("name", ["recipes", "annotations", "blend-classes"])
def test_a_state_resumes_with_the_same_draws(name):
    loader = released.loaders()[name]
    loader.load_state_dict(recorded("states")[name])
    found, expected = released.batches([*loader, *loader]), recorded("batches")[name]
    assert found.keys() == expected.keys()
    for row, values in expected.items():
        tolerance = {"means": 1, "mask": 1}.get(row, 0.011)
        assert found[row] == pytest.approx(values, abs=tolerance), row

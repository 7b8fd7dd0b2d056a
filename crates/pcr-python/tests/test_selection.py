from collections import Counter

import numpy as np
import pytest
from support import PER_CLASS, SAMPLES, ids

from pcrecords import Loader

KEYS = ["émeu/3.jpg", "ant/0.jpg", "bee/16.jpg"]


def loaded(data, **options):
    return ids(Loader(data, 4, size=8, tail="keep", **options))


def test_a_subset_goes_by_key_id_or_mask(data):
    chosen = data.ids(KEYS)
    for subset in (KEYS, iter(KEYS), np.array(KEYS), chosen, chosen.tolist()):
        assert loaded(data, task="eval", subset=subset) == chosen.tolist()
    assert loaded(data, task="eval", subset=set(KEYS)) == data.ids(sorted(KEYS)).tolist()
    bees = loaded(data, subset=data.labels() == 1)
    assert len(set(bees)) == len(bees) == PER_CLASS
    assert {data.label(id) for id in bees} == {1}


def test_weights_go_by_key_or_id(data):
    by_id = np.array([0.0, 1.0, 3.0])[data.labels()]
    drawn = loaded(data, weights=by_id, epoch_size=400)
    labels = Counter(data.labels()[drawn].tolist())
    assert (len(drawn), labels[0]) == (400, 0)
    assert abs(labels[2] - 300) < 20
    for weights in (dict(zip(data.keys(), by_id, strict=True)), dict(enumerate(by_id))):
        assert loaded(data, weights=weights, epoch_size=400) == drawn


def test_weights_need_cover_only_the_subset(data):
    drawn = loaded(data, subset=KEYS[:2], weights={KEYS[0]: 1, KEYS[1]: 0}, epoch_size=5)
    assert [data.key(id) for id in drawn] == [KEYS[0]] * 5


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"subset": "ant/0.jpg"}, "list of keys"),
        ({"subset": ["ant/none.jpg"]}, "ant/none.jpg"),
        ({"subset": ["ant/0.jpg", 1]}, "only keys"),
        ({"subset": [1.5]}, "only keys"),
        ({"subset": [-1]}, "id -1"),
        ({"subset": [SAMPLES]}, f"id {SAMPLES}"),
        ({"subset": [True, False]}, "mask of 2"),
        ({"subset": []}, "no samples"),
        ({"weights": {"ant/0.jpg": 1}}, f"{SAMPLES - 1} samples have none"),
        ({"weights": [1, 2]}, "weights"),
        ({"weights": [-1] * SAMPLES}, "weights"),
    ],
)
def test_a_wrong_selection_is_refused(data, options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        loaded(data, **options)

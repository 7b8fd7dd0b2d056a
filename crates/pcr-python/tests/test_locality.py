"""The locality order and peer exchange, in one torchrun job of four ranks."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import linux_only, run, torchrun

import pcrecords.torch

pytestmark = linux_only


@pytest.fixture(scope="module")
def ranks(location, tmp_path_factory):
    output = tmp_path_factory.mktemp("locality")
    run(torchrun(4, Path(__file__).with_name("locality_scenarios.py"), location, output))
    return [json.loads((output / f"{rank}.json").read_text()) for rank in range(4)]


def global_batches(ranks, name, epoch):
    steps = zip(*(rank[name][epoch]["steps"] for rank in ranks), strict=True)
    return [sorted(sample for batch in step for sample in batch) for step in steps]


def total(ranks, name, epoch, counter):
    return sum(rank[name][epoch][counter] for rank in ranks)


@pytest.mark.parametrize("name", ["storage", "peers"])
def test_batches_and_weights_are_those_of_the_global_order(ranks, name):
    for epoch in range(2):
        assert global_batches(ranks, name, epoch) == global_batches(ranks, "global", epoch)
    assert ranks[0][name][0]["steps"] != ranks[0]["global"][0]["steps"]
    change = ranks[0]["weights"]
    assert np.abs(change["global"]).max() > 0.01
    np.testing.assert_allclose(change[name], change["global"], atol=1e-5)


def test_peers_carry_what_storage_would(ranks):
    assert total(ranks, "peers", 1, "bytes_read") == 0
    moved = total(ranks, "peers", 1, "bytes_from_peers")
    assert 0 < moved <= total(ranks, "storage", 1, "bytes_read")


def test_the_exchange_outlasts_an_epoch_that_all_ranks_leave(ranks):
    assert sum(rank["after_a_break"]["bytes_read"] for rank in ranks) == 0
    assert sum(rank["after_a_break"]["bytes_from_peers"] for rank in ranks) > 0


def test_a_rank_that_iterates_again_after_an_error_keeps_its_place(ranks):
    assert [rank["steps_after_an_error"] for rank in ranks] == [3] * 4
    assert global_batches(ranks, "retried", 0) == global_batches(ranks, "global", 1)


def test_storage_stands_in_for_a_silent_or_dead_peer(ranks):
    assert global_batches(ranks, "silent", 0) == global_batches(ranks, "global", 0)
    for rank in ranks[:3]:
        assert [e["steps"] for e in rank["dead"]] == [e["steps"] for e in rank["storage"]]
    assert total(ranks[:3], "dead", 1, "bytes_read") > 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"order": "global"}, "the locality order and a cache"),
        ({"cache_size": None}, "the locality order and a cache"),
        ({"peer_timeout": 0}, "peer_timeout"),
        ({"rank": 0, "world_size": 2}, "init_process_group"),
    ],
)
def test_an_exchange_that_cannot_work_is_refused(location, options, named):
    options = {"order": "locality", "cache_size": "1MB", "size": 8} | options
    with pytest.raises(ValueError, match=named):
        pcrecords.torch.Loader(location, 2, peer_exchange=True, **options)

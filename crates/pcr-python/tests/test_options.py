"""The loaders' options, and the answers to common mistakes."""

import inspect

import numpy as np
import pytest

import pcrecords
import pcrecords.torch

both_loaders = pytest.mark.parametrize("kind", [pcrecords.Loader, pcrecords.torch.Loader])


def test_the_torch_loader_spells_out_every_option_with_the_same_default():
    def defaults(kind):
        return {name: each.default for name, each in inspect.signature(kind).parameters.items()}

    plain, torch = defaults(pcrecords.Loader), defaults(pcrecords.torch.Loader)
    assert {name: torch[name] for name in plain} == plain | {"channels_last": False}
    assert inspect.getfullargspec(inspect.unwrap(pcrecords.torch.Loader.__init__)).varkw is None


@both_loaders
def test_data_loader_options_name_their_equivalents(data, kind):
    with pytest.raises(TypeError, match="num_workers.*threads=.*shuffle.*order=.*drop_last.*tail="):
        kind(data, 8, num_workers=4, shuffle=True, drop_last=True)
    with pytest.raises(TypeError, match="levle"):
        kind(data, 8, levle=3)


@both_loaders
def test_a_mean_on_the_byte_scale_warns(data, kind):
    for options in {"mean": np.array([123.7, 116.3, 103.5])}, {"std": (58.4, 57.1, 57.4)}:
        with pytest.warns(UserWarning, match="divide mean and std by 255") as caught:
            kind(data, 8, dtype="float32", **options)
        assert [warning.filename for warning in caught] == [__file__]
    kind(data, 8, dtype="float32", mean=(1, 1, 1), std=(2, 2, 2))


def test_the_binding_refuses_an_option_that_it_does_not_know(data):
    class Newer(pcrecords.Loader):
        def _build(self, options):
            super()._build(options | {"sharpen": None})

    with pytest.raises(TypeError, match="unknown option 'sharpen'"):
        Newer(data, 8)
    with pytest.raises(TypeError, match="unknown option 'treshold'"):
        pcrecords._native.Tuner({"treshold": 0.5})

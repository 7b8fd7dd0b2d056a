"""Pinning, sending ahead and normalising on the device, with a fake GPU and with a real one."""

import threading
import time
from contextlib import contextmanager
from itertools import islice

import pytest
import scenes
import torch
from support import wait_until
from torchvision import transforms

import pcrecords
from pcrecords.torch import Loader, _transfer

GPU = torch.device("cuda", 1)


class FakeStream:
    """Work on it is a list of tensors. An event is the work so far."""

    def __init__(self, device=None):
        self.work, self.awaited, self.in_use = [], [], []

    def record_event(self):
        return list(self.work)

    def wait_event(self, event):
        self.awaited += event


class FakeCuda(threading.local):
    """Stands for `torch.cuda`. As there, the current device and stream are each thread's own."""

    Stream = FakeStream

    def __init__(self, compute):
        self.index, self.active = 0, compute

    def current_device(self):
        return self.index

    def current_stream(self, device):
        return self.active

    @contextmanager
    def device(self, device):
        before, self.index = self.index, device.index
        yield
        self.index = before

    @contextmanager
    def stream(self, stream):
        before, self.active = self.active, stream
        yield
        self.active = before


@pytest.fixture
def compute(monkeypatch):
    """The trainer's stream. A tensor notes the thread and device under which it was pinned."""
    compute, to = FakeStream(), torch.Tensor.to
    cuda = FakeCuda(compute)
    cuda.index = GPU.index

    def pin(tensor):
        pinned = tensor.clone()
        pinned.pinned_by = threading.current_thread(), cuda.index
        return pinned

    def send(tensor, target, non_blocking=False):
        if target != GPU:
            return to(tensor, target)
        assert non_blocking
        sent = tensor.clone()
        sent.pinned_by = tensor.pinned_by
        cuda.active.work.append(sent)
        return sent

    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    monkeypatch.setattr(torch.Tensor, "to", send)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda self, on: on.in_use.append(self))
    monkeypatch.setattr(torch, "get_device_module", lambda device: cuda)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    _transfer._side_stream.cache_clear()
    yield compute
    _transfer._side_stream.cache_clear()


def make(data, **options):
    return Loader(data, 4, **{"size": 8} | options)


def is_among(tensor, tensors):
    return any(tensor is other for other in tensors)


def assert_same(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, check_device=False)


def until_sent_ahead(loader):
    """An iterator whose next batch is on its way, and the step of that batch."""
    while True:
        batches = iter(loader)
        for step, _ in enumerate(batches, 1):
            if batches._ahead:
                return batches, step
            time.sleep(0.01)
        loader.set_epoch(0)


def test_the_trainers_stream_waits_for_each_copy_and_makes_none(data, compute):
    held = []
    for item in make(data, device="cuda", pin_memory=True):
        for tensor in item:
            assert is_among(tensor, compute.awaited) and is_among(tensor, compute.in_use)
            assert tensor.pinned_by[1] == GPU.index
        held.append(item)
    assert not compute.work
    assert_same(held, list(make(data)))


def test_the_next_batch_is_sent_during_the_step_and_is_not_counted(data, compute):
    loader = make(data, device="cuda", pin_memory=True)
    batches, step = until_sent_ahead(loader)
    side, awaited = _transfer._side_stream(GPU), len(compute.awaited)
    wait_until(lambda: not is_among(side.work[-1], compute.in_use) and side.work[-1].ndim == 1)
    assert (loader.state_dict()["step"], len(compute.awaited)) == (step, awaited)
    sent = side.work[-2]
    images, _ = next(batches)
    thread, index = images.pinned_by
    assert images is sent and thread is not threading.current_thread() and index == GPU.index
    del batches
    wait_until(lambda: not thread.is_alive())


def test_a_change_of_level_or_size_replaces_a_batch_that_was_sent_ahead(data, compute):
    loader = make(data, device="cuda", pin_memory=True)
    batches, step = until_sent_ahead(loader)
    loader.level, loader.size = 2, 12
    assert_same(list(batches), list(make(data, level=2, size=12))[step:])


def test_an_error_comes_in_its_turn(damaged, compute):
    loader, count = make(damaged[0], task="eval", device="cuda", pin_memory=True), 0
    with pytest.raises(pcrecords.SampleError):
        for _ in loader:
            count += 1
            time.sleep(0.02)
    assert count == loader.state_dict()["step"] == 5


def test_pinning_without_a_device_is_done_ahead_too(data, compute):
    batches, _ = until_sent_ahead(make(data, pin_memory=True))
    thread, index = next(batches)[0].pinned_by
    assert thread is not threading.current_thread() and index == GPU.index
    assert not compute.awaited


def test_nothing_is_pinned_on_mps(data, compute, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("mps"))
    with pytest.warns(UserWarning, match="no effect on MPS"):
        loader = make(data, pin_memory=True)
    assert not hasattr(loader.peek()[0], "pinned_by")


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [None, torch.float16, torch.bfloat16])
def test_normalising_on_the_device_gives_the_same_bits(data, dtype, channels_last):
    options = {"dtype": dtype, "channels_last": channels_last, "size": 48}
    options |= {"mean": (0.1, 0.45, 0.7), "std": (0.21, 0.3, 0.77)} if dtype else {}
    loader = make(data, device="cpu", normalize_on_device=True, **options)
    ours, expected = list(islice(loader.with_details(), 3)), list(islice(make(data, **options), 3))
    assert_same([item[:2] for item in ours], expected)
    assert ours[0][0].stride() == expected[0][0].stride() and ours[0][2].images.dtype == "uint8"


def test_only_bytes_are_sent_when_normalising_on_the_device(data, compute):
    images, _ = make(data, device="cuda", pin_memory=True, normalize_on_device=True).peek()
    assert [sent.dtype for sent in _transfer._side_stream(GPU).work] == [torch.uint8, torch.int64]
    assert is_among(images, compute.in_use)
    assert_same(images, make(data).peek()[0])


@pytest.mark.parametrize("options", [{"device": None}, {"decode": False}, {"dtype": "uint8"}])
def test_normalising_on_the_device_is_refused_where_it_means_nothing(data, options):
    with pytest.raises(ValueError, match="normalize_on_device=True needs"):
        make(data, **{"device": "cpu", "normalize_on_device": True} | options)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("normalize_on_device", [False, True])
def test_a_busy_gpu_gets_the_same_batches(data, normalize_on_device):
    options = {"pin_memory": True, "normalize_on_device": normalize_on_device}
    copies = []
    for images, labels in make(data, size=224, device="cuda", **options):
        # The copy reads each batch long after Python has let go of it.
        torch.cuda._sleep(50_000_000)
        copies.append((images.clone(), labels.clone()))
        time.sleep(0.01)
    assert_same(copies, list(make(data, size=224)))


def test_a_recipe_is_normalised_on_the_device_unless_it_erases(data):
    steps = [transforms.RandomResizedCrop(16), transforms.RandAugment(), transforms.ToTensor()]
    normalize = transforms.Normalize((0.2, 0.4, 0.6), (0.3, 0.25, 0.5))
    on_device = {"device": "cpu", "normalize_on_device": True}
    for recipe in map(transforms.Compose, [steps, [*steps, normalize]]):
        ours = Loader(data, 8, transform=recipe, **on_device).with_details().peek()
        assert_same(ours[:2], Loader(data, 8, transform=recipe).peek())
        assert ours[2].images.dtype == "uint8"
    erasing = transforms.Compose([*steps, normalize, transforms.RandomErasing()])
    with pytest.raises(ValueError, match="this recipe erases"):
        Loader(data, 8, transform=erasing, **on_device)


def with_annotations(location, **options):
    data = scenes.pack_orientations(location) if not location.exists() else location
    return Loader(data, 2, size=32, annotations=scenes.ROLES, **options)


def test_annotations_are_pinned_and_sent_as_images_are(tmp_path, compute):
    _, targets = with_annotations(tmp_path / "data", device="cuda", pin_memory=True).peek()
    for tensor in (tensor for target in targets for tensor in target.values()):
        assert is_among(tensor._base, compute.awaited) and is_among(tensor._base, compute.in_use)
    assert not compute.work
    sent = list(with_annotations(tmp_path / "data", device="cuda", pin_memory=True))
    assert_same(sent, list(with_annotations(tmp_path / "data")))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gets_the_same_annotations(tmp_path):
    sent = list(with_annotations(tmp_path / "data", device="cuda", pin_memory=True))
    assert all(tensor.is_cuda for tensor in sent[0][1][0].values())
    assert_same(sent, list(with_annotations(tmp_path / "data")))

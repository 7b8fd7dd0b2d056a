import io

import numpy as np
import pytest
import torch
from support import SAMPLES, difference, real_images
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

import pcrecords
from pcrecords.torch import ImageDataset, Loader

NORMALIZE = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
# What a difference of 1 in 255 becomes.
ONE_STEP = 1 / 255 / 0.229


def evaluation(size, resize, interpolation="bilinear"):
    mode = transforms.InterpolationMode(interpolation)
    steps = [transforms.Resize(resize, mode), transforms.CenterCrop(size), transforms.ToTensor()]
    return transforms.Compose([*steps, NORMALIZE])


def assert_equals_torchvision(data, folder, size, resize, interpolation):
    theirs = ImageFolder(folder, evaluation(size, resize, interpolation))
    crop = pcrecords.CenterCrop(size, resize=resize, interpolation=interpolation)
    options = {"subset": data.source_order(), "apply_orientation": False, "transform": crop}
    ours = Loader(data, 16, task="eval", reduced_idct=False, **options)
    for (images, labels), expected in zip(ours, DataLoader(theirs, 16), strict=True):
        assert torch.equal(labels, expected[1])
        assert max(map(difference, images.numpy(), expected[0].numpy())) < ONE_STEP


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_evaluation_equals_torchvisions(data, folder, interpolation):
    assert_equals_torchvision(data, folder, 56, 70, interpolation)


def test_evaluation_of_photographs_equals_torchvisions(tmp_path):
    folder = real_images("flowers/val")
    pcrecords.pack(folder, tmp_path / "val.pcr")
    data = pcrecords.Dataset(tmp_path / "val.pcr")
    assert_equals_torchvision(data, folder, 224, 256, "bilinear")


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [None, torch.float16, "bfloat16", torch.uint8])
def test_tensors_have_the_type_and_memory_format_asked_for(data, dtype, channels_last):
    options = {"channels_last": channels_last} | ({"dtype": dtype} if dtype else {})
    images, labels = next(iter(Loader(data, 4, size=20, **options)))
    batch = next(iter(pcrecords.Loader(data, 4, size=20)))
    expected = torch.from_numpy(batch.images).permute(0, 3, 1, 2)
    if dtype != torch.uint8:
        expected = NORMALIZE(expected / 255).to({"bfloat16": torch.bfloat16}.get(dtype, dtype))
    torch.testing.assert_close(images, expected)
    torch.testing.assert_close(labels, torch.from_numpy(batch.labels))
    memory_format = torch.channels_last if channels_last else torch.contiguous_format
    assert images.is_contiguous(memory_format=memory_format)


def test_details_come_with_the_same_memory_and_a_list_of_transforms_gives_a_list(data):
    crops = [pcrecords.RandomResizedCrop(32), pcrecords.RandomResizedCrop(16)]
    loader = Loader(data, 4, transform=crops, subset=torch.arange(10))
    views, labels, batch = next(loader.with_details())
    assert [view.shape for view in views] == [(4, 3, 32, 32), (4, 3, 16, 16)]
    assert views[1].data_ptr() == batch.views[1].images.ctypes.data
    assert labels.tolist() == data.labels()[batch.ids].tolist()


def test_tensors_are_sent_to_the_device(data):
    images, labels = next(iter(Loader(data, 4, size=16, device="meta", channels_last=True)))
    assert images.is_meta and labels.is_meta
    assert images.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_pinned_tensors_reach_the_gpu(data):
    assert all(images.is_pinned() for images, _ in Loader(data, 4, pin_memory=True))
    sent = list(Loader(data, 4, pin_memory=True, device="cuda"))
    for (images, _), (expected, _) in zip(sent, Loader(data, 4), strict=True):
        assert images.is_cuda and torch.equal(images.cpu(), expected)


@pytest.mark.gpu
@pytest.mark.skipif(torch.accelerator.is_available(), reason="there is an accelerator")
def test_pinning_without_an_accelerator_only_warns(data):
    with pytest.warns(UserWarning, match="no accelerator"):
        loader = Loader(data, 4, size=16, pin_memory=True)
    assert not next(iter(loader))[0].is_pinned()


def test_undecoded_files_are_byte_tensors_that_stay_on_the_cpu(data):
    files, _, batch = next(Loader(data, 4, decode=False, device="meta").with_details())
    assert [file.numpy().tobytes() for file in files] == [data.jpeg(id) for id in batch.ids]


def test_a_state_goes_through_a_checkpoint(data):
    loader, resumed, file = Loader(data, 8, size=16), Loader(data, 8, size=16), io.BytesIO()
    epoch = iter(loader)
    next(epoch)
    torch.save(loader.state_dict(), file)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    torch.testing.assert_close(list(resumed), list(epoch), rtol=0, atol=0)


def test_image_dataset_equals_image_folder(location, folder):
    ours, theirs = ImageDataset(location, None, str), ImageFolder(folder, None, str)
    assert (ours.classes, ours.class_to_idx) == (theirs.classes, theirs.class_to_idx)
    assert (ours.targets, len(ours)) == (theirs.targets, SAMPLES)
    assert [(str(folder / key), label) for key, label in ours.samples] == theirs.samples
    with pytest.raises(AttributeError):
        ours.samples = ours.samples[:3]
    for (image, target), expected in zip(ours, theirs, strict=True):
        assert (image.mode, target) == ("RGB", expected[1])
        assert np.array_equal(image, expected[0])
    assert np.array_equal(ours[-1][0], theirs[-1][0])


def test_image_dataset_turns_images_and_lowers_the_level_on_request(location):
    plain = ImageDataset(location)
    index = plain.samples.index(("ant/5.jpg", 0))
    turned = ImageDataset(location, apply_orientation=True)[index][0]
    assert np.array_equal(turned, plain[index][0].rotate(-90, expand=True))
    lower = ImageDataset(location, level="standard")[index][0]
    assert 0 < difference(lower, plain[index][0]) < 10
    with pytest.raises(ValueError, match="level"):
        ImageDataset(location, level="best")


def test_image_dataset_and_map_give_fields(folder, tmp_path):
    with pcrecords.Writer(tmp_path / "captions.pcr") as writer:
        for index in range(4):
            fields = {"caption": f"an ant, {index}", "age": index}
            writer.add(f"{index}", folder / "ant" / f"{index}.jpg", label=index, fields=fields)
    images = ImageDataset(tmp_path / "captions.pcr", evaluation(8, 8), fields=["caption", "age"])
    [(_, labels, fields)] = DataLoader(images, 4)
    assert fields["caption"] == [f"an ant, {index}" for index in range(4)]
    assert fields["age"].tolist() == labels.tolist() == [0, 1, 2, 3]
    with pytest.raises((KeyError, ValueError), match="height"):
        ImageDataset(tmp_path / "captions.pcr", fields="height")

    def tokenise(images, labels, batch):
        return labels.tolist(), [int(text.split()[-1]) for text in batch.fields["caption"]]

    [(labels, tokens)] = Loader(images.dataset, 4, size=8, fields="caption").map(tokenise)
    assert labels == tokens and sorted(tokens) == [0, 1, 2, 3]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_image_dataset_works_in_data_loader_workers(location, folder, start):
    ours = ImageDataset(location, evaluation(32, 40))
    batches = list(DataLoader(ours, 16, num_workers=1, multiprocessing_context=start))
    expected = list(DataLoader(ImageFolder(folder, evaluation(32, 40)), 16))
    torch.testing.assert_close(batches, expected, rtol=0, atol=0)


def test_a_workers_error_names_the_sample(damaged):
    location, key = damaged
    with pytest.raises(pcrecords.SampleError, match=key):
        list(DataLoader(ImageDataset(location, evaluation(8, 8)), 16, num_workers=1))

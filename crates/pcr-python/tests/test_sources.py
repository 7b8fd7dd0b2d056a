"""Python's own datasets as sources, the options that read a source, and multi-hot labels."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from support import CLASSES, SAMPLES

import pcrecords


def samples(location):
    """Each key's class name, or its integer label where there are no names."""
    data = pcrecords.Dataset(location)
    labels = {data.key(id): data.label(id) for id in range(len(data))}
    return {key: data.classes[n] if data.classes else n for key, n in labels.items()}


def test_an_image_folder_gives_the_dataset_of_its_files(folder, location, tmp_path):
    torch = pytest.importorskip("torch")
    images = pytest.importorskip("torchvision").datasets.ImageFolder(folder, transform=np.asarray)
    summary = pcrecords.pack(images, tmp_path / "a", train_size=64, record_size="100kB")
    assert (summary["reencoded"], summary["source"]["classes"]) == (0, CLASSES)
    assert pcrecords.Dataset(tmp_path / "a").id == pcrecords.Dataset(location).id

    subset = torch.utils.data.Subset
    splits = {"train": subset(subset(images, [50, 1, 0]), [0, 2]), "val": subset(images, [1])}
    with pytest.warns(UserWarning, match="no samples"):
        pcrecords.pack(splits, tmp_path / "b")
    assert samples(tmp_path / "b" / "train") == {"ant/0.jpg": "ant", "émeu/9.jpg": "émeu"}
    assert samples(tmp_path / "b" / "val") == {"ant/1.jpg": "ant"}


def test_a_hugging_face_dataset_keeps_its_bytes_classes_and_columns(folder, data, tmp_path):
    datasets = pytest.importorskip("datasets")
    files = [folder / "bee" / "0.jpg", folder / "ant" / "1.jpg"]
    features = datasets.Features(
        photo=datasets.Image(),
        label=datasets.ClassLabel(names=["bee", "ant"]),
        objects={"area": datasets.List(datasets.Value("int32"))},
    )
    photos = [str(files[0]), {"bytes": files[1].read_bytes(), "path": "1.jpg"}]
    columns = {"photo": photos, "label": [0, 1], "objects": [{"area": [3, 4]}, {"area": []}]}
    source = datasets.Dataset.from_dict(columns, features)
    source.set_transform(lambda batch: pytest.fail("rows must not be decoded"))
    splits = datasets.DatasetDict(train=source, test=source.select([1]))
    with pytest.warns(UserWarning, match="no samples"):
        assert pcrecords.pack(splits, tmp_path / "a", train_size=64)["reencoded"] == 0
    assert samples(tmp_path / "a" / "test") == {"1.jpg": "ant"}
    packed = pcrecords.Dataset(tmp_path / "a" / "train")
    assert packed.classes == ["bee", "ant"]
    ours, theirs = ({d.key(id): id for id in range(len(d))} for d in (packed, data))
    for key, same in [("bee/0.jpg", "bee/0.jpg"), ("1.jpg", "ant/1.jpg")]:
        assert packed.jpeg(ours[key]) == data.jpeg(theirs[same])
    assert packed.fields == {"objects.area": "ints"}

    stream = datasets.Dataset.from_dict(columns, features).to_iterable_dataset()
    pcrecords.pack(stream, tmp_path / "b", train_size=64)
    assert pcrecords.Dataset(tmp_path / "b").id == packed.id


def test_a_hugging_face_dataset_is_checked_and_tells_of_reencoding(tmp_path):
    datasets = pytest.importorskip("datasets")
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "PNG")
    columns = {"image": [{"bytes": file.getvalue(), "path": None}] * 12, "label": range(12)}
    source = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())
    with pytest.raises(pcrecords.PackError, match="count the rows.*`label_column`"):
        pcrecords.pack(source, tmp_path / "a")
    with pytest.warns(UserWarning, match="12 of the dataset's images are re-encoded"):
        pcrecords.pack(source, tmp_path / "a", label_column="label", originals="drop")
    with pytest.raises(ValueError, match="image_column"):
        pcrecords.pack(source.remove_columns("image"), tmp_path / "b")
    with pytest.raises(TypeError, match="holds a int"):
        pcrecords.pack(source, tmp_path / "b", image_column="label")
    assert not (tmp_path / "b").exists()


def test_a_writer_tells_of_jpegs_that_were_decoded_first(folder, tmp_path):
    with Image.open(folder / "ant" / "0.jpg") as image, pytest.warns(match="Pillow had opened"):
        with pcrecords.Writer(tmp_path / "a") as writer:
            writer.add("a", image)


def test_a_dry_run_describes_and_a_doubtful_label_warns(folder, tmp_path):
    described = pcrecords.pack(folder, tmp_path / "a", dry_run=True)["source"]
    assert (described["formats"], described["listed"]) == (["folder"], SAMPLES)
    assert not (tmp_path / "a").exists()
    (table := tmp_path / "list.txt").write_text("ant/0.jpg 1\nbee/0.jpg 2\n")
    with pytest.warns(UserWarning, match="start at 1.*`one_based`"):
        pcrecords.pack(table, tmp_path / "a", root=folder)
    pcrecords.pack(table, tmp_path / "b", root=folder, one_based=True, key_prefix="x/")
    assert samples(tmp_path / "b") == {"x/ant/0.jpg": 0, "x/bee/0.jpg": 1}
    with pytest.raises(ValueError, match="no format"):
        pcrecords.pack(folder, tmp_path / "c", format="lmdb")


def test_several_labels_load_as_multi_hot(folder, location, tmp_path):
    for name in "abc":
        shutil.copy(folder / "ant" / "0.jpg", tmp_path / f"{name}.jpg")
    (tmp_path / "tags.csv").write_text("image,tags\na,wet dry\nb,hill\nc,\n")
    pcrecords.pack(tmp_path / "tags.csv", tmp_path / "a", multi_label=True)
    data = pcrecords.Dataset(tmp_path / "a")
    expected = {"a.jpg": [1, 0, 1], "b.jpg": [0, 1, 0], "c.jpg": [0, 0, 0]}
    [batch] = pcrecords.Loader(data, 3, task="eval", size=8, multi_hot=True)
    assert batch.labels.dtype == np.float32 and batch.fields == {}
    assert batch.labels.tolist() == [expected[data.key(id)] for id in batch.ids]
    with pytest.raises(ValueError, match="multi_label"):
        pcrecords.Loader(location, 3, multi_hot=True)

    torch = pytest.importorskip("torch")
    from pcrecords.torch import Loader

    [(_, labels)] = Loader(data, 3, task="eval", size=8, multi_hot=5)
    assert (labels.shape, labels.dtype) == ((3, 5), torch.float32)
    assert labels[:, :3].tolist() == batch.labels.tolist()

"""Writes the files in shards/ with each ecosystem's own library, from six drawn images.

Needs datasets, pillow, tensorflow-cpu and webdataset. Run it in this folder.
"""

import io
import zipfile
from pathlib import Path

import datasets
import pyarrow.parquet
import tensorflow as tf
import webdataset
from PIL import Image

OUT = Path("shards")
CLASSES = ["dog", "cat", "ant"]


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


SAMPLES = [
    {
        "name": f"{n}.jpg",
        "jpeg": encoded(Image.new("RGB", (16, 8), (40 * n, 90, 200)), "JPEG", optimize=True),
        "label": n % 2,
        "caption": f"número {n}",
        "boxes": [[0.5, 1.0, 2.0, n + 3.0]] * (n % 3),
        "mask": encoded(Image.new("L", (2, 2), n), "PNG"),
    }
    for n in range(6)
]


def write_folder():
    with zipfile.ZipFile(OUT / "pets.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for s in SAMPLES:
            key = f"{CLASSES[s['label']]}/{s['name']}"
            (OUT / "pets" / key).parent.mkdir(parents=True, exist_ok=True)
            (OUT / "pets" / key).write_bytes(s["jpeg"])
            archive.writestr(f"pets/{key}", s["jpeg"])
        archive.writestr("pets/LICENSE", "text")
        archive.writestr("__MACOSX/pets/._LICENSE", "clutter")


def write_webdataset():
    with webdataset.TarWriter(str(OUT / "web.tar.gz"), mtime=0) as shard:
        for n, s in enumerate(SAMPLES):
            parts = {"cls": s["label"] + 7, "txt": s["caption"], "json": {"group": f"g{n % 3}"}}
            shard.write({"__key__": f"v1.0/{n}", "jpg": s["jpeg"], "seg.png": s["mask"], **parts})


def write_tfrecords():
    def strings(value):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))

    for name, compression in [("pets.tfrecord", ""), ("train-00000-of-00001", "GZIP")]:
        with tf.io.TFRecordWriter(str(OUT / name), compression) as shard:
            for s in SAMPLES:
                tops = tf.train.FloatList(value=[box[3] for box in s["boxes"]])
                label = tf.train.Int64List(value=[s["label"] - 1])
                features = {
                    "image/encoded": strings(s["jpeg"]),
                    "image/filename": strings(s["name"].encode()),
                    "image/class/label": tf.train.Feature(int64_list=label),
                    "image/caption": strings(s["caption"].encode()),
                    "image/mask": strings(s["mask"]),
                    "image/object/ymax": tf.train.Feature(float_list=tops),
                }
                example = tf.train.Example(features=tf.train.Features(feature=features))
                shard.write(example.SerializeToString())


def write_parquet():
    features = datasets.Features(
        image=datasets.Image(),
        label=datasets.ClassLabel(names=CLASSES),
        caption=datasets.Value("string"),
        objects={"bbox": datasets.List(datasets.List(datasets.Value("float32")))},
        mask=datasets.Image(),
    )
    rows = [
        {
            "image": {"bytes": s["jpeg"], "path": [s["name"], "0.jpg", None][max(n - 3, 0)]},
            "label": -1 if n == 5 else s["label"],
            "caption": s["caption"],
            "objects": {"bbox": s["boxes"]},
            "mask": {"bytes": s["mask"], "path": None},
        }
        for n, s in enumerate(SAMPLES)
    ]
    (OUT / "hub/data").mkdir(parents=True, exist_ok=True)
    for split, part in [("train", rows[:5]), ("test", rows[5:])]:
        path = OUT / f"hub/data/{split}-00000-of-00001.parquet"
        datasets.Dataset.from_list(part, features=features).to_parquet(path, batch_size=3)
    table = pyarrow.table({"img": [s["jpeg"] for s in SAMPLES], "class": ["b", "a"] * 3})
    codecs = {"img": "zstd", "class": "gzip"}
    pyarrow.parquet.write_table(table, OUT / "plain.parquet", compression=codecs)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    write_folder()
    write_webdataset()
    write_tfrecords()
    write_parquet()

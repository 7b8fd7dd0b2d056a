"""Made this folder's datasets and recorded what they give. Never run it again: see README.md."""

import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import pcrecords

FOLDER = Path(__file__).parent
sys.path.insert(0, str(FOLDER.parents[3] / "pcr-python/tests"))

import released  # noqa: E402


def picture(seed, size):
    """Noise at every scale, weaker at the fine ones, as in a photograph."""
    random, total = np.random.default_rng(seed), 0
    for cells, strength in (4, 0.9), (16, 0.4), (48, 0.25), (160, 0.12):
        layer = random.integers(0, 200, (cells, cells, 1)) + random.integers(
            0, 56, (cells, cells, 3)
        )
        layer = Image.fromarray(layer.astype("u1")).resize(size, Image.Resampling.BICUBIC)
        total += strength * (np.asarray(layer) - 128.0)
    return Image.fromarray((total + 128).clip(0, 255).astype("u1"))


def saved(image, format="JPEG", orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def fitted():
    files = {
        "420.jpg": saved(picture(0, (272, 200)), quality=92),
        "444.jpg": saved(picture(1, (150, 131)), quality=95, subsampling=0),
        "422-turned.jpg": saved(picture(2, (177, 120)), orientation=6, quality=94, subsampling=1),
        "gray.jpg": saved(picture(3, (160, 160)).convert("L"), quality=95),
        "small.jpg": saved(picture(4, (128, 112)), quality=93),
        "progressive.jpg": saved(picture(5, (128, 112)), quality=93, progressive=True),
        "tiny.jpg": saved(picture(6, (24, 20))),
        "exact.png": saved(picture(7, (56, 48)), "PNG"),
    }
    with pcrecords.Writer(FOLDER / "fitted.pcr", train_size=96, record_size="60kB") as writer:
        for number, (key, file) in enumerate(files.items()):
            writer.add(key, file, ["c", "d"][number % 2])


def annotated():
    options = {"ladder": "spectral", "max_side": 48, "background": (0, 90, 200)}
    with pcrecords.Writer(FOLDER / "annotated.pcr", **options) as writer:
        for number, (width, height) in enumerate([(80, 60), (40, 44), (66, 90), (72, 50)]):
            image = picture(10 + number, (width, height))
            if number == 1:
                image.putalpha(Image.linear_gradient("L").resize(image.size))
                file = saved(image, "PNG")
            else:
                file = saved(image, orientation=6 if number == 2 else None)
            shape = (width, height) if number == 2 else (height, width)
            mask = np.zeros(shape, np.uint8)
            mask[4:30, 6 : 25 + number], mask[20:38, 18:36] = 100, 200
            fields = {
                "boxes": [[6, 4, 25.0 + number, 30], [18, 20, 36, 38]],
                "box_labels": [number, 7],
                "keypoints": [[8.5, 6, 2, 20, 28, 1], [19, 22, 2, 0, 0, 0]],
                "mask": mask,
            }
            writer.add(str(number), file, fields=fields)


def parts(scratch):
    """With a scan script, and several labels for each sample."""
    script = "0,1,2: 0-0, 0, 0; 0: 1-63, 0, 1; 1: 1-63, 0, 0; 2: 1-63, 0, 0; 0: 1-63, 1, 0;"
    (scratch / "scans.txt").write_text(script)
    rows = []
    for number, labels in enumerate([["a"], ["a", "b"], ["b", "c"], ["c"], ["b"], ["a", "c"]]):
        (scratch / f"{number}.jpg").write_bytes(saved(picture(20 + number, (40, 32))))
        rows.append(json.dumps({"path": f"{number}.jpg", "label": labels}))
    (scratch / "list.jsonl").write_text("\n".join(rows))
    for part in range(2):
        options = {"ladder": scratch / "scans.txt", "part": f"{part}/2", "multi_label": True}
        pcrecords.pack(scratch / "list.jsonl", FOLDER / "parts", **options)
    pcrecords.merge(FOLDER / "parts", scratch / "whole")
    return pcrecords.Dataset(scratch / "whole")


def record(name, values):
    """Writes a line for each member of each value."""

    def lines(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
        members = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in value.items())
        return "{\n" + ",\n".join(members) + "\n}"

    text = ",\n".join(f'"{key}": {lines(value)}' for key, value in values.items())
    with (FOLDER / f"{name}.json").open("x") as file:
        file.write(f"{{\n{text}\n}}\n")


fitted()
annotated()
datasets = {name: pcrecords.Dataset(path) for name, path in released.DATASETS.items()}
record("pixels", {name: released.pixels(data) for name, data in datasets.items()})
with tempfile.TemporaryDirectory() as scratch:
    new = {name: datasets[name] for name in ("fitted", "annotated")}
    new["parts"] = parts(Path(scratch))
    record("samples", {name: released.samples(data) for name, data in new.items()})

states, batches = {}, {}
for name, loader in released.loaders().items():
    list(loader)
    epoch = iter(loader)
    next(epoch)
    states[name] = loader.state_dict()
    batches[name] = released.batches([*epoch, *loader])
record("states", states)
record("batches", batches)

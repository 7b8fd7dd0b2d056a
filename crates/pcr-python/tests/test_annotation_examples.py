"""torchvision's detectors and segmenters train on what the loader gives."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scenes
import torch
from scenes import BOXES, LABELS, SIZE
from support import EXAMPLES
from torchvision.models import detection
from torchvision.ops import Conv2dNormActivation, MultiScaleRoIAlign

import pcrecords.torch

IMAGES = 4
NAMES = ["aeroplane", "bicycle", "bird"]


@pytest.fixture
def coco(tmp_path):
    """The last image has no objects."""
    (tmp_path / "images").mkdir()
    images, objects = [], []
    for n in range(IMAGES):
        (tmp_path / "images" / f"{n}.jpg").write_bytes(scenes.photograph())
        images.append({"id": n, "file_name": f"{n}.jpg", "width": SIZE[0], "height": SIZE[1]})
    for n in range(IMAGES - 1):
        for (x1, y1, x2, y2), label in zip(BOXES.tolist(), LABELS, strict=True):
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "category_id": label, "iscrowd": 0}
            objects.append(box | {"id": len(objects), "image_id": n})
    categories = [{"id": label, "name": NAMES[label - 1]} for label in LABELS]
    content = {"images": images, "annotations": objects, "categories": categories}
    (tmp_path / "instances.json").write_text(json.dumps(content))
    return tmp_path / "instances.json", tmp_path / "images"


@pytest.fixture
def voc(tmp_path):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{name}</name><bndbox>{sides.format(*box)}</bndbox></object>"
        for name, box in zip(NAMES, BOXES, strict=True)
    )
    files = {"ImageSets/Segmentation/train.txt": b"0\n1\n2\n3\n"}
    files["ImageSets/Segmentation/val.txt"] = b"4\n"
    for n in range(IMAGES + 1):
        files[f"JPEGImages/{n}.jpg"] = scenes.photograph()
        files[f"SegmentationClass/{n}.png"] = scenes.fields()["mask"]
        files[f"Annotations/{n}.xml"] = f"<annotation>{objects}</annotation>".encode()
    for name, content in files.items():
        (path := tmp_path / "VOC2012" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "VOC2012"


@pytest.fixture
def losses(tmp_path, monkeypatch, capsys):
    """Runs an example in this process, which saves importing torch again."""

    def run(name, *args):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        torch.manual_seed(0)
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]

    return run


def test_the_detector_learns_from_a_coco_file(coco, losses):
    options = "--backbone=tiny", "--size=64", "--batch-size=4", "--epochs=5", "--lr=1e-3"
    first, *_, last = losses("train_detector.py", *coco, *options)
    assert last < 0.8 * first


def test_the_segmenter_learns_from_a_voc_folder(voc, losses):
    options = "--size=64", "--batch-size=4", "--epochs=5", "--lr=1e-2"
    first, *_, last = losses("train_segmenter.py", voc, *options)
    assert last < 0.8 * first


@pytest.mark.parametrize(("kind", "head"), [("MaskRCNN", "mask"), ("KeypointRCNN", "keypoint")])
def test_the_other_detectors_take_the_targets_too(tmp_path, kind, head):
    values = scenes.fields()
    samples = {"objects": values | {"instance_mask": values["mask"]}, "none": {}}
    samples = {key: (scenes.photograph(), values) for key, values in samples.items()}
    data = scenes.pack(tmp_path / "data.pcr", samples)
    roles = scenes.ROLES | {"instance_mask": "mask"}
    loader = pcrecords.torch.Loader(data, 2, transform=pcrecords.Letterbox(64), annotations=roles)
    pooling = MultiScaleRoIAlign(["0"], output_size=3, sampling_ratio=1)
    model = getattr(detection, kind)(
        Conv2dNormActivation(3, 4, stride=8),
        num_classes=4,
        min_size=64,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16,),), ((1.0,),)),
        **{"box_roi_pool": pooling, f"{head}_roi_pool": pooling},
        **({"num_keypoints": 2} if head == "keypoint" else {}),
    )
    assert 0 < model(*loader.peek())[f"loss_{head}"].item() < np.inf


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "coco.pcr", "voc.pcr":
        scenes.pack_orientations(name)
    text = (Path(__file__).parents[3] / "docs" / "annotations.md").read_text()
    names = {"model": lambda images, targets=None: {"out": images.repeat(1, 2, 1, 1)}}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(re.sub(r'(\.pcr",\s+)\d+', r"\g<1>2", example), names)
    assert np.allclose(names["in_source"], BOXES, atol=1e-3)

"""Gives the time and peak memory of `pcr pack` on a generated COCO file. Linux only; needs Pillow.

Usage: coco_memory.py PCR NEW_FOLDER [MEGABYTES] [polygons] [boxes] [keypoints]

`polygons` has the proportions of COCO's instances_train2017.json. `boxes` has the most annotations
that a file of this size can hold, and `keypoints` the most numbers.
"""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image

IMAGES = 120_000
SIDE = 32
# A file system limits the names that one file may have.
LINKS = 30_000
VARIANTS = 997


def annotation(kind: str, rng: random.Random) -> str:
    """The members that follow an annotation's ids."""
    members: dict[str, object] = {"category_id": rng.randrange(1, 91), "bbox": [1, 2, 9, 9]}
    if kind == "polygons":
        points = [round(rng.uniform(0, SIDE), 2) for _ in range(2 * rng.randrange(8, 72))]
        members |= {"segmentation": [points], "area": rng.uniform(0, 99), "iscrowd": 0}
    elif kind == "keypoints":
        members["keypoints"] = [rng.randrange(3) for _ in range(3 * 133)]
    return json.dumps(members, separators=(",", ":"))[1:]


def write_coco(path: Path, kind: str, size: int) -> int:
    """Annotations come in no order, as in COCO. Returns their number."""
    rng = random.Random(0)
    variants = [annotation(kind, rng) for _ in range(VARIANTS)]
    images = [
        {"id": n, "file_name": f"{n}.jpg", "width": SIDE, "height": SIDE} for n in range(IMAGES)
    ]
    categories = [{"id": n, "name": f"class {n}"} for n in range(1, 91)]
    with path.open("w") as file:
        start = json.dumps({"images": images, "categories": categories})[:-1]
        written, count = file.write(start + ',"annotations":['), 0
        while written < size:
            ids = f'"id":{count},"image_id":{count * 7919 % IMAGES}'
            written += file.write(f"{',' * bool(count)}{{{ids},{variants[count % VARIANTS]}")
            count += 1
        file.write("]}")
    return count


def main() -> None:
    pcr, root = shlex.split(sys.argv[1]), Path(sys.argv[2])
    megabytes = int(sys.argv[3]) if len(sys.argv) > 3 else 500
    (root / "images").mkdir(parents=True)
    for n in range(IMAGES):
        if n % LINKS == 0:
            Image.new("RGB", (SIDE, SIDE), "gray").save(root / f"images/{n}.jpg")
        else:
            os.link(root / f"images/{n - n % LINKS}.jpg", root / f"images/{n}.jpg")
    for kind in sys.argv[4:] or ["polygons", "boxes", "keypoints"]:
        source, output = root / "instances.json", root / "out.pcr"
        count = write_coco(source, kind, megabytes * 10**6)
        started = time.monotonic()
        command = [*pcr, "pack", source, "--root", root / "images", "-o", output, "--on-error=fail"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"packing {kind} failed")
        print(
            f"{kind}: {source.stat().st_size / 1e6:.0f} MB, {count} annotations, "
            f"{time.monotonic() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
            f"peak {usage.ru_maxrss * 1024 / 1e6:.0f} MB",
            flush=True,
        )
        shutil.rmtree(output)
    shutil.rmtree(root)


if __name__ == "__main__":
    main()

"""Times `pcr pack` on generated 32x32 JPEGs, and gives its peak memory. Linux only; needs Pillow.

Usage: scale.py PCR NEW_FOLDER COUNT [folder] [table] [tar.gz]
"""

import io
import os
import random
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from PIL import Image

CLASSES = 1000


def drawn(seed: int) -> bytes:
    corners = Image.frombytes("RGB", (4, 4), random.Random(seed).randbytes(48))
    file = io.BytesIO()
    corners.resize((32, 32), Image.Resampling.BICUBIC).save(file, "JPEG", optimize=True)
    return file.getvalue()


def generate(root: Path, count: int, with_archive: bool) -> None:
    """Each class is one image under many names."""
    with (root / "table").open("w") as table:
        table.write("path,label,weight\n")
        for label in range(CLASSES):
            first = root / f"folder/{label}/0.jpg"
            first.parent.mkdir(parents=True)
            first.write_bytes(drawn(label))
            for n in range(count // CLASSES):
                if n:
                    os.link(first, f"{first.parent}/{n}.jpg")
                table.write(f"folder/{label}/{n}.jpg,{label},{n / 8}\n")
    if with_archive:
        with tarfile.open(root / "tar.gz", "w:gz", compresslevel=1) as archive:
            for label in range(CLASSES):
                image = drawn(label)
                for n in range(count // CLASSES):
                    member = tarfile.TarInfo(f"{label}/{n}.jpg")
                    member.size = len(image)
                    archive.addfile(member, io.BytesIO(image))
                archive.members.clear()


def measure(pcr: str, source: Path) -> None:
    output = source.with_name("packed")
    shutil.rmtree(output, ignore_errors=True)
    start = time.perf_counter()
    packer = subprocess.Popen([pcr, "pack", source, "-o", output], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(packer.pid, 0)
    if status:
        sys.exit(f"packing {source} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{source}: {seconds:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    pcr, root, count, *kinds = sys.argv[1:]
    if not Path(root).exists():
        Path(root).mkdir()
        generate(Path(root), int(count), "tar.gz" in kinds)
    for kind in kinds:
        measure(pcr, Path(root) / kind)

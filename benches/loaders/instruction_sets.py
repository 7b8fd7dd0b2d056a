"""Which instruction set PCR really uses, since it ignores a `PCR_ISA` that it cannot honour."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from PIL import Image


@cache
def in_use(cap: str | None = None) -> str:
    """What `pcr bench` reports, with `PCR_ISA` set to `cap` if there is one."""
    environment = os.environ | ({"PCR_ISA": cap} if cap else {})

    def pcr(*arguments: str | Path) -> bytes:
        command = [sys.executable, "-m", "pcrecords", *arguments]
        return subprocess.check_output(command, env=environment)

    with tempfile.TemporaryDirectory() as folder:
        images, dataset = Path(folder, "images"), Path(folder, "one.pcr")
        images.mkdir()
        Image.new("RGB", (8, 8)).save(images / "black.jpg")
        pcr("pack", images, "-o", dataset, "--json")
        return json.loads(pcr("bench", dataset, "--json"))["isa"]

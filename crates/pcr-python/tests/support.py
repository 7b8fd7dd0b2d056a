import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CLASSES = ["ant", "bee", "émeu"]
PER_CLASS = 17
SAMPLES = len(CLASSES) * PER_CLASS
EXAMPLES = Path(__file__).parents[3] / "examples"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def drawing(seed, size):
    """Smooth colours with fine noise, so that every level adds something."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8))
    pixels = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
    return Image.fromarray((pixels + random.normal(0, 8, pixels.shape)).clip(0, 255).astype("u1"))


def contents(batches):
    """All that must be equal between two runs."""
    return [(b.epoch, b.step, b.level, b.ids.tolist(), b.images.tobytes()) for b in batches]


def ids(batches):
    return [id for batch in batches for id in batch.ids.tolist()]


def difference(ours, theirs):
    """The mean absolute difference of two pictures."""
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    assert ours.shape == theirs.shape
    return np.abs(ours - theirs).mean()


def real_images(name):
    if "PCR_TEST_DATA" not in os.environ:
        pytest.skip("PCR_TEST_DATA does not name the folder of real images")
    return Path(os.environ["PCR_TEST_DATA"], name)


def python(code, *args):
    return [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]


def run(command, timeout=300, **options):
    """The standard output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def torchrun(processes, script, *args):
    """The command that runs CPU ranks on loopback."""
    variables = ["GLOO_SOCKET_IFNAME=lo", "CUDA_VISIBLE_DEVICES="]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return ["env", *variables, *launcher, *address, str(script), *map(str, args)]

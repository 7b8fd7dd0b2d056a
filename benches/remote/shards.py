"""WebDataset shards of a dataset's source files."""

import io
import random
import tarfile
from pathlib import Path

import pcrecords

SHARDS = 16


def write_shards(images: Path, data: pcrecords.Dataset, work: Path) -> None:
    """Writes `0.tar` and so on, shuffled, with the labels that `data` has."""
    samples = list(zip(data.keys(), data.labels().tolist(), strict=True))
    random.Random(0).shuffle(samples)
    for shard in range(SHARDS):
        with tarfile.open(work / f"{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for index in range(shard, len(samples), SHARDS):
                key, label = samples[index]
                for suffix, content in ("jpg", (images / key).read_bytes()), ("cls", b"%d" % label):
                    member = tarfile.TarInfo(f"{index}.{suffix}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))

"""What the loaders are asked to do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Pass = Callable[[], Iterator[int]]
Opener = Callable[[], Pass]

EVAL_FRACTION = 224 / 256


@dataclass(frozen=True)
class Job:
    images: Path
    work: Path
    # "train", "eval", or the name of a recipe or of a case of `annotated`.
    task: str
    size: int
    batch_size: int
    threads: int
    # A rival's pass covers the images this often, which hides what it pays to start an epoch.
    repeats: int
    # Only the cases of `annotated` take this. The recipes are float32, and plain crops uint8.
    dtype: str = "float32"

    def files(self) -> list[Path]:
        return sorted(path for path in self.images.glob("*/*") if path.is_file())

    def copy(self, suffix: str) -> Path:
        return self.work / f"{self.images.name}-{self.size}-{suffix}"

    def packed(self, ladder: str) -> Path:
        import pcrecords

        path = self.copy(f"{ladder}.pcr")
        if not path.exists():
            pcrecords.pack(self.images, path, ladder=ladder, train_size=self.size)
        return path

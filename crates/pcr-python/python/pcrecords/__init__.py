"""Progressive Compressed Records: image datasets that load at the fidelity you choose.

    import pcrecords

    pcrecords.pack("photos/train", "train.pcr")
    for batch in pcrecords.Loader("train.pcr", batch_size=256, level="standard"):
        step(batch.images, batch.labels)

`pcrecords.torch` has the same for PyTorch. Nothing here imports it.
"""

from . import _native, policies, transforms
from ._batch import Batch, View
from ._blend import Blend
from ._copy import copy
from ._dataset import Dataset
from ._edit import EditSummary, edit
from ._epoch import Epoch
from ._errors import DatasetError, PackError, SampleError
from ._extract import ExtractSummary, extract
from ._loader import Loader
from ._mapped import MappedLoader
from ._merge import MergeSummary, merge
from ._pack import PackSummary, pack
from ._sample import Sample
from ._shapes import Buckets, Letterbox, Resize, ScaleJitter
from ._transforms import CenterCrop, RandomResizedCrop
from ._writer import Writer

__version__: str = _native.VERSION

__all__ = [
    "Batch",
    "Blend",
    "Buckets",
    "CenterCrop",
    "Dataset",
    "DatasetError",
    "EditSummary",
    "Epoch",
    "ExtractSummary",
    "Letterbox",
    "Loader",
    "MappedLoader",
    "MergeSummary",
    "PackError",
    "PackSummary",
    "RandomResizedCrop",
    "Resize",
    "Sample",
    "SampleError",
    "ScaleJitter",
    "View",
    "Writer",
    "extract",
    "copy",
    "edit",
    "merge",
    "pack",
    "policies",
    "transforms",
]

# Pickles and tracebacks then use the public names, which do not move.
for _name in set(__all__) - {"policies", "transforms"}:
    globals()[_name].__module__ = __name__

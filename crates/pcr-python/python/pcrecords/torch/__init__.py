"""Progressive Compressed Records for PyTorch.

`Loader` replaces ImageFolder, its transforms and DataLoader together, and is the fast way.
`ImageDataset` replaces ImageFolder alone, and takes any transform.
`GradientTuner` chooses a loader's level from a model's gradient.
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError("pcrecords.torch needs PyTorch: pip install torch", name="torch")

from ._image_dataset import ImageDataset
from ._loader import Loader
from ._tuner import GradientTuner

__all__ = ["GradientTuner", "ImageDataset", "Loader"]

# Pickles and tracebacks then use the public names, which do not move.
for _name in __all__:
    globals()[_name].__module__ = __name__

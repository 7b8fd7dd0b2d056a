"""Runs on two nodes of one rank each. One fails once, and torchrun restarts both."""

import json
import os
import sys
import time
from pathlib import Path

from support import wait_until

from pcrecords.torch import Loader

location, output = sys.argv[1], Path(sys.argv[2])
rank, has_failed = int(os.environ["RANK"]), (output / "failed").exists()
loader = Loader(location, 4, size=8, level="auto")
if has_failed:
    loader.load_state_dict(loader.state_dict() | {"epoch": 1, "step": 2})
steps = [(batch.epoch, batch.step) for *_, batch in loader.with_details()]

# The first attempt settles on level 6. In the second, the first rank to vote wants 4.
name = f"{has_failed}-{rank}"
if rank == 1:
    wait_until((output / f"{has_failed}-0").exists)
level = loader._own_agreement()(9, 0, 4 if has_failed and rank == 0 else 6)
restarts = os.environ["TORCHELASTIC_RESTART_COUNT"]
(output / name).write_text(json.dumps({"steps": steps, "level": level, "restarts": restarts}))

if not has_failed:
    if rank == 1:
        (output / "failed").touch()
        os._exit(1)
    time.sleep(120)

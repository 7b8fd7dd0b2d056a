"""Installs PCR and the other loaders in a virtual environment, then measures them side by side.

    python3 benches/loaders/compare.py IMAGE_FOLDER [options of measure.py]

FFCV compiles against OpenCV and TurboJPEG. On Debian, as root, they are installed here too.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "target" / "loaders"
DEBIAN = ["g++", "libjpeg-turbo-progs", "libopencv-dev", "libturbojpeg0-dev", "pkg-config"]


def has_system_packages() -> bool:
    if not all(shutil.which(program) for program in ("pkg-config", "jpegtran", "g++")):
        return False
    return subprocess.call(["pkg-config", "--exists", "opencv4", "libturbojpeg"]) == 0


def install() -> Path:
    if not has_system_packages():
        command = ["apt-get", "install", "-y", "--no-install-recommends", *DEBIAN]
        if not shutil.which("apt-get") or os.geteuid() != 0:
            sys.exit(f"FFCV needs OpenCV and TurboJPEG. On Debian: sudo {' '.join(command)}")
        subprocess.check_call(["apt-get", "update"])
        subprocess.check_call(command)
    python = WORK / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.check_call([sys.executable, "-m", "venv", WORK / "venv"])
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.check_call([*pip, "-r", HERE / "requirements.txt"])
    subprocess.check_call([*pip, ROOT / "crates" / "pcr-python"])
    return python


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(subprocess.call([install(), HERE / "measure.py", "--work", WORK, *sys.argv[1:]]))

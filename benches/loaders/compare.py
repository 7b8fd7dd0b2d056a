"""Installs PCR and the other loaders in a virtual environment, then measures them side by side.

    python3 benches/loaders/compare.py IMAGE_FOLDER [--work DIR] [--package DIR] [OPTION...]

The other options are measure.py's. FFCV compiles against OpenCV and TurboJPEG. On Debian, as root,
they are installed here too.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DEBIAN = ["g++", "libjpeg-turbo-progs", "libopencv-dev", "libturbojpeg0-dev", "pkg-config"]


def has_system_packages() -> bool:
    if not all(shutil.which(program) for program in ("pkg-config", "jpegtran", "g++")):
        return False
    return subprocess.call(["pkg-config", "--exists", "opencv4", "libturbojpeg"]) == 0


def install(work: Path, build_pcr: bool) -> Path:
    if not has_system_packages():
        command = ["apt-get", "install", "-y", "--no-install-recommends", *DEBIAN]
        if not shutil.which("apt-get") or os.geteuid() != 0:
            sys.exit(f"FFCV needs OpenCV and TurboJPEG. On Debian: sudo {' '.join(command)}")
        subprocess.check_call(["apt-get", "update"])
        subprocess.check_call(command)
    python = work / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.check_call([sys.executable, "-m", "venv", work / "venv"])
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.check_call([*pip, "-r", HERE / "requirements.txt"])
    if build_pcr:
        subprocess.check_call([*pip, ROOT / "crates" / "pcr-python"])
    return python


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("images", type=Path, help="a folder of class folders of JPEGs")
    parser.add_argument(
        "--work",
        type=Path,
        default=ROOT / "target" / "loaders",
        help="where the environment and the converted copies are kept",
    )
    parser.add_argument(
        "--package", type=Path, help="a folder that holds a built pcrecords, to skip building one"
    )
    options, rest = parser.parse_known_args()
    if not options.images.is_dir():
        parser.error(f"{options.images} is not a folder. Give IMAGE_FOLDER first")
    # An inherited path could hide the package under test behind another build.
    os.environ.pop("PYTHONPATH", None)
    if options.package and not any(options.package.glob("pcrecords/_native*.so")):
        parser.error(f"{options.package} does not hold a pcrecords folder with its native module")
    work = options.work.resolve()
    python = install(work, build_pcr=not options.package)
    if options.package:
        os.environ["PYTHONPATH"] = str(options.package.resolve())
    return subprocess.call([python, HERE / "measure.py", options.images, "--work", work, *rest])


if __name__ == "__main__":
    sys.exit(main())

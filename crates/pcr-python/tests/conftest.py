import os
import signal

import pytest
from support import CLASSES, PER_CLASS, drawing

import pcrecords

LAUNCHERS = ("RANK", "WORLD_SIZE", "LOCAL_", "MASTER_", "SLURM_", "OMPI_", "PMI_", "TORCHELASTIC_")

# The tests may themselves run inside a job.
for name in [name for name in os.environ if name.startswith(LAUNCHERS)]:
    del os.environ[name]
os.environ["OMP_NUM_THREADS"] = "1"
# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.get_closest_marker("gpu") else failed_if_it_must_run(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_it_must_run((yield))


def failed_if_it_must_run(report):
    """Turns a skip into a failure under PCR_TEST_SKIPS=fail, which CI sets."""
    if report.skipped and os.environ.get("PCR_TEST_SKIPS") == "fail":
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[-1]}, and PCR_TEST_SKIPS=fail lets no test be skipped"
    return report


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Class folders of JPEGs in several sizes and codings. The first 8 of each have EXIF."""
    folder = tmp_path_factory.mktemp("images")
    for label, name in enumerate(CLASSES):
        (folder / name).mkdir()
        for index in range(PER_CLASS):
            image = drawing(label * PER_CLASS + index, (96 + 7 * index, 160 - 3 * index))
            image = image.convert("L") if index == 9 else image
            exif = image.getexif()
            if index < 8:
                exif[0x0112] = index + 1
            path = folder / name / f"{index}.jpg"
            image.save(path, quality=92, subsampling=index % 3, exif=exif)
    return folder


@pytest.fixture(scope="session")
def location(folder, tmp_path_factory):
    location = tmp_path_factory.mktemp("packed") / "images.pcr"
    pcrecords.pack(folder, location, train_size=64, record_size="100kB")
    return location


@pytest.fixture(scope="session")
def data(location):
    return pcrecords.Dataset(location)


@pytest.fixture
def damaged(folder, tmp_path):
    """A dataset with one wrong byte, and the key of the sample that owns it."""
    location = tmp_path / "damaged.pcr"
    pcrecords.pack(folder, location, train_size=64)
    data = pcrecords.Dataset(location)
    key, ending = data.key(20), data.jpeg(20)[-40:-8]
    record = max(location.iterdir(), key=lambda path: path.stat().st_size)
    content = bytearray(record.read_bytes())
    assert content.count(ending) == 1
    content[content.index(ending)] ^= 1
    record.unlink()
    record.write_bytes(content)
    return location, key

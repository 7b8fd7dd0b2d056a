"""Writing to buckets. The command's tests compare the bytes on real servers."""

import logging
import signal
import urllib.request
import warnings

import pytest
from imitation import Server, isolate

import pcrecords

KEYS = {"access_key_id": "dummy-id", "secret_access_key": "dummy-secret"}


@pytest.fixture(autouse=True)
def _no_real_cloud(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)


@pytest.fixture
def options():
    moto = pytest.importorskip("moto.server")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    urllib.request.urlopen(urllib.request.Request(f"{endpoint}/bucket", method="PUT")).close()
    yield KEYS | {"endpoint": endpoint}
    server.stop()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_pack_writer_and_copy_take_urls(folder, location, options, tmp_path):
    settings = {"train_size": 64, "record_size": "100kB"}
    pcrecords.pack(folder, "s3://bucket/a", output_storage_options=options, **settings)
    copied = pcrecords.copy("s3://bucket/a", tmp_path / "a", storage_options=options)
    assert contents(tmp_path / "a") == contents(location)
    assert copied["copied_records"] == len(contents(location)) - 1
    with pytest.raises(FileExistsError, match="overwrite"):
        pcrecords.Writer("s3://bucket/a", storage_options=options)

    image = next(folder.glob("*/0.jpg")).read_bytes()
    with pcrecords.Writer("s3://bucket/b", storage_options=options) as writer:
        writer.add("only", image, "cat")
    assert pcrecords.Dataset("s3://bucket/b", storage_options=options).original(0) == image


@pytest.mark.parametrize("call", ["pack", "writer", "upload", "download", "edit"])
def test_ctrl_c_ends_the_wait_for_a_server(folder, location, tmp_path, call):
    with Server(lambda request: (503, {"Retry-After": "300"}, "")) as server:
        url, given = "s3://bucket/a", {"storage_options": KEYS | {"endpoint": server.url}}
        calls = {
            "pack": lambda: pcrecords.pack(folder, url, **given),
            "writer": lambda: pcrecords.Writer(url, **given),
            "upload": lambda: pcrecords.copy(location, url, **given),
            "download": lambda: pcrecords.copy(url, tmp_path / "a", **given),
            "edit": lambda: pcrecords.edit(url, remove=["a"], **given),
        }
        with warnings.catch_warnings(), pytest.raises(KeyboardInterrupt):
            warnings.simplefilter("always")
            warnings.showwarning = lambda *_: signal.raise_signal(signal.SIGINT)
            calls[call]()
        # A call that had sat out the wait would have asked again.
        assert len(server.log) == 1

"""URLs, caches and the streaming order, against a server in a process of its own."""

import contextlib
import fcntl
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys

import pytest
import torch
from support import SAMPLES, contents, ids, linux_only, python

import pcrecords
import pcrecords.torch

SERVER = """
    import http.server, pathlib, sys, time

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            _, bucket, name = self.path.partition("?")[0].split("/", 2)
            if bucket == "silent" and name.endswith(".rec"):
                time.sleep(3600)
            # The bucket `403-after-1` refuses ranges from byte 1 on. The manifest counts as -1.
            fault, _, start = bucket.partition("-after-")
            offset = int(self.headers.get("Range", "bytes=-1-")[6:].rpartition("-")[0])
            if start and offset >= int(start):
                self.close_connection = True
                if fault == "silence":
                    time.sleep(3600)
                return self.send_error(int(fault)) if fault.isdigit() else None
            path = pathlib.Path(sys.argv[1], name)
            if not path.is_file() or bucket == f"without-{name}":
                return self.send_error(404)
            body = path.read_bytes()
            self.send_response(206 if self.headers["Range"] else 200)
            if self.headers["Range"]:
                first, last = map(int, self.headers["Range"][6:].split("-"))
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
                body = body[first : last + 1]
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", '"1"')
            self.send_header("Last-Modified", self.date_time_string(0))
            self.end_headers()
            self.wfile.write(body)

    http.server.ThreadingHTTPServer.request_queue_size = 256
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
"""
OPTIONS = {"batch_size": 3, "size": 32, "threads": 2}


@pytest.fixture(scope="module")
def endpoint(location):
    command = python(SERVER, location)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.fixture
def url(endpoint):
    return f"{endpoint}/bucket"


def test_a_url_is_streamed_and_gives_the_local_batches(url, location):
    loader = pcrecords.Loader(url, level="standard", window="60kB", **OPTIONS)
    local = pcrecords.Loader(
        location, level="standard", window=60_000, order="streaming", **OPTIONS
    )
    assert contents(loader) == contents(local)
    stats = loader.stats()
    assert stats["bytes_read"] == loader.dataset.level_bytes("standard")
    assert stats["requests"] > 0 and stats["storage_busy_seconds"] > 0
    assert stats["bytes_from_cache"] == stats["retries"] == 0


def test_a_record_that_the_server_lacks_can_be_skipped(endpoint, location):
    url = f"{endpoint}/without-{min(location.glob('*.rec')).name}"
    with pytest.raises(OSError, match="404"):
        ids(pcrecords.Loader(url, **OPTIONS))
    for task in "train", "eval":
        with pytest.warns(UserWarning, match="skipping damaged samples.*404"):
            batches = list(pcrecords.Loader(url, task=task, on_damage="skip", **OPTIONS))
        lost = sorted(id for batch in batches for id in batch.skipped.tolist())
        kept = [id for batch in batches for id in batch.ids[~batch.padding].tolist()]
        assert lost == list(range(lost[0], lost[-1] + 1)) and kept
        assert sorted(lost + kept) == list(range(SAMPLES))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_drop_a_loader_that_has_read_ahead(url):
    loader = pcrecords.Loader(url, window="60kB", read_across_epochs=True, **OPTIONS)
    ids(loader)
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(120)
        del loader
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0 and sorted(ids(loader)) == list(range(SAMPLES))


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_single_samples_are_read_on_one_lasting_thread(url, data):
    def read_threads():
        names = {}
        for task in os.listdir("/proc/self/task"):
            with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/comm") as name:
                names[task] = name.read().strip()
        return {task for task, name in names.items() if name == "pcr-call"}

    def check():
        lasting = None
        for id in range(8):
            assert (remote.image(id) == data.image(id)).all()
            lasting = read_threads() if lasting is None else lasting & read_threads()
        assert len(lasting) == 1

    remote = pcrecords.Dataset(url)
    check()
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_s3_takes_storage_options_which_survive_pickling(endpoint, data):
    options = {"endpoint": endpoint, "region": "us-east-1", "anonymous": True, "timeout": 60.0}
    remote = pickle.loads(pickle.dumps(pcrecords.Dataset("s3://bucket", storage_options=options)))
    assert remote.keys() == data.keys() and remote.jpeg(7, 2) == data.jpeg(7, 2)
    loader = pcrecords.torch.Loader(remote, cache_size="1GB", **OPTIONS)
    assert sum(len(labels) for _, labels in loader) == SAMPLES


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_second_epoch_comes_from_the_cache(url, tmp_path, on_disk):
    cache = {"cache_dir": tmp_path if on_disk else None, "cache_size": "1GB"}
    loader = pcrecords.Loader(url, **cache, **OPTIONS)
    for _ in range(2):
        list(loader)
        assert loader.stats()["bytes_read"] == loader.dataset.level_bytes("full")
    assert loader.stats()["bytes_from_cache"] == loader.dataset.level_bytes("full")
    assert any(tmp_path.iterdir()) == on_disk


def test_a_stream_resumes_on_more_ranks(url):
    first = pcrecords.Loader(url, 6, size=32, window="60kB")
    batches = iter(first)
    seen = ids(next(batches) for _ in range(3))
    for rank in range(2):
        loader = pcrecords.Loader(url, 3, size=32, rank=rank, world_size=2)
        loader.load_state_dict(first.state_dict())
        seen += ids(loader)
    assert len(seen) == len(set(seen)) == SAMPLES - SAMPLES % 6


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_dataset_that_was_read_works_in_a_forked_child_and_after_it(url, data):
    remote = pcrecords.Dataset(url, cache_size="50kB")
    expected = contents(pcrecords.Loader(data, order="streaming", **OPTIONS))

    def check():
        assert contents(pcrecords.Loader(remote, **OPTIONS)) == expected

    def check_and_drop():
        nonlocal remote
        check()
        remote = None

    check()
    child = multiprocessing.get_context("fork").Process(target=check_and_drop, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
    check()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_of_an_image_dataset_share_a_cache(url, location, tmp_path, start):
    def pictures(images, **options):
        loader = torch.utils.data.DataLoader(images, None, timeout=120 * bool(options), **options)
        return [(image.tobytes(), label) for image, label in loader]

    remote = pcrecords.torch.ImageDataset(url, level="standard", cache_dir=tmp_path)
    local = pcrecords.torch.ImageDataset(location, level="standard")
    assert pictures(remote, num_workers=2, multiprocessing_context=start) == pictures(local)
    loader = pcrecords.Loader(url, level="standard", cache_dir=tmp_path, **OPTIONS)
    assert len(ids(loader)) == SAMPLES and loader.stats()["bytes_read"] == 0


def test_errors_name_the_url_or_the_option(url):
    with pytest.raises(OSError, match=f"{url}/nothing: not a dataset"):
        pcrecords.Dataset(f"{url}/nothing")
    with pytest.raises(ValueError, match="no option .colour"):
        pcrecords.Loader(url, storage_options={"colour": "red"})
    with pytest.raises(ValueError, match="invalid cache_size"):
        pcrecords.Dataset(url, cache_size="plenty")


def test_a_signal_ends_the_wait_for_a_silent_server(endpoint):
    loader = pcrecords.Loader(f"{endpoint}/silent", storage_options={"timeout": 3600}, **OPTIONS)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            list(loader)
    finally:
        signal.signal(signal.SIGALRM, previous)


FAULTS = [
    ("403", PermissionError),
    ("silence", TimeoutError),
    ("hang-up", ConnectionError),
    ("404", FileNotFoundError),
    ("503", OSError),
]
KINDS = (PermissionError, TimeoutError, ConnectionError, FileNotFoundError)


def kinds(error):
    return [kind for kind in KINDS if isinstance(error, kind)]


def impatient(fault):
    return {"retries": 0, "timeout": 2 if fault == "silence" else 300}


@pytest.mark.parametrize(("fault", "kind"), FAULTS)
@pytest.mark.parametrize("start", [-1, 1], ids=["opening", "loading"])
def test_each_fault_has_its_builtin_error(endpoint, fault, kind, start):
    url = f"{endpoint}/{fault}-after-{start}"
    with pytest.raises(kind) as error:
        ids(pcrecords.Loader(url, storage_options=impatient(fault), **OPTIONS))
    assert kinds(error.value) == ([] if kind is OSError else [kind])


@pytest.mark.parametrize(("fault", "kind"), FAULTS)
def test_a_fault_in_a_sample_is_a_sample_error_that_keeps_its_cause(endpoint, fault, kind):
    remote = pcrecords.Dataset(f"{endpoint}/{fault}-after-1", storage_options=impatient(fault))
    with pytest.raises(pcrecords.SampleError) as error:
        remote.jpeg(1)
    assert isinstance(error.value.__cause__, kind)
    for seen in error.value, pickle.loads(pickle.dumps(error.value)):
        assert kinds(seen) == ([] if kind in (OSError, FileNotFoundError) else [kind])
        assert (seen.id, seen.key) == (1, remote.key(1)) and str(seen).startswith("sample 1 ")


def test_a_signal_ends_the_wait_for_the_lock_of_the_cache(url, tmp_path):
    loader = pcrecords.Loader(url, cache_dir=tmp_path, **OPTIONS)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with (tmp_path / "pcr-cache-1/used").open() as holder:
            fcntl.flock(holder, fcntl.LOCK_EX)
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.5)
                list(loader)
    finally:
        signal.signal(signal.SIGALRM, previous)
    # Had the wait run into its time-out, the cache would now be off.
    ids(loader)
    before = loader.stats()["bytes_read"]
    assert len(ids(loader)) == SAMPLES and loader.stats()["bytes_read"] == before


def test_the_command_in_the_package_shows_a_warning_once(url, tmp_path):
    # A limit on the size of files makes writes fail as a full disk does.
    full_disk = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", sys.executable, "-m", "pcrecords"]
    bench = ["bench", url, "--epochs=1", "--size=16", "--batch-size=3", "--cache-dir", tmp_path]
    ran = subprocess.run([*full_disk, *bench], capture_output=True, text=True, check=True)
    assert ran.stderr.startswith("warning: cannot write to the cache")
    assert len(ran.stderr.splitlines()) == 1


def test_secrets_in_a_url_are_never_shown(url):
    remote = pcrecords.Dataset(url.replace("://", "://me:secret@") + "?token=secret")
    with pytest.raises(IndexError) as error:
        remote.key(SAMPLES)
    copy, images = pickle.loads(pickle.dumps(remote)), pcrecords.torch.ImageDataset(remote)
    loader = pcrecords.Loader(remote, 3, cache_size="1MB")
    for shown in (remote, copy, loader, images, images.root, error.value):
        assert url in str(shown) and "secret" not in str(shown)
    assert copy._address == loader.dataset._address != url


def test_a_subset_needs_only_its_own_size_in_a_memory_cache(data):
    size = data.level_bytes("full") * 2 // 5
    loader = pcrecords.Loader(data.location, 1, subset=range(0, SAMPLES, 10), cache_size=size)
    list(loader)
    first = loader.stats()["bytes_read"]
    list(loader)
    assert loader.stats()["bytes_read"] == first > 0

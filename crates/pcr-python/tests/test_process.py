"""Signals, threads, memory and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import contents, drawing, linux_only, python, run, wait_until

import pcrecords
from pcrecords import Loader

pytestmark = linux_only


@pytest.fixture
def loader_threads():
    """Counts the threads that this test started. Earlier tests leave the network's, for one."""
    tasks = Path("/proc/self/task")
    earlier = set(tasks.iterdir())

    def name(thread):
        try:
            return (thread / "comm").read_text()
        except OSError:
            return ""

    return lambda: sum(name(thread).startswith("pcr-") for thread in set(tasks.iterdir()) - earlier)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_ctrl_c_ends_a_wait_that_does_not_hold_the_gil(location):
    # At this rate the first batch would take days. The timer can fire only if the GIL is free.
    code = """
        import os, signal, sys, threading, pcrecords
        signal.signal(signal.SIGINT, signal.default_int_handler)
        loader = pcrecords.Loader(sys.argv[1], 32, bandwidth=1)
        epoch = iter(loader)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            next(epoch)
        except KeyboardInterrupt:
            print("interrupted at step", loader.state_dict()["step"])
    """
    assert run(python(code, location)) == "interrupted at step 0\n"


def test_ctrl_c_in_a_wait_that_ends_in_a_batch_does_not_count_it(location):
    # Each wait is far shorter than the interval at which a longer one looks for signals.
    code = """
        import signal, sys, pcrecords
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        lost = 0
        for attempt in range(10):
            loader = pcrecords.Loader(sys.argv[1], 1, decode=False, bandwidth="500kB/s")
            batches = []
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.05 + attempt * 0.003)
                while True:
                    batches.extend(loader)
            except KeyboardInterrupt:
                state = loader.state_dict()
                lost += state["epoch"] * len(loader) + state["step"] - len(batches)
        print(lost)
    """
    # A signal may still come in the few instructions between the count and the caller.
    assert int(run(python(code, location))) <= 1


@pytest.mark.parametrize("through_command", [False, True])
def test_ctrl_c_stops_packing_and_leaves_no_dataset(tmp_path, through_command):
    source, output = tmp_path / "source", tmp_path / "output.pcr"
    source.mkdir()
    drawing(0, (1200, 1200)).save(source / "0.jpg", quality=95)
    for index in range(1, 1000):
        os.link(source / "0.jpg", source / f"{index}.jpg")
    command = python("import sys, pcrecords; pcrecords.pack(*sys.argv[1:])", source, output)
    if through_command:
        command = [sys.executable, "-m", "pcrecords", "pack", source, "-o", output]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as packing:
        wait_until(output.exists)
        packing.send_signal(signal.SIGINT)
        assert packing.wait(120) == -signal.SIGINT
    with pytest.raises(FileNotFoundError):
        pcrecords.Dataset(output)


def test_abandoned_iterators_leak_neither_threads_nor_memory(data, loader_threads):
    def abandon(count):
        for _ in range(count):
            next(iter(Loader(data, 2, size=256, dtype="float32", threads=2)))

    abandon(20)
    before = resident_bytes()
    # Each would keep at least 1.5 MB.
    abandon(100)
    assert resident_bytes() - before < 30e6
    wait_until(lambda: loader_threads() == 0)


def test_closing_an_iterator_stops_its_threads(data, loader_threads):
    epoch = iter(Loader(data, 2, size=16, threads=3))
    # Three decode, and one tells the system what to read next.
    wait_until(lambda: loader_threads() == 4)
    epoch.close()
    wait_until(lambda: loader_threads() == 0)
    assert list(epoch) == []


def test_an_iterator_moves_to_another_thread(data):
    epoch, batches = iter(Loader(data, 8, size=16)), []
    thread = threading.Thread(target=batches.extend, args=[epoch])
    thread.start()
    thread.join()
    assert contents(batches) == contents(Loader(data, 8, size=16))


def test_python_exits_with_iterators_still_running(location):
    code = """
        import sys, threading, pcrecords
        kept = iter(pcrecords.Loader(sys.argv[1], 4))
        batch = next(kept)
        starved = pcrecords.Loader(sys.argv[1], 4, bandwidth=1)
        threading.Thread(target=list, args=[starved], daemon=True).start()
        print(len(next(kept)))
    """
    assert run(python(code, location)) == "4\n"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork_things_work_or_raise(data, folder, tmp_path):
    loader = Loader(data, 4, size=16)
    expected, epoch = contents(Loader(data, 4, size=16)), iter(loader)
    first = next(epoch)

    def child():
        for inherited in (epoch, loader):
            with pytest.raises(RuntimeError, match="after a fork"):
                list(inherited)
        assert contents([first]) == expected[:1]
        assert contents(Loader(data, 4, size=16)) == expected
        assert pcrecords.pack(folder, tmp_path / "again.pcr")["samples"] == len(data)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    assert contents(epoch) == expected[1:]

"""Waiting for a server that is down: the warning, the batches afterwards, and Ctrl-C."""

import itertools
import signal
import subprocess
import sys
import warnings

import pytest
from imitation import Server
from support import contents, wait_until

import pcrecords

OPTIONS = {"batch_size": 3, "size": 32, "threads": 2, "window": "60kB", "order": "streaming"}


def test_an_epoch_rides_out_an_outage_and_warns_while_it_lasts(location):
    statuses, messages = itertools.cycle([503, 522, 500, 429]), []

    def reply(request):
        # The outage ends only once the warning has reached the user.
        is_down = len(server.log) > 20 and not messages
        return (next(statuses), {}, "") if is_down else request.file(location)

    with Server(reply) as server, warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_: messages.append(str(message))
        batches = contents(pcrecords.Loader(f"{server.url}?key=secret", **OPTIONS))
    assert batches == contents(pcrecords.Loader(location, **OPTIONS))
    (message,) = messages
    assert message.startswith(f"waiting for {server.url}: the server answered ")
    assert "giving up after " in message and "secret" not in message


def test_the_command_says_what_it_waits_for_and_ends_on_ctrl_c():
    with Server(lambda request: (503, {"Retry-After": "300"}, "")) as server:
        command = [sys.executable, "-m", "pcrecords", "info", server.url]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            warning = process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
    expected = "the server answered 503; trying again in 5m, and giving up after 10m"
    assert warning == f"warning: waiting for {server.url}: {expected}\n" and len(server.log) == 1


@pytest.mark.parametrize("call", ["open", "sample", "epoch"])
def test_ctrl_c_ends_the_wait(location, call):
    with Server(lambda request: request.file(location)) as server:
        data = pcrecords.Dataset(server.url)
        # An interrupted read of one sample goes on unheard, and must end within this test.
        limit = f'"resolvers";r=0;t={3 if call == "sample" else 300}'
        server.reply = lambda request: (429, {"RateLimit": limit}, "")
        calls = {
            "open": lambda: pcrecords.Dataset(server.url),
            "sample": lambda: data.jpeg(0),
            "epoch": lambda: list(pcrecords.Loader(data, **OPTIONS)),
        }
        asked = len(server.log)
        with warnings.catch_warnings(), pytest.raises(KeyboardInterrupt):
            warnings.simplefilter("always")
            warnings.showwarning = lambda *_: signal.raise_signal(signal.SIGINT)
            calls[call]()
        # A call that had sat out the wait would have asked for the manifest again.
        assert [seen.name for seen in server.log[asked:]].count("manifest.pcr") <= 1
        if call == "sample":
            assert len(server.log) == asked + 1
            server.reply = lambda request: (403, {}, "")
            wait_until(lambda: len(server.log) > asked + 1)

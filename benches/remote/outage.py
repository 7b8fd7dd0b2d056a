"""Runs an epoch through an outage of each kind, and compares its batches with a local epoch's.

    python benches/remote/outage.py DATASET [--seconds 90]

Every loader has the default storage options. The kinds run side by side.
"""

import argparse
import hashlib
import socket
import socketserver
import threading
import time
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from link import nginx

import pcrecords

KINDS = ("503", "522", "429", "refused", "hang-up", "silence", "trickle")


class Outage:
    """A proxy that fails in one way for `seconds`, from its request number `start` on."""

    def __init__(self, upstream: int, kind: str, start: int, seconds: float) -> None:
        self._upstream, self._kind, self._start, self._seconds = upstream, kind, start, seconds
        self._lock = threading.Lock()
        self.requests, self.failed, self.end, self.port = 0, 0, 0.0, 0
        self._listen()

    def _listen(self) -> None:
        socketserver.ThreadingTCPServer.allow_reuse_address = True
        socketserver.ThreadingTCPServer.daemon_threads = True
        socketserver.ThreadingTCPServer.request_queue_size = 256
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", self.port), self._handle)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def _handle(self, client: socket.socket, *_: Any) -> Any:
        with suppress(OSError), client.makefile("rb") as lines:
            head = b"".join(iter(lambda: lines.readline().removeprefix(b"\r\n"), b""))
            with self._lock:
                self.requests += 1
                is_first = self.requests == self._start
                self.end = time.monotonic() + self._seconds if is_first else self.end
                left = self.end - time.monotonic()
                self.failed += left > 0
            if left > 0:
                self._fail(client, head, left, is_first)
            else:
                client.sendall(self._forward(head))

    def _fail(self, client: socket.socket, head: bytes, left: float, is_first: bool) -> None:
        if self._kind.isdigit():
            limit = f'RateLimit: "resolvers";r=0;t={left + 1:.0f}\r\n' * (self._kind == "429")
            answer = f"HTTP/1.1 {self._kind} No\r\n{limit}Content-Length: 0\r\nConnection: close"
            client.sendall(f"{answer}\r\n\r\n".encode())
        elif self._kind == "silence":
            client.recv(1)
        elif self._kind == "trickle":
            headers, gap, body = self._forward(head).partition(b"\r\n\r\n")
            client.sendall(headers + gap)
            for byte in body:
                client.sendall(bytes([byte]))
                time.sleep(1)
        elif self._kind == "refused" and is_first:
            self._server.shutdown()
            self._server.socket.close()
            threading.Timer(left, self._listen).start()

    def _forward(self, head: bytes) -> bytes:
        with socket.create_connection(("127.0.0.1", self._upstream)) as server:
            server.sendall(head + b"connection: close\r\n\r\n")
            with server.makefile("rb") as answer:
                return answer.read()


def loader(location: str | Path) -> pcrecords.Loader:
    return pcrecords.Loader(location, 16, size=64, threads=1, order="streaming", window="1MB")


def digest(batches: Iterable[pcrecords.Batch]) -> str:
    hashed = hashlib.sha256()
    for batch in batches:
        hashed.update(batch.ids.tobytes() + batch.images.tobytes())
    return hashed.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--seconds", type=float, default=90)
    args = parser.parse_args()
    expected, messages = digest(loader(args.dataset)), []
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_, **__: messages.append(str(message))

    with nginx(args.dataset) as server:
        digest(loader(f"http://127.0.0.1:{server.port}"))
        half_way = server.take_log()[1] // 2

        def measure(kind: str) -> tuple[bool, str]:
            outage = Outage(server.port, kind, half_way, args.seconds)
            url = f"http://127.0.0.1:{outage.port}"
            is_identical = digest(loader(url)) == expected
            late = time.monotonic() - outage.end
            warned = sum(f"{url}:" in message for message in messages)
            facts = f"{kind} | {is_identical} | {outage.failed} | {warned} | {late:.1f}"
            return is_identical and outage.failed > 0, f"| {facts} |"

        with ThreadPoolExecutor(len(KINDS)) as pool:
            results = list(pool.map(measure, KINDS))
    print(
        "| outage | identical | failed requests | warnings | seconds from its end to the epoch's |"
    )
    print("|---|---|--:|--:|--:|")
    print(*(row for _, row in results), "", *messages[: len(KINDS)], sep="\n")
    raise SystemExit(not all(has_passed for has_passed, _ in results))


if __name__ == "__main__":
    main()

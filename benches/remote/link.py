"""nginx on loopback, and a simulated network link to put in front of it."""

import asyncio
import multiprocessing
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PACKET = 16384
# The link makes up for a timer that fires this late, and saves up no more idle time than that.
SLACK_SECONDS = 0.005


@dataclass(frozen=True)
class Nginx:
    port: int
    log: Path

    def take_log(self) -> tuple[int, int]:
        """The bytes sent and the requests since the last call, the manifest's apart."""
        # nginx has one thread, so by the time that it logs this request it has logged the rest.
        with suppress(OSError):
            urllib.request.urlopen(f"http://127.0.0.1:{self.port}/marker").close()
        while not (text := self.log.read_text()).endswith("/marker\n"):
            time.sleep(0.01)
        self.log.write_text("")
        lines = [line for line in text.splitlines() if line.endswith((".rec", ".tar"))]
        return sum(int(line.split()[0]) for line in lines), len(lines)


@contextmanager
def nginx(root: Path) -> Iterator[Nginx]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    with tempfile.TemporaryDirectory() as work:
        Path(work, "config").write_text(
            f"""daemon off; master_process off; pid pid; events {{}}
            http {{ {temporary} sendfile on; log_not_found off;
                    log_format sent '$bytes_sent $uri'; access_log access sent;
                    server {{ listen 127.0.0.1:{port}; root "{root.resolve()}"; }} }}"""
        )
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        process = subprocess.Popen([program, "-e", "stderr", "-c", "config", "-p", work])
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    raise RuntimeError("nginx did not start")
                time.sleep(0.01)
            yield Nginx(port, Path(work, "access"))
        finally:
            process.kill()
            process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Link:
    """A proxy whose connections share one bandwidth. Set `rate.value` to change it on the way.

    It delays each request by `latency` seconds, and breaks every `fail_every`th one: in turn with
    a 503, and by closing the connection in the answer's body.
    """

    def __init__(self, upstream: int, rate: float, latency: float = 0, fail_every: int = 0) -> None:
        self._context = multiprocessing.get_context("fork")
        self.rate = self._context.Value("d", rate, lock=False)
        self._upstream, self._latency, self._fail_every = upstream, latency, fail_every
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port: int = self._listener.getsockname()[1]
        self._busy_until = 0.0
        self._requests = 0

    def __enter__(self) -> "Link":
        self._process = self._context.Process(target=lambda: asyncio.run(self._serve()))
        self._process.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._process.kill()
        self._process.join()
        self._listener.close()

    async def _serve(self) -> None:
        await (await asyncio.start_server(self._connect, sock=self._listener)).serve_forever()

    async def _connect(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        answers, server = await asyncio.open_connection("127.0.0.1", self._upstream)
        client.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                request = await requests.readuntil(b"\r\n\r\n")
                await asyncio.sleep(self._latency)
                self._requests += 1
                turn, rest = divmod(self._requests, self._fail_every or self._requests + 1)
                if rest == 0 and turn % 2:
                    client.write(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\n\r\n")
                    continue
                server.write(request)
                head = await answers.readuntil(b"\r\n\r\n")
                length = int(head.lower().split(b"content-length:")[1].split()[0])
                await self._send(head, client)
                sent = length // 2 if rest == 0 else length
                for start in range(0, sent, PACKET):
                    await self._send(await answers.readexactly(min(PACKET, sent - start)), client)
                if rest == 0 or b"connection: close" in head.lower():
                    break
        client.close()
        server.close()

    async def _send(self, packet: bytes, client: asyncio.StreamWriter) -> None:
        now = time.monotonic()
        start = max(self._busy_until, now - SLACK_SECONDS)
        self._busy_until = start + len(packet) / self.rate.value
        await asyncio.sleep(self._busy_until - now)
        client.write(packet)
        await client.drain()

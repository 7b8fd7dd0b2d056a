"""Servers on loopback that imitate a cloud's, and an environment that knows no real one."""

import contextlib
import http.server
import os
import socket
import threading
import urllib.parse

CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "HF_", "HUGGING_FACE_", "XDG_", "SERVICE_ACCOUNT")
# It holds a port, but takes no connections.
CLOSED = socket.socket()
CLOSED.bind(("127.0.0.1", 0))


def isolate(monkeypatch, home):
    """Hides the user's credentials, and leads all that would leave loopback to a closed port."""
    for name in [name for name in os.environ if name.startswith(CLOUD_VARIABLES)]:
        monkeypatch.delenv(name)
    nowhere = f"127.0.0.1:{CLOSED.getsockname()[1]}"
    for name in "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY":
        monkeypatch.setenv(name, f"http://{nowhere}")
    set_variables(
        monkeypatch,
        HOME=home,
        no_proxy="127.0.0.1",
        NO_PROXY="127.0.0.1",
        AWS_EC2_METADATA_SERVICE_ENDPOINT=f"http://{nowhere}",
        IDENTITY_ENDPOINT=f"http://{nowhere}",
        GCE_METADATA_HOST=nowhere,
        GCE_METADATA_IP=nowhere,
        HF_ENDPOINT=f"http://{nowhere}",
    )


def set_variables(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.route, _, query = self.path.partition("?")
        self.name = self.route.rpartition("/")[2]
        self.query = dict(urllib.parse.parse_qsl(query))
        self.server.log.append(Seen(self))
        status, headers, body = self.server.reply(self)
        body = body.encode() if isinstance(body, str) else body
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_GET  # noqa: N815

    def file(self, folder):
        """The reply with the file of this name in `folder`, or the range that was asked for."""
        if not (folder / self.name).is_file():
            return 404, {}, ""
        body = (folder / self.name).read_bytes()
        headers = {"ETag": '"1"', "Last-Modified": self.date_time_string(0)}
        if not self.headers["Range"]:
            return 200, headers, body
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
        return 206, headers, body[first : last + 1]

    def log_message(self, *_):
        pass


class Seen:
    """What a log keeps of a request. A connection's handler goes on to its next one."""

    def __init__(self, request):
        self.route, self.name, self.headers = request.route, request.name, request.headers
        self.text = f"{request.path}\n{request.headers}{request.body}"


class Server(http.server.ThreadingHTTPServer):
    """Answers with `reply(request)`, which gives a status, headers and a body."""

    request_queue_size = 256

    def __init__(self, reply, tls=None):
        super().__init__(("127.0.0.1", 0), Request)
        self.reply, self.log = reply, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up when they are dropped."""

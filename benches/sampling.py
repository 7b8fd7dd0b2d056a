"""What weights and buckets read under the streaming order, and how well they mix.

    python benches/sampling.py IMAGES SCRATCH

It packs 40,000 samples, made of up to 200 of the JPEGs under IMAGES shrunk to 96 pixels, of which
one in a hundred has the rare label. It serves them on loopback, and loads one epoch for each row.
The window holds as many samples as the default one does of ImageNet. All figures are counts.
"""

import argparse
import http.server
import io
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import pcrecords

SAMPLES = 40_000
WINDOW_SAMPLES = 1800
RECORD_SAMPLES = 600


def pack(images: Path, location: Path) -> None:
    files = []
    for path in sorted(p for p in images.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))[:200]:
        with Image.open(path) as image, io.BytesIO() as file:
            image.thumbnail((96, 96))
            image.convert("RGB").save(file, "JPEG", quality=90)
            files.append(file.getvalue())
    record_size = RECORD_SAMPLES * sum(map(len, files)) // len(files)
    with pcrecords.Writer(location, record_size=record_size, train_size=64) as writer:
        for number in range(SAMPLES):
            writer.add(str(number), files[number % len(files)], int(number % 100 == 0))


def serve(location: Path) -> str:
    files = {f"/{path.name}": path.read_bytes() for path in location.iterdir()}

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body, wanted = files[self.path], self.headers["Range"]
            self.send_response_only(206 if wanted else 200)
            if wanted:
                first, last = map(int, wanted.removeprefix("bytes=").split("-"))
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
                body = body[first : last + 1]
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    http.server.ThreadingHTTPServer.request_queue_size = 256
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--level", default="standard")
    parser.add_argument("--local", action="store_true", help="use no server, and count no requests")
    args = parser.parse_args()
    location = args.scratch / "sampling.pcr"
    if not location.exists():
        pack(args.images, location)
    data, source = pcrecords.Dataset(location), location if args.local else serve(location)
    labels = data.labels()
    balanced = {"weights": 1 / np.bincount(labels)[labels]}
    buckets = {"transform": pcrecords.Buckets([(32, 48), (36, 44), (40, 40), (44, 36), (48, 32)])}
    rows: dict[str, dict[str, Any]] = {
        "every sample once": {},
        "balanced, repeats together": balanced | {"generator": 1},
        "balanced, repeats spread": balanced,
        "the same, with a cache": balanced | {"cache_size": "1GB"},
        "balanced, global order": balanced | {"order": "global", "dataset": location},
        "five buckets": buckets,
        "five buckets, one rank of four": buckets | {"batch_size": 64, "rank": 1, "world_size": 4},
    }
    print("| epoch | distinct rare images a batch | bytes for each draw | requests for each draw |")
    print("|---|--:|--:|--:|")
    warnings.simplefilter("ignore")
    for name, own in rows.items():
        options = {"dataset": source, "batch_size": 256, "order": "streaming", "level": args.level}
        options |= {"window": data.level_bytes("full") * WINDOW_SAMPLES // SAMPLES} | own
        generator = options.pop("generator", None)
        loader = pcrecords.Loader(**options, decode="transform" in own)
        if generator:
            loader.load_state_dict(loader.state_dict() | {"generator": generator})
        distinct = [len(set(batch.ids[batch.labels == 1])) for batch in loader]
        stats, mean_bytes = loader.stats(), data.level_bytes(args.level) / SAMPLES
        print(
            f"| {name} | {np.mean(distinct):.0f} (at least {min(distinct)}) "
            f"| {stats['bytes_read'] / stats['images'] / mean_bytes:.2f} of a mean sample "
            f"| {stats['requests'] / stats['images']:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

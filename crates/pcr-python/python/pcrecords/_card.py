"""An image beside a table of values, as HTML for a notebook. It needs no Pillow."""

import base64
import html
import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The picture is saved with the notebook, so it is kept small.
_MAX_SIDE = 512
# Tiny images are shown larger, with their pixels as squares.
_MIN_SHOWN_SIDE = 128
_MAX_CHARACTERS = 1000
_CELL = "text-align:left;vertical-align:top"


def card(image: NDArray[np.uint8], rows: Iterable[tuple[str, Any]]) -> str:
    image = _shrunk(image)
    zoom = max(1, _MIN_SHOWN_SIDE // max(image.shape[:2]))
    source = f"data:image/png;base64,{base64.b64encode(_png(image)).decode()}"
    style = "image-rendering:pixelated" if zoom > 1 else ""
    picture = f'<img src="{source}" alt="" width="{zoom * image.shape[1]}" style="{style}">'
    table = "".join(
        f'<tr><th style="{_CELL}">{_text(name)}</th><td style="{_CELL}">{_text(value)}</td></tr>'
        for name, value in rows
    )
    layout = "display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start"
    return f'<div style="{layout}">{picture}<table>{table}</table></div>'


def _text(value: Any) -> str:
    """Notebooks typeset what lies between dollar signs, except inside `pre`."""
    text = f"{len(value):,} bytes" if isinstance(value, bytes) else str(value)
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[:_MAX_CHARACTERS]}…"
    return f'<pre style="margin:0;white-space:pre-wrap">{html.escape(text)}</pre>'


def _shrunk(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each pixel becomes the mean of a square, whose side is the least that is enough."""
    side = -(-max(image.shape[:2]) // _MAX_SIDE)
    tops, lefts = (np.arange(0, length, side) for length in image.shape[:2])
    bands = np.stack([image[top : top + side].mean(axis=0) for top in tops])
    widths = np.diff(lefts, append=image.shape[1])
    means: NDArray[np.float64] = np.add.reduceat(bands, lefts, axis=1) / widths[:, None]
    return means.round().astype(np.uint8)


def _png(image: NDArray[np.uint8]) -> bytes:
    def chunk(name: bytes, body: bytes) -> bytes:
        return struct.pack(f">I4s{len(body)}sI", len(body), name, body, zlib.crc32(name + body))

    height, width, _ = image.shape
    # Each row starts with the number of its filter. 2 is the difference from the row above.
    rows = np.diff(image.reshape(height, -1), axis=0, prepend=np.uint8(0))
    pixels = zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes())
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", pixels), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)

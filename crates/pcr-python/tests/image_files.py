"""Image files of many kinds. Pillow writes those that it can, and the rest are built by hand."""

import io
import itertools
import struct
import zlib

import numpy as np
from PIL import Image
from support import drawing

WIDTH, HEIGHT = 43, 37
RGB = drawing(1, (WIDTH, HEIGHT))
# It has transparent, partly transparent and opaque pixels.
ALPHA = Image.linear_gradient("L").resize(RGB.size).point(lambda value: 2 * value - 128)
RGBA = Image.merge("RGBA", (*RGB.split(), ALPHA))
ORIENTATION = 274


def in_mode(mode):
    if mode == "PA":
        image = RGB.quantize().convert("PA")
        image.putalpha(ALPHA)
        return image
    return RGB.quantize() if mode == "P" else (RGBA if "A" in mode else RGB).convert(mode)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[ORIENTATION] = orientation
    return tags.tobytes()


def samples(count, bits=8):
    """Height × width × `count` values of `bits` bits."""
    planes = [np.asarray(drawing(seed, RGB.size))[..., 0] for seed in range(count)]
    return np.stack(planes, -1).astype(np.uint32) * ((1 << bits) - 1) // 255


def packed_rows(values, bits, order=">"):
    """The bytes of each row. A row starts at a byte."""
    rows = values.reshape(len(values), -1)
    if bits >= 8:
        kind = "f" if rows.dtype.kind == "f" else "u"
        return [row.astype(f"{order}{kind}{bits // 8}").tobytes() for row in rows]
    each_bit = np.unpackbits(rows.astype(np.uint8)[..., None], axis=-1)[..., -bits:]
    return [np.packbits(row).tobytes() for row in each_bit]


def lzw(data):
    """Has libtiff compress `data`, as the only strip of an image."""
    file = saved(Image.frombytes("L", (len(data), 1), data), "TIFF", compression="tiff_lzw")
    tags = Image.open(io.BytesIO(file)).tag_v2
    return file[tags[273][0] :][: tags[279][0]]


def tiff(values, photometric, bits=8, *, tags=None, order="<", **layout):
    """A TIFF of `values`. Its `layout` may be planar, tiled, deflated, lzw, or lsb_first."""
    height, width, count = values.shape
    rows, columns = (16, 16) if layout.get("tiled") else (10, width)
    if layout.get("tiled"):
        values = np.pad(values, [(0, -height % 16), (0, -width % 16), (0, 0)])
    planes = np.split(values, count, -1) if layout.get("planar") else [values]
    chunks = []
    for plane, y, x in itertools.product(planes, range(0, height, rows), range(0, width, columns)):
        block = plane[y : y + rows, x : x + columns]
        if layout.get("deflated") and bits >= 8:
            block = np.diff(block, axis=1, prepend=0).astype(np.int64) % (1 << bits)
        data = b"".join(packed_rows(block, bits, order))
        data = zlib.compress(data) if layout.get("deflated") else data
        data = lzw(data) if layout.get("lzw") else data
        if layout.get("lsb_first"):
            data = np.packbits(np.unpackbits(np.frombuffer(data, "u1")), bitorder="little")
        chunks.append(bytes(data))
    lengths = [len(chunk) for chunk in chunks]
    offsets = list(itertools.accumulate([8, *lengths[:-1]]))
    entries = {256: [width], 257: [height], 258: [bits] * count, 262: [photometric], 277: [count]}
    entries |= {266: [2 if layout.get("lsb_first") else 1], 284: [2 if layout.get("planar") else 1]}
    if layout.get("deflated"):
        entries |= {259: [8], 317: [2 if bits >= 8 else 1]}
    if layout.get("lzw"):
        entries |= {259: [5]}
    if layout.get("tiled"):
        entries |= {322: [16], 323: [16], 324: offsets, 325: lengths}
    else:
        entries |= {278: [rows], 273: offsets, 279: lengths}
    entries |= tags or {}

    body, directory = b"".join(chunks) + bytes(sum(lengths) % 2), b""
    for tag, numbers in sorted(entries.items()):
        value = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(value) > 4:
            body, value = body + value, struct.pack(f"{order}I", 8 + len(body))
        directory += struct.pack(f"{order}HHI4s", tag, 3, len(numbers), value)
    start = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(body))
    return start + body + struct.pack(f"{order}H", len(entries)) + directory + bytes(4)


def premultiplied(colours):
    alpha = np.asarray(ALPHA, np.uint32)[..., None]
    return np.concatenate([samples(colours) * alpha // 255, alpha], -1)


def tiffs():
    files = {}
    for mode in ["1", "L", "LA", "P", "PA", "RGB", "RGBA"]:
        for compression in ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"]:
            files[f"{mode} {compression}"] = saved(in_mode(mode), "TIFF", compression=compression)
    faxes = [("tiff_ccitt", 0), ("group4", 0), ("group3", 0), ("group3", 1), ("group3", 5)]
    for (compression, t4), fill, photometric in itertools.product(faxes, [1, 2], [0, 1]):
        tags = {262: photometric, 266: fill, 278: 16} | ({292: t4} if t4 else {})
        file = saved(in_mode("1"), "TIFF", compression=compression, tiffinfo=tags)
        files[f"{compression} {t4} fill {fill} photometric {photometric}"] = file
    for turn in range(1, 9):
        files[f"turned {turn}"] = saved(RGB, "TIFF", tiffinfo={ORIENTATION: turn})
    files["turned by XMP"] = saved(RGB, "TIFF", tiffinfo={700: b'<x tiff:Orientation="3"/>'})
    files["big"] = saved(in_mode("P"), "TIFF", big_tiff=True)
    files["pages"] = saved(RGB, "TIFF", save_all=True, append_images=[ALPHA])
    files["zstd"] = saved(RGB, "TIFF", compression="zstd", tiffinfo={317: 2})
    files["idle predictor"] = tiff(samples(3), 2, tags={317: [2]})

    layouts = ["strips", "tiled", "deflated", "tiled deflated"]
    for words, order in itertools.product([*layouts, "lsb_first deflated"], "<>"):
        for bits, photometric in itertools.product([1, 2, 4, 8], [0, 1, 3]):
            palette = np.random.default_rng(bits).integers(0, 1 << 16, 3 << bits).tolist()
            options = {"order": order, "tags": {320: palette} if photometric == 3 else None}
            file = tiff(samples(1, bits), photometric, bits, **options, **flags(words))
            files[f"{bits} bits photometric {photometric} {words} {order}"] = file
    for words in [*layouts, "planar", "planar deflated", "planar tiled deflated"]:
        files[f"RGB {words}"] = tiff(samples(3), 2, **flags(words))
        files[f"alpha {words}"] = tiff(samples(4), 2, tags={338: [2]}, **flags(words))
    for words in layouts:
        files[f"premultiplied {words}"] = tiff(premultiplied(3), 2, tags={338: [1]}, **flags(words))
        files[f"infrared {words}"] = tiff(samples(4), 2, tags={338: [0]}, **flags(words))
        files[f"alpha and more {words}"] = tiff(samples(5), 2, tags={338: [2, 0]}, **flags(words))
    files["planar tiles"] = tiff(samples(3), 2, planar=True, tiled=True)
    for step in range(1, 17):
        flat = np.asarray(ALPHA, np.uint32)[..., None] // step * step
        files[f"LZW tiles {step}"] = tiff(flat, 1, tiled=True, lzw=True)
    files["unmarked alpha"] = tiff(samples(4), 2)
    return files


def flags(words):
    return dict.fromkeys(words.split(), True)


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(values, colour, bits, extra=b"", interlaced=False):
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    passes = [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]
    rows = [row for x, y, dx, dy in passes for row in packed_rows(values[y::dy, x::dx], bits)]
    header = chunk(b"IHDR", struct.pack(">IIBBxxB", WIDTH, HEIGHT, bits, colour, interlaced))
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + data + chunk(b"IEND", b"")


def before_iend(file, extra):
    return file[:-12] + extra + file[-12:]


def pngs():
    files = {}
    for woven in [False, True]:
        for bits in [1, 2, 4, 8]:
            colours = np.random.default_rng(bits).bytes(3 << bits)
            palette = chunk(b"PLTE", colours) + chunk(b"tRNS", b"\x80")
            files[f"gray {bits} {woven}"] = png(samples(1, bits), 0, bits, b"", woven)
            files[f"palette {bits} {woven}"] = png(samples(1, bits), 3, bits, palette, woven)
        for colour, count in [(4, 2), (2, 3), (6, 4)]:
            files[f"type {colour} {woven}"] = png(samples(count), colour, 8, b"", woven)
        whole = png(samples(3), 2, 8, b"", woven)
        files |= {f"lacks {lost} bytes {woven}": whole[:-lost] for lost in [1, 4, 9, 12]}
        files[f"zeros for IEND {woven}"] = whole[:-12] + bytes(100)
        files[f"trailing bytes {woven}"] = whole + b"more"
    # So well compressed that the decoder still holds rows when the data ends.
    flat = saved(Image.linear_gradient("L").convert("RGB"), "PNG")
    files |= {"flat, no IEND": flat[:-12], "flat, zeros for IEND": flat[:-12] + bytes(12)}
    files["colour key"] = saved(RGB, "PNG", transparency=RGB.getpixel((3, 3)))
    files["animated"] = saved(RGBA, "PNG", save_all=True, append_images=[RGBA.rotate(90)])
    return files


def gif(canvas, place, local_palette=False, **options):
    """A GIF whose only frame lies at `place` on a larger or smaller `canvas`."""
    file = saved(RGB.quantize(16), "GIF", include_color_table=local_palette, **options)
    frame = struct.pack("<c4H", b",", 0, 0, WIDTH, HEIGHT)
    file = file.replace(frame, struct.pack("<c4H", b",", *place, WIDTH, HEIGHT), 1)
    return file[:6] + struct.pack("<2H", *canvas) + file[10:]


def gifs():
    files = {mode: saved(in_mode(mode), "GIF") for mode in ["1", "L", "P", "RGBA"]}
    for canvas, place in [((60, 50), (5, 9)), ((WIDTH, 50), (0, 4)), ((30, 30), (2, 2))]:
        files[f"{canvas}"] = gif(canvas, place, background=3, interlace=False)
        files[f"{canvas} transparent"] = gif(canvas, place, transparency=5)
        files[f"{canvas} local palette"] = gif(canvas, place, local_palette=True)
    files["animated"] = saved(RGB, "GIF", save_all=True, append_images=[RGB.rotate(90)])
    files["no trailer"] = files["P"][:-1]
    return files


def bmp(data, bits, compression=0, extra=b"", height=HEIGHT):
    start = 14 + 40 + len(extra)
    header = struct.pack("<IiiHHII16x", 40, WIDTH, height, 1, bits, compression, len(data))
    return struct.pack("<2sI4xI", b"BM", start + len(data), start) + header + extra + data


def bmp_rows(values, bits):
    return b"".join(row + bytes(-len(row) % 4) for row in packed_rows(values, bits, "<"))


def bmps():
    files = {mode: saved(in_mode(mode), "BMP") for mode in ["1", "L", "P", "RGB", "RGBA"]}
    palette = np.random.default_rng(0).bytes(4 * 256)
    files["4 bits"] = bmp(bmp_rows(samples(1, 4), 4), 4, extra=palette[:64])
    files["top down"] = bmp(bmp_rows(samples(3), 8), 24, height=-HEIGHT)
    # A run, a jump of 6 pixels, a run, and an early end of the row.
    runs = b"".join(bytes([9, y, 0, 2, 6, 0, 20, 2 * y, 0, 0]) for y in range(HEIGHT)) + b"\0\1"
    files["RLE8"] = bmp(runs, 8, 1, palette)
    files["RLE4"] = bmp(runs, 4, 2, palette[:64])
    return files


def webps():
    files = {}
    for mode, lossless in itertools.product(["L", "RGB", "RGBA"], [False, True]):
        image, options = in_mode(mode), {"lossless": lossless, "exact": True}
        files[f"{mode} {lossless}"] = saved(image, "WEBP", **options)
        moving = saved(image, "WEBP", save_all=True, append_images=[image.rotate(90)], **options)
        files[f"{mode} {lossless} animated"] = moving
        blended = bytearray(moving)
        blended[moving.index(b"ANMF") + 23] &= ~2
        files[f"{mode} {lossless} blended"] = bytes(blended)
    return files


def pnms():
    files = {mode: saved(in_mode(mode), "PPM") for mode in ["1", "L", "RGB"]}
    for kind, count, bits in [(1, 1, 1), (2, 1, 8), (3, 3, 8), (2, 1, 4)]:
        header = (
            f"P{kind}\r\n# a comment\n{WIDTH} {HEIGHT}\n{(1 << bits) - 1 if kind > 1 else ''}\n"
        )
        text = " ".join(map(str, samples(count, bits).ravel()))
        files[f"text {kind} {bits}"] = f"{header}{text}\n".encode()
    files["6 bits"] = f"P6 {WIDTH} {HEIGHT} 63\n".encode() + samples(3, 6).astype("u1").tobytes()
    return files


def rounded_differently():
    """Kinds whose pixels take arithmetic that libraries round each in their own way."""
    rgb555 = (samples(3, 5) << [10, 5, 0]).sum(-1)
    files = {"BMP 555": bmp(bmp_rows(rgb555, 16), 16)}
    for mode in ["L", "RGB", "YCbCr", "CMYK"]:
        files[f"{mode} JPEG"] = saved(in_mode(mode), "TIFF", compression="jpeg", tiffinfo={278: 16})
    for mode, compression in itertools.product(["YCbCr", "CMYK"], ["raw", "tiff_lzw"]):
        files[f"{mode} {compression}"] = saved(in_mode(mode), "TIFF", compression=compression)
    files["CMYK planar"] = tiff(samples(4), 5, planar=True, deflated=True)
    return files

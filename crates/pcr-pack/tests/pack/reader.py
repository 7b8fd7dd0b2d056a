"""A second reader of the format, which follows docs/format.md and shares no code with the first.

Usage: reader.py DATASET. Prints one JSON object that holds every sample at every level.
"""

import io
import json
import re
import struct
import sys
from pathlib import Path


def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (0x82F63B78 * (value & 1))
    return value ^ 0xFFFFFFFF


class Cursor(io.BytesIO):
    def take(self, layout):
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def text(self):
        return self.read(*self.take("I")).decode()

    def more(self):
        return self.tell() < len(self.getbuffer())


def checked(data, extra=0):
    body, check = data[:-4], int.from_bytes(data[-4:], "little")
    assert (crc(body) + extra) % 2**32 == check, "checksum"
    return body


def read_manifest(folder):
    file = Cursor(checked((folder / "manifest.pcr").read_bytes()))
    assert file.take("4sH32s")[:2] == (b"PCRm", 1)
    sections = {}
    while file.more():
        tag, flags, length = file.take("4sIQ")
        assert tag in (b"PACK", b"CLAS", b"RECS") or not flags & 1
        sections[tag] = Cursor(file.read(length))
    return sections


def read_record(folder, row):
    """Yields each sample's facts and its pieces, by (kind, number)."""
    name = row.text()
    assert all(re.fullmatch(r"[\w-][\w.-]*", step, re.ASCII) for step in name.split("/"))
    _digest, run, _reencoded, _source_bytes = row.take("32sIIQ")
    data = (folder / name).read_bytes()
    file = Cursor(data)
    magic, version, count, samples, stamp = file.take("4sHHII")
    assert (magic, version) == (b"PCRr", 1)
    table = [file.take("BBHQ") for _ in range(count)]
    file.take("I")
    header = data[: file.tell()]
    assert checked(header) and header == row.read(len(header))
    entries = [checked(file.read(24 + 8 * count), stamp + slot) for slot in range(samples)]
    assert crc(b"".join(entries)) == stamp
    sections = [Cursor(file.read(length)) for _, _, _, length in table]
    assert not file.more()

    for entry in map(Cursor, entries):
        width, height, orientation, flags, position, label = entry.take("HHBB6sq")
        pieces = {}
        for (kind, must_understand, number, _), section in zip(table, sections, strict=True):
            assert kind in (0x01, 0x10, 0x40, 0x80, 0x90) or not must_understand & 1
            end, check = entry.take("II")
            pieces[kind, number] = section.read(end - section.tell())
            assert crc(pieces[kind, number]) == check, "checksum"
        facts = {
            "key": pieces[0x01, 0].decode(),
            "size": [width, height],
            "orientation": orientation,
            "label": label if flags & 1 else None,
            "reencoded": bool(flags & 2),
            "source_place": [run, int.from_bytes(position, "little")],
        }
        yield facts, pieces


def jpeg(pieces, level):
    image = b"".join(pieces.get((0x40, n), b"") for n in range(1, level + 1)) + b"\xff\xd9"
    place = 4 + int.from_bytes(image[4:6], "big") if image[2:4] == b"\xff\xe0" else 2
    return image[:place] + pieces.get((0x80, 0), b"") + image[place:]


def value(kind, piece):
    assert piece[0] == kind
    body = piece[1:]
    if kind in (1, 2):
        return struct.unpack("<" + "qd"[kind - 1], body)[0]
    if kind in (3, 4):
        width, *numbers = struct.unpack(f"<I{len(body) // 8}{'qd'[kind - 3]}", body)
        if not width:
            return numbers
        return [numbers[at : at + width] for at in range(0, len(numbers), width)]
    return {5: bytes.decode, 6: json.loads, 7: bytes.hex}[kind](body)


def values(fields, pieces):
    for number, (name, kind) in enumerate(fields):
        if piece := pieces.get((0x10, number)) or pieces.get((0x90, number)):
            yield name, value(kind, piece)


def main(folder):
    sections = read_manifest(folder)
    levels, standard = sections[b"PACK"].take("BB")
    classes, fields, samples = [], [], []
    while b"FLDS" in sections and sections[b"FLDS"].more():
        fields.append((sections[b"FLDS"].text(), *sections[b"FLDS"].take("B")))
    while sections[b"CLAS"].more():
        classes.append(sections[b"CLAS"].text())
    while sections[b"RECS"].more():
        for facts, pieces in read_record(folder, sections[b"RECS"]):
            jpegs = [jpeg(pieces, level).hex() for level in range(1, levels + 1)]
            samples.append({**facts, "jpegs": jpegs, "fields": dict(values(fields, pieces))})
    json.dump({"standard_level": standard, "classes": classes, "samples": samples}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

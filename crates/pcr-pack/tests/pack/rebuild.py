"""A second rebuilder of source JPEGs, which follows docs/format-originals.md and T.81.

It shares no code with the first. Usage: rebuild.py DATASET STANDARD_TABLES FOLDER. Writes every
original into FOLDER. STANDARD_TABLES is any JPEG in which libjpeg wrote the example tables.
"""

import io
import itertools
import re
import sys
from pathlib import Path

import reader


class Bytes(io.BytesIO):
    def number(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def counted(self):
        return self.read(self.number())

    def more(self):
        return self.tell() < len(self.getbuffer())


class Bits:
    def __init__(self, data):
        self.text, self.at = "".join(f"{byte:08b}" for byte in data), 0

    def take(self, count):
        self.at += count
        return int("0" + self.text[self.at - count : self.at], 2)

    def symbol(self, table):
        symbol, code = next(pair for pair in table if self.text.startswith(pair[1], self.at))
        self.at += len(code)
        return symbol

    def signed(self, size):
        value = self.take(size)
        return value if 2 * value >= 1 << size else value + 1 - (1 << size)


def huffman(data):
    """The (symbol, code) pairs of the table that `data` starts with."""
    table, code, symbols = [], 0, iter(data[16:])
    for length, count in enumerate(data[:16], 1):
        table += [(next(symbols), f"{code + n:0{length}b}") for n in range(count)]
        code = (code + count) << 1
    return table


class Image:
    """The coefficients of a JPEG that PCR wrote, by component, block row and block column."""

    def __init__(self, jpeg):
        self.blocks, tables, interval, at = {}, {}, 0, 2
        while jpeg[at + 1] != 0xD9:
            marker, end = jpeg[at + 1], at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
            body, at = jpeg[at + 4 : end], end
            if marker in (0xC0, 0xC1, 0xC2):
                self.size = [int.from_bytes(body[n : n + 2], "big") for n in (1, 3)]
                self.sampling = [(byte & 15, byte >> 4) for byte in body[7::3]]
                ids = body[6::3]
            elif marker == 0xDD:
                interval = int.from_bytes(body, "big")
            while marker == 0xC4 and body:
                tables[body[0]] = huffman(body[1:])
                body = body[17 + len(tables[body[0]]) :]
            if marker == 0xDA:
                at = re.compile(rb"\xff[^\x00\xd0-\xd7]").search(jpeg, at).start()
                used = {
                    ids.index(name): (tables.get(slots >> 4), tables.get(16 + (slots & 15)))
                    for name, slots in zip(body[1:-3:2], body[2:-3:2], strict=True)
                }
                parts = re.split(rb"\xff[\xd0-\xd7]", jpeg[end:at])
                for part, blocks in zip(parts, self.intervals(list(used), interval), strict=True):
                    bits = Bits(part.replace(b"\xff\x00", b"\xff"))
                    decode(bits, blocks, used, *body[-3:-1], *divmod(body[-1], 16))

    def intervals(self, components, interval):
        """Each restart interval's (component, block) pairs. A padding block is None."""
        most = [max(axis) for axis in zip(*self.sampling, strict=True)]

        def shape(factors):
            return [-(-self.size[n] * factors[n] // (8 * most[n])) for n in (0, 1)]

        def blocks(row, column):
            for c in components:
                high, wide = self.sampling[c] if len(components) > 1 else (1, 1)
                rows, columns = shape(self.sampling[c])
                for y, x in itertools.product(range(high), range(wide)):
                    y, x = row * high + y, column * wide + x
                    is_real = y < rows and x < columns
                    yield c, self.blocks.setdefault((c, y, x), [0] * 64) if is_real else None

        grid = shape((1, 1) if len(components) > 1 else self.sampling[components[0]])
        mcus = [list(blocks(*place)) for place in itertools.product(*map(range, grid))]
        step = interval or len(mcus)
        return [sum(mcus[start : start + step], []) for start in range(0, len(mcus), step)]


def decode(bits, blocks, tables, ss, se, ah, al):
    predictions, run = dict.fromkeys(tables, 0), 0
    for c, block in blocks:
        block, (dc, ac) = block or [0] * 64, tables[c]
        if ss == 0 and ah == 0:
            predictions[c] += bits.signed(bits.symbol(dc))
            block[0] = predictions[c] << al
        elif ss == 0:
            block[0] |= bits.take(1) << al
        zeros = None
        for k in range(max(ss, 1), se + 1):
            if run == 0 and zeros is None:
                zeros, size = divmod(bits.symbol(ac), 16)
                value = bits.signed(size)
                run = (1 << zeros) + bits.take(zeros) if size == 0 and zeros < 15 else 0
            if block[k]:
                block[k] += bits.take(1) * (1 if block[k] > 0 else -1) << al
            elif run == 0:
                block[k], zeros = (0, zeros - 1) if zeros else (value << al, None)
        run = max(run - 1, 0)


class Scan:
    def __init__(self, flags, steps, file, standard):
        self.flags, self.components = flags, list(steps.counted())
        self.ss, self.se, bits = steps.read(3)
        (self.ah, self.al), self.interval = divmod(bits, 16), steps.number()

        def table(starts):
            number = steps.number()
            return huffman(standard[starts[number] :] if number < 2 else file[-number:])

        self.tables = {
            c: (self.ss == self.ah == 0 and table([5, 221]), self.se > 0 and table([38, 254]))
            for c in self.components
        }
        self.padding = Bits(steps.counted())
        self.band_ends = entries(steps.counted(), Bytes.number)
        self.interval_ends = entries(steps.counted(), Bytes.counted)

    def encode(self, image):
        data = b""
        for index, blocks in enumerate(image.intervals(self.components, self.interval)):
            data += bytes([0xFF, 0xD0 + (index - 1) % 8]) if index else b""
            bits = "".join(self.codes(blocks))
            fill, stray = next(self.interval_ends) or (0 if self.flags & 1 else 255, b"")
            bits += binary(fill, -len(bits) % 8)
            data += int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\x00")
            data += stray
        return data

    def codes(self, blocks):
        predictions, covered = dict.fromkeys(self.components, 0), 0
        for index, (c, block) in enumerate(blocks):
            dc, ac = self.tables[c]
            if block is None and self.padding.text:
                start, k = self.padding.at, 1
                predictions[c] += self.padding.signed(self.padding.symbol(dc)) if dc else 0
                self.padding.take(0 if dc else 1)
                while ac and k < 64:
                    zeros, size = divmod(self.padding.symbol(ac), 16)
                    self.padding.take(size)
                    k += 64 if size == 0 and zeros < 15 else zeros + 1
                yield self.padding.text[start : self.padding.at]
                continue
            if self.ss == 0:
                value = block[0] >> self.al if block else predictions[c]
                yield coded(dc, 0, value - predictions[c]) if dc else binary(value, 1)
                predictions[c] = value
            if not ac or block is None:
                yield code(ac, 0) if ac else ""
                continue
            values, end = self.band(block)
            zeros, corrections = 0, ""
            for value in values[:end]:
                if self.ah and abs(value) > 1:
                    corrections += binary(abs(value), 1)
                elif value or zeros == 15:
                    yield coded(ac, zeros, value) + corrections
                    zeros, corrections = 0, ""
                else:
                    zeros += 1
            if covered == 0 and end < len(values):
                later = [] if self.ss == 0 or self.flags & 2 else blocks[index + 1 :][:32766]
                empty = itertools.takewhile(lambda pair: self.band(pair[1])[1] == 0, later)
                needless, covered = next(self.band_ends) or (0, 1 + len(list(empty)))
                yield from (code(ac, 0xF0) for _ in range(needless))
                if end + 16 * needless >= len(values):
                    covered = 1
                else:
                    size = covered.bit_length() - 1
                    yield code(ac, 16 * size) + binary(covered, size)
            yield "".join(binary(abs(value), 1) for value in values[end:] if value)
            covered = max(covered - 1, 0)

    def band(self, block):
        """The band's values without their low bits, and the place after the last coded one."""
        values = [int(value / (1 << self.al)) for value in block[max(self.ss, 1) : self.se + 1]]
        places = [
            n for n, value in enumerate(values, 1) if value and (abs(value) == 1 or not self.ah)
        ]
        return values, max(places, default=0)


def entries(data, read_rest):
    """Yields None for each usual choice, and its entry for any other."""
    data = Bytes(data)
    while data.more():
        yield from itertools.repeat(None, data.number())
        yield data.read(1)[0], read_rest(data)
    yield from itertools.repeat(None)


def binary(value, size):
    return "".join(str(value >> bit & 1) for bit in reversed(range(size)))


def code(table, symbol):
    return next(bits for listed, bits in table if listed == symbol)


def coded(table, zeros, value):
    size = abs(value).bit_length()
    return code(table, 16 * zeros + size) + binary(value - (value < 0), size)


def rebuild(pieces, standard):
    steps, file = Bytes(pieces[0xB0, 0]), b""
    assert steps.read(33)[0] == 1
    length, image = steps.number(), Image(reader.jpeg({**pieces, (0x80, 0): b""}, 255))
    while steps.more():
        n, kind = divmod(steps.number(), 8)
        if kind == 0:
            file += steps.read(n)
        elif kind == 4:
            file += Scan(n, steps, file, standard).encode(image)
        else:
            origin = [pieces.get((0x80, 0)), pieces[0x40, 1], standard][kind - 1]
            file += origin[steps.number() :][:n]
    assert len(file) == length
    return file


def main(dataset, example, folder):
    example = example.read_bytes()
    standard = example[example.index(b"\xff\xc4\x00\x1f") :][:432]
    rows = reader.read_manifest(dataset)[b"RECS"]
    folder.mkdir()
    while rows.more():
        for facts, pieces in reader.read_record(dataset, rows):
            (folder / facts["key"]).write_bytes(pieces.get((0xA0, 0)) or rebuild(pieces, standard))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

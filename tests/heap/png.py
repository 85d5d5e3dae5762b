"""Decodes a PNG file of litl_heap into its pixels."""

import struct
import zlib
from pathlib import Path

from traces import expect


def predict(method, left, above, corner):
    nearest = min((left, above, corner), key=lambda value: abs(left + above - corner - value))
    return (0, left, above, (left + above) // 2, nearest)[method]


def decode(path):
    """Gives rows of colours such as #2a6fb0."""
    data, chunks = Path(path).read_bytes(), {}
    expect(data[:8], b"\x89PNG\r\n\x1a\n")
    while data := data[0 if chunks else 8 :]:
        size = int.from_bytes(data[:4], "big")
        expect(zlib.crc32(data[4 : 8 + size]), int.from_bytes(data[8 + size : 12 + size], "big"))
        chunks[data[4:8]] = chunks.get(data[4:8], b"") + data[8 : 8 + size]
        data = data[12 + size :]
    width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    expect(form, [8, 2, 0, 0, 0])
    data, rows, above = zlib.decompress(chunks[b"IDAT"]), [], bytes(3 + 3 * width)
    for start in range(0, height * (1 + 3 * width), 1 + 3 * width):
        row = bytearray(3) + data[start + 1 : start + 1 + 3 * width]
        if data[start] == 2 and not any(row):
            row = above
        else:
            for at in range(3, len(row)):
                row[at] = (row[at] + predict(data[start], row[at - 3], above[at], above[at - 3])) % 256
        rows.append(["#" + row[at : at + 3].hex() for at in range(3, len(row), 3)])
        above = row
    return rows

"""Writes a trace and an archive in each of LiTL's layouts and byte orders. Argument: a folder."""
import itertools
import pathlib
import struct
import sys


def body(pack):
    """Two threads: one with two chunks, and a late one in a second block of the table."""
    def link(target):
        return pack("WIBBW", 0, 13, 0, 1, target)

    def events(time):
        return (pack("WIBBWW", time, 1, 0, 2, 7, 8) + pack("WIBI", time + 5, 2, 1, 3) + b"ab\0" +
                pack("WIBI", time + 9, 3, 2, 4) + b"\1\2\3\4")

    pairs, chunk = len(pack("WWWW", 0, 0, 0, 0)), len(events(1) + link(0))
    block = pairs + 2 * chunk
    return (pack("WWWW", 11, pairs, 0, block) + events(100) + link(pairs + chunk) + events(200) +
            link(0) + pack("WWWW", 12, block + pairs, 0, 0) + events(150) + link(0))


def trace(order, word, padding, count):
    def pack(fields, *values):
        return struct.pack(order + fields.replace("W", word), *values)

    def process(number, start):
        size = len(body(pack))
        return pack("256sHHIWW", b"p%d" % number, 2, 1, 256, size, start + number * size)

    general = pack("8s128sH", b"0.1.9", b"Linux node 1 2 x86_64", count) + bytes(padding)
    start = len(general) + count * len(process(0, 0))
    return general + b"".join(process(n, start) for n in range(count)) + count * body(pack)


for index, layout in enumerate(itertools.product("<>", "QI", (0, 6), (1, 2))):
    pathlib.Path(sys.argv[1], "layout-%d" % index).write_bytes(trace(*layout))

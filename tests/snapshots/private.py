"""Makes a program's secret data, or seeks it in a trace, whose snapshot it reads by doc/format.md.

Usage: private.py make | seek TRACE POINTER"""
import struct
import sys

POINTERS = 12
SECRET = b"correct horse 42" + struct.pack("<Qd", 4111111111111111, 3.14159)


def varints(data):
    at = 0
    while at < len(data):
        size = (data[at] & -data[at]).bit_length()
        if size:
            yield int.from_bytes(data[at : at + size], "little") >> size
        else:
            yield int.from_bytes(data[at + 1 : at + 9], "little")
        at += size or 9


def stored_values(trace):
    at = trace.index(b"\xc7LNK")
    while at < len(trace):
        kind, size = struct.unpack_from("<H2xI", trace, at + 4)
        if kind == POINTERS:
            value = 0
            for change in list(varints(trace[at + 24 : at + 24 + size]))[2::2]:
                value = (value + (change >> 1 ^ -(change & 1))) % 2**64
                yield value
        at += 24 + size


if sys.argv[1] == "make":
    sys.stdout.buffer.write(SECRET)
else:
    with open(sys.argv[2], "rb") as file:
        trace = file.read()
    values = list(stored_values(trace))
    assert values.count(int(sys.argv[3])) >= 4, "the pointers beside the secrets are missing"
    for (word,) in struct.iter_unpack("8s", SECRET):
        assert word not in trace and int.from_bytes(word, "little") not in values, word

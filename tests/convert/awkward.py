"""Forges traces with what exporters get wrong. Usage: awkward.py awkward|empty FILE"""

import os
import struct
import subprocess
import sys

from traces import metadata

EVENT, BEGIN, END, COUNTER, HEAP = 1, 2, 3, 4, 64
INT, UINT, DOUBLE, POINTER, STRING = 1, 2, 3, 4, 5
START = 1_000_000
NAMES = [b'say "hi"', b"say 'hi'", b"back\\slash\\", b"a,b;c\td|e", b"two\nlines\r", b"bell\x07\x1b[0m\x7f",
         b"bad\xff\xc3", b"bad\xfe\xc3", "größe 大 🙂".encode(), b"", b" ", b"=1+1", b"# %s %n", b"</script>",
         b"0", b"_S", b"event", b"long " + "é".encode() * 30_000]


class Process:
    """Events go to the latest thread, each a nanosecond after the one before unless it has a gap."""

    def __init__(self, path, pid, rank=None, host="node", command="./solver", offset=None):
        self.path, self.pid, self.now, self.ids = path, pid, START, {}
        self.threads = self.sequence = self.lost = 0
        self.records, self.before = [], (0, 0)
        about = [(1, pid), (3, host), (4, os.path.basename(path)), (5, command), (9, "custom"), (10, START)]
        if offset is not None:
            about[4] = (9, "counter")
        self.lines = [metadata(3, *about, *[(2, rank)] * (rank is not None))]
        if offset is not None:
            clock = struct.pack("<QQqIII12xqqQ24x", 1, 2, 0, rank, 2, 1, START, START + offset, 1)
            self.lines.append(["m", 9, *clock])

    def thread(self, tid, name):
        self.chunk()
        self.threads += 1
        self.sequence = 0
        self.lines.append(metadata(4, (1, self.threads - 1), (2, tid), (4, name)))

    def chunk(self, lost=0, pause=0):
        """Starts another, which follows a loss or a flush."""
        if self.records:
            self.lines += self.records + [["p", 1, self.threads, self.threads - 1, self.sequence, *self.before]]
            self.sequence += 1
        self.records, self.before = [], (lost, pause)
        self.lost += lost
        self.now += pause

    def define(self, kind, name, fields=()):
        key = kind, name, tuple(field[:2] for field in fields)
        if key not in self.ids:
            self.ids[key] = len(self.ids) + 1
            items = [item for field in fields for item in ((4, field[0]), (5, field[1]))]
            self.lines.append(metadata(5, (1, self.ids[key]), (2, kind), (3, name), *items))
        return self.ids[key]

    def record(self, code, record_type, payload, gap=1):
        if len(self.records) == 800 or len(payload) > 1000:
            self.chunk()
        self.now += gap
        self.records.append(["b", self.now, code, record_type, *payload])

    def add(self, kind, name, *fields, gap=1):
        """A field is its name, type and value."""
        words = b"".join(struct.pack("=d", value) if type == DOUBLE else
                         struct.pack("=Q", 0 if type == STRING else value % 2**64) for _, type, value in fields)
        texts = b"".join(os.fsencode(value) + b"\0" for _, type, value in fields if type == STRING)
        payload = bytes([len(fields)]) + words + texts if texts else words
        self.record(self.define(kind, name, fields), 5 if texts else 4, payload, gap)

    def alloc(self, address, size, heap="malloc"):
        self.record(self.define(HEAP, heap), 6, struct.pack("=2Q", address, size))

    def free(self, address, heap="malloc"):
        self.record(self.define(HEAP, heap), 8, struct.pack("=2Q", address, 0))

    def write(self):
        self.chunk()
        forge = os.environ["LITL_BUILD"] + "/tests/heap/forge"
        script = "".join(" ".join(map(str, line)) + "\n" for line in self.lines)
        subprocess.run([forge, self.path, str(self.pid), "0", str(self.lost)], input=script, text=True, check=True)
        return self.path


def add_values(process):
    process.add(EVENT, "extremes", ("least", INT, -2**63), ("most", INT, 2**63 - 1), ("all", UINT, 2**64 - 1),
                ("odd", UINT, 2**53 + 1), ("where", POINTER, 0xffff800012345678), ("tiny", DOUBLE, 5e-324),
                ("third", DOUBLE, 1 / 3), ("endless", DOUBLE, float("inf")), ("nothing", STRING, ""))
    for type, value in ((UINT, 2**64 - 1), (UINT, 2**53 + 1), (INT, -2**63), (INT, -5), (DOUBLE, 0.25),
                        (DOUBLE, float("nan")), (DOUBLE, 1e300)):
        process.add(COUNTER, f"level {type}", ("value", type, value))
    process.record(0x100, 2, b"\x01\x00\xff")
    process.record(0x300, 1, b"raw \xff text\0")
    process.record(0x301, 1, b"zero\0inside\0")


def add_spans(process):
    process.add(END, "never begun", ("status", INT, -1))
    for step in "+outer +a +b -a +c -b -c +again +again -again -again -outer +x +y +z -x -y -z".split():
        process.add(BEGIN if step[0] == "+" else END, step[1:])
    process.add(BEGIN, "no time", ("n", INT, 1))
    process.add(END, "no time", ("result", INT, 2), gap=0)
    process.add(BEGIN, "both", ("n", INT, 1), gap=0)
    process.chunk(lost=7)
    process.add(EVENT, "after the loss", gap=100)
    process.chunk(pause=500)
    process.add(EVENT, "after the flush", gap=100)
    process.add(END, "both", ("n", INT, 2))
    process.add(BEGIN, "never ended")
    process.add(EVENT, "a day later", gap=86_400 * 10**9)


def add_names(process):
    for name in NAMES:
        process.add(BEGIN, name)
        process.add(EVENT, name, (name[:41], STRING, name))
        process.add(COUNTER, name, ("value", INT, len(name)))
        process.add(END, name)


def write_awkward(path):
    """Two ranks with one pid. Clock correction puts the second before time 0."""
    first = Process("first.litl", 4000, 0, "node", offset=0)
    first.thread(4000, "values")
    add_values(first)
    first.alloc(0x1000, 100)
    first.alloc(0xffff800000000000, 2**40)
    first.free(0x1000)
    first.thread(4001, "spans")
    add_spans(first)
    second = Process("second.litl", 4000, 1, b'o"dd\xff\nhost', b'./so"l\\ver\xff', offset=-3 * START)
    second.thread(4000, b'th"re,ad\n\xff')
    add_names(second)
    subprocess.run(["litl_merge", "-o", path, first.write(), second.write()], check=True)


if __name__ == "__main__":
    write_awkward(sys.argv[2]) if sys.argv[1] == "awkward" else Process(sys.argv[2], 4000).write()

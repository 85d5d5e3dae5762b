"""Writes traces for single cases. Usage: forged.py CASE FILE [NUMBER]..."""

import struct
import sys

import traces
from awkward import EVENT, INT, Process


def write_old(path, processes, threads, events):
    """In LiTL's format. Each thread has these events, with times from 0."""
    chunk = b"".join(struct.pack("<Q", time) + event for time, event in enumerate(events))
    chunk += struct.pack("<QIBBQ", 0, 13, 0, 1, 0)
    table = b"".join(struct.pack("<QQ", n + 1, 16 * (threads + 1) + n * len(chunk)) for n in range(threads))
    body = table + bytes(16) + threads * chunk
    with open(path, "wb") as file:
        file.write(struct.pack("<8s128sH", b"0.1.9", b"Linux node 1 2 x86_64", processes))
        for n in range(processes):
            file.write(struct.pack("<256sHHIQQ", b"p%d" % n, threads, threads, len(chunk) + 200, len(body),
                                   138 + 280 * processes + n * len(body)))
        file.write(processes * body)


def old(path, processes, threads, events, code=1, parameters=1):
    """With the parameters -1, -2 and so on."""
    event = struct.pack(f"<IBB{parameters}q", code, 0, parameters, *range(-1, -1 - parameters, -1))
    write_old(path, processes, threads, [event] * events)


def texts(path, first, last):
    """One thread's raw events, whose texts are the numbers from one to the other."""
    numbers = (b"%d\0" % number for number in range(first, last + 1))
    write_old(path, 1, 1, [struct.pack("<IBI", 1, 1, len(text)) + text for text in numbers])


def coded(path, code, parameters):
    process = Process(path, 4000)
    process.thread(4000, "main")
    process.record(code, 0, bytes(8 * parameters))
    process.record(1, 0, b"")
    process.add(EVENT, "named")
    process.write()


def packed(path, size):
    process = Process(path, 4000)
    process.thread(4000, "main")
    process.record(7, 2, bytes(size))
    process.record(1, 0, b"")
    process.write()


def unconfirmed(path):
    """As after a kill: one last event looks whole, and another still has the recorder's filler."""
    process = Process(path, 4000)
    process.thread(4000, "main")
    process.record(0x70, 2, b"whole")
    process.record(0x71, 0x82, b"unsure")
    process.thread(4001, "helper")
    process.record(0x72, 0x82, bytes.fromhex("b7d39dc1eb8fa9d7"))
    process.write()


def keywords(path):
    process = Process(path, 4000)
    process.thread(4000, "main")
    names = ["align", "Bool", "Complex", "Imaginary", "x", "_x", "a b", "a-b", "a_b", "1st", "struct"]
    process.add(EVENT, "keywords", *((name, INT, n) for n, name in enumerate(names)))
    process.write()


def heap(path, sample=0):
    events = [traces.Event(traces.START + n, "alloc", "malloc", 4096 * (n + 1), 10**n, stack=stack) for n, stack in enumerate(
        [("a;b", "main"), ("two\nlines", "main"), ("leaf", "#root"), ("bad\udcff", "f(int, char)", "main"), ()])]
    traces.write(traces.Process(4000, events=events, sample=sample, lost=5 * bool(sample)), path)


globals()[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))

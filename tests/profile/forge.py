"""Writes traces of spans with exact times, and puts questions to litl_profile."""

import json
import os
import struct
import subprocess
import sys

sys.path.insert(0, os.path.dirname(__file__) + "/../heap")
from traces import expect, metadata, stack_lines  # noqa: E402

START = 1_000_000_000
KINDS = {"!": 1, "+": 2, "-": 3}
MODULES = {"program": 0, "mpi": 2, "omp": 3, "pthread": 4, "io": 5, "functions": 6, "cpu": 7}


def event(time, what, module="program", operation=0, stack=(), **fields):
    """`what` is +NAME, -NAME or !NAME for an instant; or else alloc (size), code (number), lost (count) or flush (ns)."""
    return time, what, module, operation, stack, fields


def script(text):
    """Events from words such as 10+main and 20-main."""
    words = [(word, len(word) - len(word.lstrip("0123456789"))) for word in text.split()]
    return [event(int(word[:size]), word[size:]) for word, size in words]


def span(begin, end, name, module="program", operation=0, stack=(), result=None, **fields):
    return [event(begin, "+" + name, module, operation, stack, **fields), event(end, "-" + name, module, operation, **result or {})]


def write(path, *threads, rank=None, size=0, sample=0, killed=False, job=None, pid=None):
    """The first thread is the main one. The process starts at time 0. Nobody notes the end of one that is killed."""
    pid, ids, frames, lost = pid or 100 * (1 + (rank or 0)), {}, {(): 0}, 0
    about = [(1, pid), (3, "node"), (4, path), (9, "counter"), (10, START), (17, sample)] + [(23, 1), (24, job)] * bool(job)
    lines = [metadata(3, *about, *[(2, rank)] * (rank is not None), *[(19, size)] * bool(size))]
    stacks = stack_lines(sorted({each[4] for thread in threads for each in thread}), frames)

    def define(*items):
        if items not in ids:
            ids[items] = len(ids) + 1
            lines.append(metadata(5, (1, len(ids)), *items))
        return ids[items]

    def record(what, module, operation, stack, fields):
        if what == "alloc":
            return [define((2, 64), (3, "malloc")), 6, *struct.pack("=2Q", 4096, fields["size"])]
        if what == "code":
            return [fields["number"], 2, *bytes(8)]
        types = [(name, 5 if isinstance(value, str) else 2 if module == "cpu" else 1) for name, value in fields.items()]
        items = [item for name, type in types for item in ((4, name), (5, type))]
        items += [(7, MODULES[module]), (8, operation)] * (module != "program")
        words = [0 if isinstance(value, str) else value % 2**64 for value in fields.values()] + [frames[stack]] * bool(stack)
        texts = b"".join(value.encode() + b"\0" for value in fields.values() if isinstance(value, str))
        payload = bytes([len(words)] * bool(texts)) + struct.pack(f"={len(words)}Q", *words) + texts
        return [define((2, KINDS[what[0]]), (3, what[1:]), *items), 5 if texts else 4, *payload]

    for number, thread in enumerate(threads):
        lines.append(metadata(4, (1, number), (2, pid + number)))
        chunks = [([], 0, 0)]
        for time, what, *rest in thread:
            if what in ("lost", "flush"):
                chunks.append(([], rest[-1].get("count", 0), rest[-1].get("ns", 0)))
                continue
            if len(chunks[-1][0]) == 800:
                chunks.append(([], 0, 0))
            chunks[-1][0].append(["b", START + time, *record(what, *rest)])
        for sequence, (records, count, pause) in enumerate(chunks):
            lines += records + [["p", 1, number + 1, number, sequence, count, pause]]
            lost += count
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines + stacks)
    subprocess.run([os.environ["LITL_BUILD"] + "/tests/heap/forge", path, str(pid), str(2 * killed), str(lost)], input=text, text=True, check=True)
    return path


def say(*words):
    done = subprocess.run(["litl_profile", *map(str, words)], capture_output=True, timeout=120)
    assert done.returncode == 0, (words, done.returncode, done.stderr)
    return done.stdout.decode()


def refuse_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is repeated: {[key for key, _ in pairs]}"
    return dict(pairs)


def ask(*words):
    return json.loads(say(*words, "--json"), object_pairs_hook=refuse_repeats)


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def expect_regions(answer, **wanted):
    """Each has its calls, inclusive time and exclusive time."""
    got = {row["name"]: (row["calls"], row["inclusive_ns"], row["exclusive_ns"]) for row in answer["regions"]}
    assert got == wanted, f"got {got}, expected {wanted}"


def expect_text(text, *parts):
    for part in parts:
        assert part in " ".join(text.split()), f"{part!r} is not in:\n{text}"


__all__ = ["START", "ask", "by_name", "event", "expect", "expect_regions", "expect_text", "say", "script", "span", "write"]

"""Checks litl_print's CSV and JSON lines with Python's own parsers. Usage: parse_output.py CHECK"""
import csv
import io
import json
import os
import subprocess
import sys

SAMPLE = os.path.join(os.environ["LITL_BUILD"], "tests/core/sample")
HEADING = ("time_ns,rank,pid,tid,kind,code,name,address,size,old_address,fields,"
           "usable_size,weight,stack").split(",")

# Each text, as JSON must give it, and as a CSV cell must.
AWKWARD = [
    (b"a,b;c", "a,b;c", "a,b;c"),
    (b'say "hi"', 'say "hi"', 'say "hi"'),
    (b"two\nlines\r\t", "two\nlines\r\t", "two\\nlines\\x0d\\t"),
    (b"back\\slash", "back\\slash", "back\\\\slash"),
    ("é漢😀".encode(), "é漢😀", "é漢😀"),
    (b"\x01\x1b[0m\x7f", "\x01\x1b[0m\x7f", "\\x01\\x1b[0m\\x7f"),
    (b"cut\xe2\x82", "cut\ufffd\ufffd", "cut\\xe2\\x82"),
    (b"\xc0\xaf\xed\xa0\x80", "\ufffd" * 5, "\\xc0\\xaf\\xed\\xa0\\x80"),
    (b"=1+1", "=1+1", "'=1+1"),
    (b"x," * 400, "x," * 400, "x," * 400),
]


def expect(got, wanted):
    if got != wanted:
        sys.exit(f"got      {got!r}\nexpected {wanted!r}")


def printed(form, *sample):
    subprocess.run([SAMPLE, sample[0], "run", *sample[1:]], check=True)
    return subprocess.check_output(["litl_print", "--format", form, "run"]).decode()


def csv_rows(*sample):
    heading, *rows = csv.reader(io.StringIO(printed("csv", *sample), newline=""), strict=True)
    expect(heading, HEADING)
    expect({len(row) for row in rows}, {len(HEADING)})
    return [dict(zip(HEADING, row)) for row in rows]


def json_rows(*sample):
    lines = printed("jsonl", *sample).split("\n")
    expect(lines.pop(), "")
    return [json.loads(line, parse_constant=sys.exit) for line in lines]


def csv_texts():
    rows = csv_rows("texts", *(text for text, _, _ in AWKWARD))
    expect([row["name"] for row in rows], [cell for _, _, cell in AWKWARD])
    expect(rows[1]["fields"], r'"say \"hi\""="say \"hi\""')
    expect(csv_rows("coded")[1]["fields"], r'text="a,\"b\""')


def json_texts():
    rows = json_rows("texts", *(text for text, _, _ in AWKWARD))
    expect([(row["name"], row["fields"]) for row in rows], [(t, {t: t}) for _, t, _ in AWKWARD])


def json_doubles():
    values = [row["fields"]["value"] for row in json_rows("doubles")]
    expect(values, ["NaN", "Infinity", "-Infinity", 1e300, 5e-324, -2.5])


def json_kinds():
    rows = json_rows("named") + json_rows("coded")
    expect([row.pop("time_ns") for row in rows][:2], [1001000000, 1002000000])
    expect({row.pop("rank") for row in rows}, {None})
    on_main = [row.pop("pid") == row.pop("tid") for row in rows]
    expect(on_main, [True] * 3 + [False] * 6 + [True] * 4)
    expect([row.pop("code") for row in rows], [None] * 10 + [16, 17, 2**32 - 1])
    expect([(row.pop("kind"), row.pop("name"), row) for row in rows], [
        ("begin", "solve", {"fields": {"step": -1}}),
        ("event", "send", {"fields": {"bytes": 2**64 - 1, "from": "0xabc", "to": "left"}}),
        ("counter", "residual", {"fields": {"value": 0.1}}),
        ("region_add", "pool", {"address": "0x10000", "size": 2**20}),
        ("alloc", "pool", {"address": "0x10000", "size": 48, "type": "node", "pointer_free": True}),
        ("realloc", "pool", {"address": "0x10100", "size": 1536, "old_address": "0x10000"}),
        ("free", "pool", {"address": "0x10100"}),
        ("free_all", "pool", {}),
        ("region_remove", "pool", {"address": "0x10000", "size": 2**20}),
        ("end", "solve", {"fields": {}}),
        ("regular", "", {"fields": {"p1": 1, "p2": 255}}),
        ("raw", "", {"text": 'a,"b"', "data": b'a,"b"'.hex()}),
        ("packed", "", {"data": "ab01"}),
    ])


globals()[sys.argv[1]]()

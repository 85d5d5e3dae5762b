"""Converts to out.ctf, and compares babeltrace2's listing of it with litl_print's events.
Usage: ctf.py TRACE [OPTION]...; it leaves the files "listing" and "notes"."""

import json
import math
import pathlib
import re
import subprocess
import sys

STRING = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf'\[(\d+)\] (.*?) ?: {{ rank = (-?\d+), pid = (-?\d+), tid = (\d+), thread = {STRING}, host = {STRING} }}, '
                  r'{ kind = \( "(\w+)" : container = \d+ \) }, { (.*?) ?}\n', re.S)
FIELD = re.compile(rf"(\w+) = ({STRING}|\[ (?:\[\d+\] = \w+,? )*\]|[^,]+)", re.S)
ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v"))


def value_of(text):
    if text[0] == '"':
        return re.sub(r"\\(x..|.)", lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else ESCAPES.get(m[1], m[1]), text[1:-1])
    if text[0] == "[":
        return bytes(int(byte, 16) for byte in re.findall(r"= (\w+)", text)).hex()
    return text.lower()


def fields_of(event):
    """As babeltrace2 prints them: it gives a double six digits."""
    special = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
    fields = dict(event.get("fields", {}))
    if event["kind"] == "raw" and "\0" not in event["text"]:
        fields["text"] = event["text"]
    elif event.get("data") or event["kind"] == "raw":
        fields.update(data_size=len(event["data"]) // 2, data=event["data"])
    fields.update((key, event[key]) for key in ("old_address", "old_size", "address", "size", "usable_size", "type") if key in event)
    fields = {key: special.get(value, value) for key, value in fields.items()}
    return {key: f"{value:g}" if isinstance(value, float) else str(value) for key, value in fields.items()}


def compare(event, name, fields):
    wanted = fields_of(event)
    is_coded = event["kind"] in ("regular", "raw", "packed")
    assert name == (hex(event["code"]) if is_coded else "litl flush" if event["kind"] == "flush" else event["name"] or "<unknown>"), (name, event)
    if "address" in event:
        fields = {key: value for key, value in fields.items() if key in wanted or value not in ("0", "")}
    assert list(fields.values()) == list(wanted.values()), (fields, wanted)
    for got, key in zip(fields, wanted):
        assert re.fullmatch(re.sub(r"[^A-Za-z0-9]+", "_+", key).replace("_+_+", "_+") + r"(_\d)?", got), (got, key)


def main(trace, *options):
    notes = subprocess.run(["litl_convert", "-o", "out.ctf", *options, trace], stderr=subprocess.PIPE, check=True).stderr
    done = subprocess.run(["babeltrace2", "--clock-cycles", "--no-delta", "out.ctf"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    pathlib.Path("notes").write_bytes(notes)
    pathlib.Path("listing").write_bytes(done.stdout)
    pathlib.Path("warnings").write_bytes(done.stderr)
    start = re.search(rb"count from its start, (-\d+) ns", notes)
    shift, text = -int(start[1]) if start else 0, done.stdout.decode()
    source = subprocess.run(["litl_print", "--format=jsonl", *options, trace], stdout=subprocess.PIPE, check=True).stdout
    events = sorted((event for event in map(json.loads, source.splitlines()) if event["kind"] != "lost"),
                    key=lambda event: (-1 if event["rank"] is None else event["rank"], event["pid"] or -1, event["tid"]))
    lines = sorted(LINE.findall(text), key=lambda line: tuple(map(int, line[2:5])))
    assert events or "empty" in trace, "the case has no events"
    assert len(lines) == len(events), (len(lines), len(events), text[:500])
    for event, (time, name, rank, pid, tid, kind, fields) in zip(events, lines):
        ids = [-1 if event[key] is None else event[key] for key in ("rank", "pid", "tid")]
        assert [int(time) - shift, kind, int(rank), int(pid), int(tid)] == [event["time_ns"], event["kind"], *ids], (time, event)
        compare(event, name if event["name"] != " " else name + " ", {key: value_of(value) for key, value in FIELD.findall(fields)})


main(*sys.argv[1:])

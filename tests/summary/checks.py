"""Compares a summary's answers with those of the events of the same run. Usage: checks.py FUNCTION ARGUMENT...

With LITL_SUMMARY=with-events, a summary has its events too. Without its tag 31, it is then a full trace."""
import json
import struct
import subprocess
import sys
from pathlib import Path

HEADER, HEAD, PROCESS, TOTALS = 80, 24, 3, 15
SUMMARY_ITEM, UNKNOWN_ITEM = bytes([31 * 2 + 1, 3, 3]), bytes([63 * 2 + 1, 3, 3])
# What a summary lacks, or measures in another way.
OWN_KEYS = {"summary", "notes", "chunks_free", "bytes_free", "bytes_total", "bytes_spanned", "tracing", "efficiency"}


def crc32c(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value ^ 0xFFFFFFFF


def chunks_of(data):
    """Gives the offset of each chunk in the file and in its member, its type and its payload's size."""
    base = HEADER if struct.unpack_from("<H", data, 12)[0] == 2 else 0
    while base < len(data):
        end, at = base + struct.unpack_from("<Q", data, base + 32)[0], base + HEADER
        while at < end:
            kind, _, size = struct.unpack_from("<HHI", data, at + 4)
            yield at, at - base, kind, size
            at += HEAD + size
        base = end


def seal(data, at, offset, size):
    struct.pack_into("<I", data, at + 12, crc32c(data[at + HEAD : at + HEAD + size]))
    struct.pack_into("<I", data, at + 20, crc32c(data[at : at + 20] + struct.pack("<Q", offset)))


def as_full(source, target):
    data = bytearray(Path(source).read_bytes())
    for at, offset, kind, size in chunks_of(data):
        if kind == PROCESS:
            place = data.rindex(SUMMARY_ITEM, at, at + HEAD + size)
            data[place : place + 3] = UNKNOWN_ITEM
            seal(data, at, offset, size)
        elif kind == TOTALS:
            struct.pack_into("<H", data, at + HEAD + 6, 0)
            seal(data, at, offset, size)
    Path(target).write_bytes(data)


def answer(*words):
    done = subprocess.run([*words, "--json"], check=False, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{words}: status {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)


def differences(ours, theirs, ignored, path=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted((ours.keys() | theirs.keys()) - ignored):
            yield from differences(ours.get(key), theirs.get(key), ignored, f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for number, pair in enumerate(zip(ours, theirs)):
            yield from differences(*pair, ignored, f"{path}[{number}]")
    elif ours != theirs:
        yield f"{path}: {str(ours)[:300]} in the summary, {str(theirs)[:300]} in the full trace"


def same(ignored, *questions):
    """Asks each question of run.litl and of full.litl."""
    for question in questions:
        ours, theirs = (answer(*question.split(), "-n", "100000", name) for name in ("run.litl", "full.litl"))
        assert "summary" not in theirs
        found = list(differences(ours, theirs, OWN_KEYS | set(ignored.split())))
        if found:
            sys.exit(f"{question}:\n" + "\n".join(found[:12]))


def get(expression, *words):
    print(eval(expression, {"a": answer(*words)}))


def chart_peak(page):
    text = Path(page).read_text()
    data = json.JSONDecoder().raw_decode(text[text.index(">", text.index('id="data"')) + 1 :])[0]
    print(max(data["chart"]["heap"]), data["peak_bytes"], len(data["time"]["regions"]))


def damage_latest_copy(name):
    """Inverts a byte of an unclosed summary's totals."""
    data = bytearray(Path(name).read_bytes())
    data[struct.unpack_from("<Q", data, 40)[0] + 30] ^= 0xff
    Path(name).write_bytes(data)


globals()[sys.argv[1]](*sys.argv[2:])

"""Puts tables of names to litl_print. Usage: tables.py CHECK TRACE_BY_OLD_WRITER"""

import json
import pathlib
import random
import re
import subprocess
import sys

HEADER = ["code", "name", "kind", "fields"]
ROWS = [["0x100", "phase", "begin", ""],
        ["0x102", "phase", "end", ""],
        ["0x204", "größe", "event", "byte:uint8 word:pointer negative:int real:double"],
        ["0x300", "say", "event", "what:string"],
        ["0xfffffffe", "ten", "event", "shifted:u64"]]


def write(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def run(table):
    pathlib.Path("names.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return subprocess.run(["litl_print", "--format=jsonl", "--names=names.csv", sys.argv[2]],
                          capture_output=True, timeout=60)


def change(column, function):
    return [[function(cell) if i == column else cell for i, cell in enumerate(row)] for row in ROWS]


def values():
    """LiTL 0.1.9 records one in eight of a regular probe's parameters: none of two, one of ten."""
    events = {event["time_ns"]: event for event in map(json.loads, run(write(ROWS)).stdout.splitlines())}
    said = pathlib.Path(sys.argv[2] + ".said").read_text(errors="replace").splitlines()
    assert len(events) == len(said) == 1080
    for line in said:
        time, code, _, rest = (line + " ").split(" ", 3)
        words, event = rest.split(), events[int(time)]
        wanted = {
            "100": lambda: ("begin", "phase", {}),
            "102": lambda: ("end", "phase", {}),
            "200": lambda: ("packed", "", {}),
            "204": lambda: ("event", "größe", {"byte": int(words[0]), "word": "0x" + words[1],
                                               "negative": int(words[2]), "real": float(words[3])}),
            "300": lambda: ("event", "say", {"what": rest[:-1]}),
            "fffffffe": lambda: ("event", "ten", {"shifted": int(words[0], 16)}),
        }[code]()
        assert (event["kind"], event["name"], event.get("fields", {})) == wanted, (event, wanted)


def forms():
    table = [HEADER] + ROWS
    plain = write(table)
    wanted = run(plain).stdout
    assert b'"name":"say"' in wanted
    for name, text in {
        "BOM": "\ufeff" + plain,
        "UTF-16": write(table, "\t", "\r\n").encode("utf-16"),
        "CRLF": write(table, end="\r\n"),
        "CR": write(table, end="\r"),
        "no last newline": plain.rstrip(),
        "semicolons": "sep=;\n" + write(table, ";"),
        "tabs": write(table, "\t"),
        "lined up with tabs": write(table, "\t\t"),
        "indented": "\t" + write(table, end="\n\t"),
        "spaces": write(table, "   "),
        "padded": write(table, " \xa0, "),
        "quoted": write([[f'"{cell}"' for cell in row] for row in table]),
        "blank lines": write(table, end="\n\n,,,\n \n"),
        "empty columns": write([["", *row, "", ""] for row in table]),
        "a margin and no titles": write([["", *row] for row in ROWS]),
        "no titles": write(ROWS),
        "titles": "Solver's codes,,,\nExported: 1 May\nBy,Ann\nFor run 3: the end\n\n" + plain,
        "a title with a number": "2024 solver event codes\nv2,draft\n" + plain,
        "only a title": "Codes at end of run: all\n" + write(ROWS),
        "sorted with its titles": write(ROWS + [HEADER]),
        "titles again": write(table[:3] + [HEADER] + table[3:]),
        "comments": '# "codes\n' + write(ROWS, end=" # why, and how\n"),
        "capitals": write([[cell.upper() for cell in HEADER]] + [
            [code.upper(), name, kind.title(), re.sub(r":\w+", lambda type: type[0].upper(), fields)]
            for code, name, kind, fields in ROWS]),
        "decimal": write(change(0, lambda code: str(int(code, 16)))),
        "decimal point": write(change(0, lambda code: f"{int(code, 16)}.0")),
        "decimal comma": write(change(0, lambda code: f"{int(code, 16)},00"), ";"),
        "columns reversed": write([row[::-1] for row in table]),
        "a column of notes": write([HEADER + ["Notes"]] + [row + ["see: the manual"] for row in ROWS]),
        "a cell for each field": write([HEADER[:3] + ["Field 1", "Field 2"]] + [row[:3] + row[3].split() for row in ROWS]),
        "pasted from Markdown": f"```csv\n{plain}```\n",
        "spaces at colons": plain.replace(":", " : "),
    }.items():
        done = run(text)
        assert (done.returncode, done.stderr) == (0, b"") and done.stdout == wanted, (name, done.stderr)
    assert b'"name":"a, b"' in run("name;code\na, b;0x100\n").stdout
    assert b"names.csv:1: took this line for a title" in run("SEND,send\n" + write(ROWS)).stderr
    assert b'names.csv:1: left out the column "sort"' in run("code,name,sort\n0x100,a,begin\n").stderr


def mistakes():
    for row, message in [
        ("x100,a", '"x100" is not a code'), ("-1,a", '"-1" is not a code'), ("1a,a", '"1a" is not a code'),
        ("4294967296,a", "below 2^32"), ("1.000;a", '"1.000" is not a code'), ("1,024;a", '"1,024" is not a code'), ("1.5,a", '"1.5" is not a code'),
        ("SEND,a,begin", '"SEND" is not a code'), ("1,,begin", "needs a name"), ("1\t\tbegin", "needs a name"),
        ("1,a,start", '"start" is not a kind'), ('1,"a\nb"', "a cell must stay on one line"),
        ("1,a,event,n", '"n" is not a field'), ("1,a,event,n:int33", '"int33" is not a type'),
        ("1,a,event,n:int n:int", 'two fields are called "n"'), ("1,a,counter", "a counter has one field"),
        ("1,a,counter,n:string", "a counter has one field"), ("1,gr\xf6\xdfe", "is not UTF-8"),
        ("1,a,event," + " ".join(f"f{n}:int" for n in range(99)), "there are over"),
    ]:
        for text, line in ((f"{row}\n7,b\n", 1), (f"code,name,kind,fields\r\n\r\n{row}\r\n", 3)):
            done = run(text.encode("latin-1"))
            assert (done.returncode, done.stdout) == (1, b""), (text, done.stderr)
            assert f"names.csv:{line}: " in done.stderr.decode() and message in done.stderr.decode(), (text, done.stderr)
    assert b"names.csv:2: the code 0x100 is on line 1 already" in run("0x100,a\n256,b\n").stderr
    assert b"names.csv: is not a text file" in run(b"PK\3\4\0\0").stderr


def mutations():
    draw, statuses = random.Random(1), set()
    for _ in range(100):
        table = bytearray(write([HEADER] + ROWS).encode())
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(table))
            table[at:at + draw.choice((0, 1, 9))] = draw.choice(
                [*(bytes([byte]) for byte in b',;\t\n\r":# .0\xff'), b"", b"\xc2\xa0", b",x" * 70, b"9" * 5000])
        done = run(bytes(table))
        statuses.add(done.returncode)
        if done.returncode:
            assert re.fullmatch(rb"(litl_print: names.csv:\d+: .*\n)+", done.stderr), (table, done.stderr)
        else:
            assert done.stdout.count(b"\n") == 1080, table
    assert statuses == {0, 1}


globals()[sys.argv[1]]()

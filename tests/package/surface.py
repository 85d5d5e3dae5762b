"""Prints the public interface on x86-64, one fact on each line. Usage: surface.py INCLUDEDIR LIBDIR"""
import json
import re
import subprocess
import sys
from pathlib import Path

include, libraries = map(Path, sys.argv[1:])
mpi = subprocess.check_output(["pkg-config", "--cflags", "ompi-c"], text=True, env={"PATH": "/usr/bin"}).split()
CLANG = ["clang", "-xc", f"-I{include}", *mpi, "-"]
SOURCE = "".join(f"#include <{path.name}>\n" for path in sorted(include.glob("*.h")))
OURS = re.compile(r"_*(litl|fxt|fut|__trace|(en|dis)able_fut)", re.IGNORECASE)


def clang(*flags):
    return subprocess.check_output([*CLANG, *flags], input=SOURCE, text=True)


def symbols():
    for name in ("liblitl.so.0", "liblitl-mpi.so.0"):
        for line in subprocess.check_output(["nm", "-DS", "--defined-only", libraries / name], text=True).splitlines():
            *numbers, kind, symbol = line.split()
            if kind != "A" and "LITL_PRIVATE" not in symbol:
                yield f"symbol {name} {symbol}" + ("" if kind in "TW" else f" size {int(numbers[1], 16)}")


def declarations():
    for node in json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name, value = node.get("name", ""), -1
        if node["kind"] in ("FunctionDecl", "VarDecl", "TypedefDecl") and OURS.match(name):
            if node.get("storageClass") != "static" or not name.endswith("_"):
                yield f"declared {name}: {node['type']['qualType']}"
        for item in node.get("inner", []) if node["kind"] == "EnumDecl" else []:
            if item["kind"] == "EnumConstantDecl":
                given = re.search(r'"value": "(-?\d+)"', json.dumps(item))
                value = int(given[1]) if given else value + 1
                if OURS.match(item["name"]):
                    yield f"constant {item['name']} = {value}"


def layouts():
    names = sorted(set(re.findall(r"\b(?:litl_(?:\w+_)?t(?=;)|struct litl_\w+(?= \{))", clang("-E", "-P"))))
    # A layout is dumped when its size is asked for. Opaque types give errors, and have none.
    asked = SOURCE + "".join(f"char size{i}[sizeof({name})];\n" for i, name in enumerate(names))
    command = [*CLANG, "-fsyntax-only", "-ferror-limit=0", "-Xclang", "-fdump-record-layouts"]
    dumps = subprocess.run(command, input=asked, text=True, capture_output=True).stdout
    for dump in re.sub(r"\((unnamed|anonymous)[^)]*\)", "", dumps).split("*** Dumping")[1:]:
        (_, record), *fields = re.findall(r"^ *([\d:-]+) \| +(.*?) *$", dump, re.MULTILINE)
        if re.fullmatch(r"(struct |union )?litl_\w+", record):
            yield f"layout {record} size {re.search(r'sizeof=([0-9]+)', dump)[1]}"
            yield from (f"layout {record} at {place:>3}: {field}" for place, field in fields)


def macros():
    for name, parameters, body in re.findall(r"^#define (\w+)(\([^)]*\))? ?(.*)", clang("-E", "-dM"), re.MULTILINE):
        is_number = re.fullmatch(r"\d\w*", body)
        if OURS.match(name) and (is_number or not name.endswith(("_", "_H"))):
            count = "..." if "..." in parameters else len(re.findall(r"\w+", parameters))
            yield f"macro {name}" + (f"({count})" if parameters else f" = {body}" if is_number else "")


print("\n".join(sorted({*symbols(), *declarations(), *layouts(), *macros()})))

"""Prints the public interface on x86-64, one fact on each line. Usage: surface.py INCLUDEDIR LIBDIR"""
import json
import re
import subprocess
import sys
import tempfile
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
            if kind != "A" and not symbol.startswith("litl_private_"):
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


def probe():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["clang", f"-I{include}", Path(__file__).with_name("head.c"), "-o", f"{folder}/head"], check=True)
        return subprocess.check_output([f"{folder}/head"], text=True).splitlines()


def fortran():
    """The public names, and each way to call them. Callers may name the arguments."""
    source = re.sub(r" *!.*|&\n", "", (include / "litl.f90").read_text())
    for name in re.findall(r"\w+", " ".join(re.findall(r"^ *public ::(.*)", source, re.MULTILINE))):
        yield f"fortran {name}"
        generic = re.search(rf"interface {name}\n(.*?)end interface", source, re.DOTALL)
        for specific in re.findall(r"\w+", generic[1].replace("module procedure", "")) if generic else [name]:
            pattern = rf"^(.*)(?:subroutine|function) {specific}\((.*?)\)((?s:.*?))end (?:subroutine|function)"
            prefix, arguments, body = re.search(pattern, source, re.MULTILINE).groups()
            declared = {variable: shape + " " + kind.strip()
                        for kind, variables in re.findall(r"(.*) :: (.*)", body)
                        for variable, shape in re.findall(r"(\w+)(\([^)]*\)|)", variables)}
            listed = "; ".join(argument + declared[argument] for argument in re.findall(r"\w+", arguments))
            yield f"fortran {name}({listed})" + " pure" * ("pure" in prefix)


print("\n".join(sorted({*symbols(), *declarations(), *layouts(), *macros(), *probe(), *fortran()})))

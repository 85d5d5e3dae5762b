"""Records scripts, and reads their stacks back."""

import functools
import json
import os
import subprocess
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
PYTHONS = Path(os.environ["LITL_PYTHONS"])
DEBIAN = "/usr/bin/python3"  # static and stripped
RELEASES = "3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.14t".split()
os.environ |= {"PYTHONPATH": str(PROGRAMS), "PYTHONPYCACHEPREFIX": os.path.abspath("cache")}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def python(release):
    return PYTHONS / release / "bin/python"


def run(*words, env=None, quiet=True):
    done = subprocess.run(list(map(str, words)), capture_output=True, timeout=120, env=os.environ | (env or {}))
    assert done.returncode == 0 and not (quiet and done.stderr), (words, done.returncode, done.stderr[-2000:])
    return done.stdout.decode() if quiet else done


def record(*words, **options):
    return run("litl_record", "-o", "run.litl", *words, **options)


def answer(*words):
    return json.loads(run(*words, "--json", quiet=False).stdout)


@functools.cache
def build(name, source, *flags):
    run("cc", "-g", "-O1", "-o", name, PROGRAMS / source, *flags)
    return os.path.abspath(name)


def events(*filters, trace="run.litl"):
    lines = run("litl_print", "--format=jsonl", "--stacks", *filters, trace, quiet=False).stdout.splitlines()
    return [json.loads(line) for line in lines]


def python_frames(stack):
    return [[frame["function"], frame.get("file", ""), frame.get("line", 0)] for frame in stack if frame.get("python")]


def large_blocks(trace="run.litl"):
    """As events gives them, without the text of all the others."""
    libraries = os.environ["LITL_BUILD"] + "/.libs"
    reader = build("large_blocks", "large_blocks.c", f"-I{os.environ['LITL_SOURCE']}/src/include", f"-L{libraries}", "-llitl",
                   f"-Wl,-rpath,{libraries}")
    for line in run(reader, trace).splitlines():
        pid, size, *fields = line.split("\t")
        stack = [{"module": module, "python": module == "python", "function": function, "file": file, "line": int(line)}
                 for module, function, file, line in zip(*[iter(fields)] * 4)]
        yield {"pid": int(pid), "size": int(size), "stack": stack} | ({"stack_cut": True} if len(fields) % 4 else {})


def claimed(said, trace="run.litl"):
    """Pairs each block's event with the frames that witness.py has given for it."""
    found = {(event["pid"], event["size"] // 1000): event for event in large_blocks(trace)}
    claims = [json.loads(line) for line in said.splitlines()]
    assert claims
    return [(found[pid, number], frames) for pid, number, frames in claims]


def expect_claims(said, trace="run.litl"):
    pairs = claimed(said, trace)
    for event, frames in pairs:
        assert python_frames(event["stack"]) == frames and "stack_cut" not in event, (event, frames)
    return [event["stack"] for event, _ in pairs]


def is_interpreters(frame):
    name = frame.get("module", "")
    return frame.get("function") != "_start" and ("lib-dynload" in name or "python3" in os.path.basename(name))

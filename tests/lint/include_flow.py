"""Refuses an #include against the flow of doc/architecture.md. Usage: include_flow.py SOURCE_FOLDER"""
import re
import sys
from pathlib import Path

RECORDING = ["base", "format", "carry", "record"]
READING = ["base", "format", "carry", "read"]
ANALYSIS = [*READING, "analysis/common", "analysis/filter"]
RUNTIME = [*RECORDING, "preload/runtime", "preload/unwind"]

# What the files of each folder may include, besides their own folder and the installed headers.
# An entry stands for the folders inside it too.
ALLOWED = {
    "include": [],
    "base": [],
    "format": ["base"],
    "carry": ["base", "format"],
    "record": RECORDING,
    "preload/runtime": RUNTIME,
    "preload/unwind": RUNTIME,
    "preload/attach": RUNTIME,
    "preload/functions": RUNTIME,
    "preload/io": RUNTIME,
    "preload/cpu": RUNTIME,
    "preload/omp": RUNTIME,
    "preload/pages": RUNTIME,
    "preload/pthread": RUNTIME,
    "preload/malloc": RUNTIME,
    "preload/snapshot": RUNTIME,
    "preload/mpi": [*RUNTIME, "read", "archive"],
    "read": READING,
    "archive": READING,
    "compat": [*RECORDING, "read", "archive"],
    "analysis/common": READING,
    "analysis/filter": [*READING, "analysis/common"],
    "analysis/symbols": [*READING, "analysis/common"],
    "analysis/spans": ANALYSIS,
    "analysis/messages": [*ANALYSIS, "analysis/spans"],
    "analysis/sites": ANALYSIS,
    "analysis/parts": [*ANALYSIS, "analysis/sites"],
    "analysis/cpu": [*ANALYSIS, "analysis/parts", "analysis/sites"],
    "analysis/regions": [*ANALYSIS, "analysis/parts", "analysis/sites", "analysis/spans", "analysis/cpu"],
    "analysis/waits": [*ANALYSIS, "analysis/messages", "analysis/parts", "analysis/sites", "analysis/spans"],
    "analysis/objects": [*ANALYSIS, "analysis/parts", "analysis/sites", "analysis/spans"],
    "analysis/heap": [*ANALYSIS, "analysis/sites"],
    "analysis/shortage": [*ANALYSIS, "analysis/sites", "analysis/heap", "analysis/resident"],
    "analysis/graph": [*ANALYSIS, "analysis/sites", "analysis/heap"],
    "analysis/numa": [*ANALYSIS, "analysis/sites", "analysis/heap", "analysis/resident"],
    "analysis/resident": [*ANALYSIS, "analysis/parts", "analysis/sites", "analysis/heap", "analysis/symbols"],
    "analysis/timeline": [*ANALYSIS, "analysis/parts", "analysis/regions", "analysis/messages", "analysis/waits"],
    "output": [*READING, "analysis", "output/table", "output/json"],
    "output/arrow": [*READING, "analysis", "output/print"],
    "bindings/python": [*READING, "analysis", "output"],
    "utils": [*RECORDING, "read", "archive", "preload", "analysis", "output", "utils/common"],
    "utils/report": [*READING, "analysis", "output", "utils"],
}


def is_within(folder, outer):
    return folder == outer or folder.startswith(outer + "/")


def faults_of(path, name):
    folder = name.parent.as_posix()
    rules = [outer for outer in ALLOWED if is_within(folder, outer)]
    if not rules:
        yield f"{path}: the folder {folder} has no place in the flow; add it to {Path(__file__).name}"
        return
    allowed = ALLOWED[max(rules, key=len)]
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = re.match(r'\s*#\s*include\s*"(.*)/[^/]*"', line)
        if match and match[1] != folder and not any(is_within(match[1], outer) for outer in allowed):
            yield f"{path}:{number}: {folder} may not include from {match[1]}"


def main():
    root = Path(sys.argv[1])
    sources = [(path, path.relative_to(root / "src")) for path in (root / "src").rglob("*.[ch]")]
    sources += [(path, path.relative_to(root)) for path in (root / "utils").rglob("*.[ch]")]
    if not sources:
        sys.exit(f"{root}: no sources")
    faults = [fault for path, name in sorted(sources) for fault in faults_of(path, name)]
    sys.exit("\n".join(faults) or 0)


main()

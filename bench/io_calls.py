"""The time and the bytes that the module io adds to a call, against EZTrace and strace."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

from rig import Figures, Rig, heading, in_turn, measure, row

CALLS = {"write": 500_000, "pwrite": 500_000, "fwrite": 2_000_000, "fputc": 2_000_000, "open": 100_000}
STRACE_CALLS = 20_000


def prefix_of(rig: Rig, tool: str) -> list[str]:
    if tool == "eztrace":
        library = next(Path(os.environ["LITL_EZTRACE"]).glob("usr/lib/*/libeztrace-lib.so")).parent
        paths = [f"{name}={library}" for name in ("LD_LIBRARY_PATH", "EZTRACE_LIBRARY_PATH")]
        return [*paths, "EZTRACE_TRACE=posixio", "LD_PRELOAD=libeztrace-lib.so:libeztrace-posixio.so"]
    return {
        "none": [],
        "ours": [rig.tool("litl_record"), "--trace=io", "-o", "run.litl"],
        "strace": ["strace", "-y", "-o", "log"],
    }[tool]


def once(rig: Rig, tool: str, call: str, count: int) -> Figures:
    """Runs in an empty folder, so that all that is left there is the trace."""
    folder = rig.trace("io")
    rig.remove("io")
    folder.mkdir()
    command = ["env", "-C", str(folder), *prefix_of(rig, tool), str(rig.programs["io"].path), call, str(count)]
    figures, _ = measure(rig, command, subprocess.DEVNULL)
    if tool == "ours" and count and call != "fputc":
        summary = subprocess.check_output([rig.tool("litl_print"), "--summary", folder / "run.litl"], text=True)
        if not re.search(rf"^ *{count} +end +{call}$", summary, re.MULTILINE):
            raise SystemExit(f"the trace should have {count:,} calls of {call}:\n{summary}")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    rig.remove("io")
    return {"ns": figures["cpu"] * 1e9, "bytes": size}


def per_call(rig: Rig, tool: str, call: str) -> Figures:
    count = STRACE_CALLS if tool == "strace" else CALLS[call]
    busy, idle = once(rig, tool, call, count), once(rig, tool, call, 0)
    return {key: (busy[key] - idle[key]) / count for key in busy}


def run(rig: Rig) -> None:
    heading("An I/O call for one byte: CPU time and bytes added, flushes included")
    rig.compile("io", "io_calls.c", ["-fno-builtin"])
    for call in CALLS:
        peers = {"write": ["eztrace", "strace"], "fputc": []}.get(call, ["eztrace"])
        got = in_turn({tool: partial(per_call, rig, tool, call) for tool in ["none", "ours", *peers]}, 3)
        plain = got.pop("none")["ns"]
        row(f"{'open and close' if call == 'open' else call}, untraced", f"{plain:.1f} ns")
        for tool, figures in got.items():
            row(f"  {tool}", f"+{figures['ns'] - plain:.1f} ns, {figures['bytes']:.2f} bytes")

"""Asks litl_heap and litl_profile. They run as processes, so they use every core and Ctrl-C ends them."""
from __future__ import annotations

import dataclasses
import datetime
import html
import json
import math
import numbers
import os
import re
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from ._answer_tables import HEAP, OTHER_FORMS, PROFILE, Answer
from ._commands import path_of
from ._trace import Opening, Paths, Trace, TraceError, TraceWarning, _encode_paths

TIME_OPTIONS = {"start": "from", "end": "until", "at": "at", "since": "since", "within": "within"}
# The kernel takes at least 128 KiB of arguments and variables.
LONGEST_PATHS = 50_000


def opening_of(run: Trace | Paths) -> Opening:
    if not isinstance(run, Trace):
        return Opening(_encode_paths(run))
    paths = run._opening.paths
    if any(path.startswith(b"@") for path in paths):
        # A list may have been a pipe, and its lines hold only in the first working folder.
        paths = tuple(dict.fromkeys(path for _, path in run._processes))
    elif run._folder != os.getcwdb():
        paths = tuple(os.path.join(run._folder, path) for path in paths)
    return dataclasses.replace(run._opening, paths=paths)


def word_of(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def option_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + TIME_OPTIONS.get(name, name.replace("_", "-"))
        is_many = isinstance(value, Iterable) and not isinstance(value, (str, bytes))
        if isinstance(value, datetime.timedelta):
            value = value.total_seconds()
        if value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif name in TIME_OPTIONS and isinstance(value, numbers.Real):
            is_unbounded = float(value) == {"start": -math.inf, "end": math.inf}.get(name)
            words += [] if is_unbounded else [f"{flag}={float(value) * 1e9:.0f}ns"]
        elif is_many and name in ("rank", "pid"):
            words.append(f"{flag}={','.join(map(str, value))}")
        else:
            words += [f"{flag}={word_of(each)}" for each in (value if is_many else [value])]
    return words


def path_words(paths: tuple[bytes, ...], folder: str, must_be_one: bool) -> list[str]:
    if not paths:
        raise ValueError("name at least one trace")
    if len(paths) == 1 or (not must_be_one and sum(len(path) + 9 for path in paths) < LONGEST_PATHS):
        return list(map(os.fsdecode, paths))
    if any(b"\n" in path or path.startswith(b"@") for path in paths):
        raise ValueError("these paths go in a list, so none may have a newline or be a list itself")
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as listing:
        listing.writelines(os.path.join(b".", path) + b"\n" for path in paths)
    return [f"@{listing.name}"]


def run(tool: str, command: str, opening: Opening, arguments: list[str], options: Mapping[str, Any]) -> bytes:
    """Gives what the command wrote to its output."""
    finding = {"debug_dir": opening.debug_folders, "map_path": opening.path_maps, "sysroot": opening.sysroot}
    names = {"names": opening.names} if tool == "litl_profile" else {}
    with tempfile.TemporaryDirectory() as folder:
        output = os.path.join(folder, "answer")
        words = [command, *option_words({**finding, **names, **options}), f"--output={output}", "--", *arguments]
        words += path_words(opening.paths, folder, command == "diff" and bool(arguments))
        done = subprocess.run([path_of(tool), *words], stdin=subprocess.DEVNULL, capture_output=True)
        said = re.sub(rf"(?m)^{tool}: ", "", done.stderr.decode(errors="replace")).strip()
        if done.returncode == 2:
            raise ValueError(said)
        if done.returncode < 0:
            raise TraceError(f"{tool} died of a signal: {signal.strsignal(-done.returncode)}\n{said}".strip())
        if done.returncode and not (opening.skips_damage and os.path.exists(output)):
            raise TraceError(said or f"{tool} exited with {done.returncode}")
        with open(output, "rb") as file:
            return file.read()


def ask(
    tool: str, layouts: dict[str, dict[str, str]], paths: Trace | Paths, command: str, arguments: tuple[Any, ...],
    options: dict[str, Any]
) -> Answer:
    if command not in layouts:
        raise ValueError(f"{tool} has no table for {command!r}; choose among {', '.join(layouts)}")
    with tempfile.TemporaryDirectory() as folder:
        if command == "diff":
            words = [word for old in arguments for word in path_words(opening_of(old).paths, folder, True)]
        elif command in ("block", "why"):
            words = [hex(int(each)) if isinstance(each, numbers.Integral) else str(each) for each in arguments]
        else:
            words = list(map(word_of, arguments))
        answer = json.loads(run(tool, command, opening_of(paths), words, {"limit": 0, **options, "json": True}))
    if not answer["complete"]:
        warnings.warn(f"the answer is incomplete: {' '.join(answer['notes'])}", TraceWarning, 4)
    key, columns = OTHER_FORMS.get(command, ("", ""))
    return Answer(answer, {key: columns} if layouts is HEAP and key in answer else layouts[command])


def heap(paths: Trace | Paths, command: str = "top", /, *arguments: Any, **options: Any) -> Answer:
    return ask("litl_heap", HEAP, paths, command, arguments, options)


def profile(paths: Trace | Paths, command: str = "flat", /, *arguments: Any, **options: Any) -> Answer:
    return ask("litl_profile", PROFILE, paths, command, arguments, options)


def report_html(paths: Trace | Paths) -> str:
    """The report in a frame, whose sandbox keeps it apart from the notebook's styles, scripts and kernel."""
    page = run("litl_profile", "report", opening_of(paths), [], {}).decode(errors="replace")
    style = "width:100%;height:720px;border:0;resize:vertical"
    return f'<iframe title="litl report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def notebook_html(trace: Trace) -> str:
    """Showing a trace is no question, so one that has no report says why instead of raising."""
    try:
        return report_html(trace)
    except TraceError as error:
        return f"<pre>{html.escape(repr(trace))}\n{html.escape(str(error))}</pre>"

"""Finds the commands that were installed with this package."""
from __future__ import annotations

import os
import signal
import sys


def path_of(command: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", command)


def launch() -> None:
    """What pip's scripts call. It becomes the command, which must not pass Python's changes on to a traced program."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Python may have added LC_CTYPE.
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    path = path_of(os.path.basename(sys.argv[0]))
    os.execve(path, [path, *sys.argv[1:]], {name: value for name, equals, value in entries if name and equals})

"""Lets a script say which Python frames each of its blocks must have, as Python itself sees them."""

import itertools
import json
import os
import sys

numbers = itertools.count(3000)


def claim():
    """Gives the size for a block that the caller's line allocates. Its thousands are unique."""
    number, frame, stack = next(numbers), sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.append((getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno))
        frame = frame.f_back
    os.write(1, json.dumps([os.getpid(), number, stack]).encode() + b"\n")
    return number * 1000

"""Prints the coding, the body's offset and the event count of each coded chunk of a process's trace."""
import struct
import sys
from pathlib import Path

trace = Path(sys.argv[1]).read_bytes()
at = 80
while at < len(trace):
    kind, size = struct.unpack_from("<HxxI", trace, at + 4)
    body = at + 24 + 64
    if kind in (1, 6) and size > 64 and trace[body] == 1:
        print(trace[body + 1], body, *struct.unpack_from("<I", trace, at + 24 + 12))
    at += 24 + size

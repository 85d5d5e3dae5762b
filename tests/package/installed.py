"""Uses an installed Python package. Prints the folder of its liblitl, and what it reads of its own trace."""
import os

import litl

with litl.start("installed.litl"), litl.span("solve"):
    pass
with open("/proc/self/maps") as maps:
    folders = {os.path.dirname(line.split(maxsplit=5)[-1]) for line in maps if "/liblitl.so" in line}
trace = litl.open("installed.litl")
assert "duration_ns" in trace.table("spans").columns
assert os.path.exists(os.path.join(litl.__path__[0], "py.typed"))
print(*folders, *(f"{row['name']} {row['calls']}" for row in trace.profile().rows))

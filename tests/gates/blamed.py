"""Compares the leaks that are blamed on a program with the words that end its lines in comments.

Usage: blamed.py SOURCE KEY WORD... < JSON. A site that is on no such line is the word "other".
"""

import json
import re
import sys
from pathlib import Path

source, key, *wanted = sys.argv[1:]
lines = Path(source).read_text().splitlines()
blamed = set()
for row in json.load(sys.stdin)[key]:
    mark = re.search(r"(?:/\*|//|!|#) (\w+)(?: \*/)?$", lines[row["line"] - 1]) if row.get("file") == source else None
    blamed.add(mark[1] if mark else "other")
required = {word for word in wanted if not word.endswith("?")}
if not required <= blamed <= {word.rstrip("?") for word in wanted}:
    sys.exit(f"{key} has {sorted(blamed)}, and not {sorted(wanted)}")

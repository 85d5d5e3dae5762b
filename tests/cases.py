"""Runs each test_* function of some modules in one folder, and prints TAP. Usage: cases.py MODULE...

LITL_CASES, a regular expression, chooses among them."""

import importlib
import os
import re
import sys
import tempfile
import traceback


def choose(modules):
    pattern, chosen = os.environ.get("LITL_CASES", ""), []
    for module in modules:
        cases = {name[5:]: case for name, case in vars(importlib.import_module(module)).items() if name.startswith("test_")}
        if not cases:
            sys.exit(f"{module} has no cases")
        chosen += [(name, case) for name, case in cases.items() if re.search(pattern, name)]
    if not chosen:
        print(f"Bail out! No case matches '{pattern}'.")
        sys.exit(1)
    return chosen


def run(cases, call=lambda case: case()):
    """Gives the exit status."""
    status = 0
    print(f"1..{len(cases)}")
    for number, (name, case) in enumerate(cases, 1):
        try:
            call(case)
            print("ok", number, "-", name, flush=True)
        except (Exception, SystemExit):
            status = 1
            print("not ok", number, "-", name)
            print("# " + traceback.format_exc().rstrip().replace("\n", "\n# "), flush=True)
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(run(choose(sys.argv[1:])))

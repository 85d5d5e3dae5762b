"""Runs each test_* function of the modules named as arguments in one folder, and prints TAP."""

import importlib
import os
import sys
import tempfile
import traceback

cases = [case for module in sys.argv[1:] for name, case in vars(importlib.import_module(module)).items()
         if name.startswith("test_")]
print(f"1..{len(cases)}")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for number, case in enumerate(cases, 1):
        try:
            case()
            verdict = "ok"
        except Exception:
            print("# " + traceback.format_exc().rstrip().replace("\n", "\n# "))
            verdict = "not ok"
        print(verdict, number, "-", case.__name__[5:], flush=True)

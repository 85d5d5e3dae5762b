"""Finds the tests that a name means, for ./dev test. Usage: choose.py NAME TEST...

Prints a value for LITL_CASES and then those tests, or else fails and names the choices."""

import difflib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def cases_of(test):
    path = ROOT / test
    if path.suffix != ".sh":
        text = "".join(source.read_text() for source in path.parent.glob(path.name + ".c*"))
        return re.findall(r"\b(?:cmocka_unit_test\w*|CASE)\(\s*(\w+)", text)
    text = path.read_text()
    modules = re.search(r'^(?:run_python_tests|exec .*harness.py" \w+) (.*)', text, re.M)
    for module in modules[1].split() if modules else ():
        text += path.with_name(module + ".py").read_text()
    return re.findall(r"^(?: *|def )test_(\w+)\(", text, re.M)


def main(name, *tests):
    name = name.removeprefix("tests/").removesuffix("/").removesuffix(".sh").removesuffix(".c").removeprefix("test_")
    groups, cases = {}, {}
    for test in sorted(set(tests)):
        short = test.removeprefix("tests/").removesuffix(".sh")
        for group in short, short.partition("/")[0]:
            groups.setdefault(group, []).append(test)
        for case in dict.fromkeys(cases_of(test)):
            cases.setdefault(case, []).append(test)
    if name in groups:
        print(".", *groups[name])
    elif name in cases:
        print(f"^(test_)?{name}$", *cases[name])
    else:
        names = sorted([*groups, *cases])
        near = [each for each in names if name in each] or difflib.get_close_matches(name, names, 5)
        areas = sorted(["asan", "fallbacks", "ports", *(group for group in groups if "/" not in group)])
        sys.exit("\n".join([f"No area, file or case of the tests is called '{name}'.", "The areas: " + " ".join(areas),
                            *["Similar names:"] * bool(near), *("  " + each for each in near)]))


main(*sys.argv[1:])

"""Refuses the shell's forms whose failure no trap sees. Usage: silent_checks.py SCRIPT..."""

import re
import sys

CALL = r'"?\$\((?!\()'
RULES = [
    (r"(^|[;{(] *|\b(do|then|else) +)! (?!.*(\|\||; then\b|; do\b))", "errexit ignores ! COMMAND; add || fail"),
    (r"^(?!.*(\|\||\b(return|break|continue|exit)\b))(\[.*\]|\(\(.*\)\)|(test|grep|cmp|diff) .*) && ",
     "errexit ignores what stands before &&; give each check its own line"),
    (rf"""\[ (-z {CALL}|{CALL}.*\)"? (!= |==? (""|'')|==? {CALL})).*\|\| +fail""",
     "this passes if the command in $(...) fails; assign its output first"),
]


def faults_of(path):
    with open(path) as file:
        lines = file.read().split("\n")
    for number, line in enumerate(lines, 1):
        statement, rest = line.strip(), iter(lines[number:])
        while statement.endswith(("\\", "|", "&&")):
            statement = statement.rstrip("\\") + " " + next(rest).strip()
        if not statement.startswith("#"):
            code = re.sub(r"'[^']+'", "'text'", statement)
            yield from (f"{path}:{number}: {advice}" for pattern, advice in RULES if re.search(pattern, code))
    if "run_tests" in lines and any(lines[lines.index("run_tests") + 1:]):
        yield f"{path}: what follows run_tests hides its status"
    names = re.findall(r"^test_\w+(?=\(\))", "\n".join(lines), re.M)
    yield from (f"{path}: a second {name} hides the first" for name in sorted(set(names)) if names.count(name) > 1)


if not sys.argv[1:]:
    sys.exit("no scripts")
sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults_of(path)) or 0)

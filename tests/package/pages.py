"""Follows one page of the manual in the working folder, as a reader would.

  sh       is run, and every command must succeed
  console  likewise, and each command must print what follows it; a line of ... stands for any lines
  pycon    is typed into this Python, and must print what the page shows
  c        without a main, is compiled inside fragment.c
  other    is saved under the file name that the paragraph before it gives, or else equals that example

Prints what it runs. Usage: pages.py PAGE
"""
import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

# Blocks that install packages, build the project or run its tests. modules.sh runs the module's.
NOT_RUN = ("sudo apt-get ", "./configure ", "./dev ", "module ", "packaging/", "rattler-build ", "spack ")

# What differs from run to run, or from machine to machine.
VARYING = [
    (r"0x[0-9a-f]{8,}", "ADDRESS"),
    (r"\d+\.\d{3} (us|ms|s)\b", "TIME"),
    (r"^\d+\.\d{9} (-|\d+) \d+", r"TIME \1 THREAD"),
    (r"holder=\d+", "holder=THREAD"),
    (r'path="/.*/(\w+)"', r'path="\1"'),
    (r"^\S+;(main\S*;\w+) \d+$", r"\1 TIME"),
    (r"pid \d+", "pid PID"),
    (r" at /\S*/(examples/\S+) \(/\S*/(\w+)\+0x\w+\)", r" at \1 (\2)"),
    (r"^host \S+ \d+ packages?, \d+ NUMA nodes?, \d+ cores?, \d+ processors?$", "MACHINE"),
    (r"^\d+ \d+ \d+ app( [-,\d?]+){5}( unbound)?$", "PLACEMENT"),
    (r"^(\d+ of \d+ threads? \w+ unbound|ranks .* share core).*", ""),
]


def steady(text):
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for pattern, mask in VARYING:
        lines = [re.sub(pattern, mask, line) for line in lines]
    return "".join(f"{line}\n" for line in lines if line)


class Reader:
    def __init__(self):
        self.addresses = {}  # from those on the page to those of this run
        self.variables = {}  # of the pycon blocks

    def run(self, script):
        """Later commands keep the folder and the exported variables."""
        print(script, flush=True)
        state = Path(os.environ["HOME"], "state")
        # A list with && escapes errexit, so each line's status is tested.
        checked = re.sub(r"(?m)^(.* && .*)(?<!\\)$", r"\1\n[ $? = 0 ]", script)
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", f"{checked}\nenv -0 >{shlex.quote(str(state))}"],
            stdout=subprocess.PIPE, text=True, errors="replace", timeout=300)
        if result.returncode:
            sys.exit(f"{result.stdout[-2000:]}\nthe commands above exit with {result.returncode}")
        os.environb.update(entry.split(b"=", 1) for entry in state.read_bytes().split(b"\0") if entry)
        os.chdir(os.environ["PWD"])
        return result.stdout

    def converse(self, block):
        before, *steps = re.split(r"(?m)^\$ ", block)
        assert steps and not before, block
        for step in steps:
            command, _, shown = step.partition("\n")
            printed = self.run(re.sub(r"0x\w+", lambda old: self.addresses.get(old[0], old[0]), command))
            pattern = r"(.*\n)*".join(map(re.escape, steady(shown).split("...\n")))
            if not re.fullmatch(pattern, steady(printed)):
                sys.exit(f"the page shows\n{shown}\nbut the command prints\n{printed}")
            self.addresses.update(zip(re.findall(r"0x\w+", shown), re.findall(r"0x\w+", printed)))

    def type_in(self, block):
        print(block, flush=True)
        sys.path[:0] = [folder for folder in os.environ.get("PYTHONPATH", "").split(":") if folder]
        test = doctest.DocTestParser().get_doctest(block, self.variables, "the page", None, 0)
        result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test, clear_globs=False)
        self.variables = test.globs
        if result.failed or not result.attempted:
            sys.exit("the page shows what Python does not print")

    def compile(self, block):
        before, after = (HERE / "fragment.c").read_text().split("/* The lines go here. */")
        Path("fragment.c").write_text(f"{before}\n{block}{after}")
        self.run("mpicc -Wall -Werror -Wno-unused-variable fragment.c -o fragment "
                 "$(pkg-config --cflags --libs litl-mpi)")

    def follow(self, paragraph, language, block):
        if language == "sh":
            self.run(block)
        elif language == "console":
            self.converse(block)
        elif language == "pycon":
            self.type_in(block)
        elif language == "c" and "main(" not in block:
            self.compile(block)
        elif not (names := re.findall(r"`([\w/]+\.\w+)`", paragraph)):
            sys.exit(f"no file is named for\n{block}")
        elif not names[-1].startswith("examples/"):
            Path(names[-1]).write_text(block)
        elif Path(names[-1]).read_text() != block:
            sys.exit(f"the page differs from {names[-1]}")


def main(page):
    reader = Reader()
    parts = re.split(r"(?m)^```(\w*)\n", Path(page).read_text())
    blocks = [(parts[at].strip().split("\n\n")[-1], parts[at + 1], parts[at + 2])
              for at in range(0, len(parts) - 1, 4)]
    blocks = [block for block in blocks if not block[2].startswith(NOT_RUN)]
    assert blocks, f"{page} has nothing to run"
    for block in blocks:
        reader.follow(*block)


main(sys.argv[1])

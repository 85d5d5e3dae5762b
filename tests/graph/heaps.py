"""Describes heaps for programs/weave.c, records them, and puts questions to litl_heap."""

import functools
import os
import shlex
import subprocess

from traces import ask, expect, parse, run

SOURCE, BUILD = os.environ["LITL_SOURCE"], os.environ["LITL_BUILD"]
POINTER_FREE = 1
LOST = "nothing (lost)"


@functools.cache
def program(source, *flags):
    """Has no debug data unless the flags say so, so that a site's name does not change with its line."""
    name = os.path.abspath(os.path.basename(source).split(".")[0])
    compiler = shlex.split(os.environ["CC"]) if source.endswith(".c") else ["g++"]
    subprocess.run([*compiler, *flags, "-O0", "-fno-builtin", "-D_GNU_SOURCE", "-o", name, f"{SOURCE}/{source}",
                    f"-I{SOURCE}/src/include", f"-L{BUILD}/.libs", "-llitl", f"-Wl,-rpath,{BUILD}/.libs"], check=True)
    return name


def weaver():
    return program("tests/graph/programs/weave.c")


def record(path, command, script="", when="call", **variables):
    done = subprocess.run(["litl_record", f"--snapshot={when}", "-o", path, "--", *command], input=script, text=True,
                          capture_output=True, env=dict(os.environ, **variables))
    expect((done.returncode, done.stderr), (0, ""))
    return done.stdout


class Heap:
    def __init__(self):
        self.script, self.sizes, self.types, self.pointers = "", [], [], []

    def say(self, *words):
        self.script += "\t".join(map(str, words)) + "\n"
        return self

    def note(self, size, name):
        self.sizes.append(size)
        self.types.append(name)
        return len(self.sizes) - 1

    def block(self, size, name="-", flags=0, held_by=None):
        """held_by is a holder and an offset in it."""
        block = self.say("block", size, name, flags).note(size, name)
        if held_by:
            self.point(*held_by, block)
        return block

    def carve(self, pool, offset, size, name):
        return self.say("carve", pool, offset, size, name).note(size, name)

    def point(self, holder, offset, target, delta=0):
        self.pointers.append((holder, offset, target, delta))
        self.say("point", holder, offset, target, delta)

    def chain(self, count, size, name, held_by=None):
        blocks = [self.block(size, name, held_by=held_by)]
        while len(blocks) < count:
            blocks.append(self.block(size, name, held_by=(blocks[-1], 0)))
        return blocks

    def record(self, path, ends_with_snapshot=True, **variables):
        self.addresses = record(path, [weaver()], self.script + "snapshot\n" * ends_with_snapshot, **variables).split()
        self.path = path
        return self


def rows(table, *keys):
    return [tuple(row.get(key) for key in keys) for row in table]


def text(*words):
    """Gives the lines that are not empty, with their spaces squeezed."""
    done = run(*words)
    expect((done.returncode, done.stderr), (0, b""), words)
    return [" ".join(line.split()) for line in done.stdout.decode().splitlines() if line]


def refused(status, message, *words):
    done = run(*words)
    expect((done.returncode, done.stdout), (status, b""), words, done.stderr)
    assert message in done.stderr.decode(), (words, done.stderr)


def ask_in_shell(path, commands):
    done = subprocess.run(["litl_heap", "shell", "--json", path], input="\n".join(commands).encode(), capture_output=True)
    expect((done.returncode, done.stderr), (0, b""))
    return [parse(line) for line in done.stdout.splitlines()]


def verdicts(*words):
    answer = ask("leaks", *words)
    return [(answer[key]["blocks"], answer[key]["bytes"]) for key in ("lost", "indirectly_lost", "possibly_lost", "reachable")]

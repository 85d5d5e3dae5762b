"""Builds and records the programs whose peaks are known."""

import functools
import os
import shlex
import subprocess

SOURCE, BUILD = os.environ["LITL_SOURCE"], os.environ["LITL_BUILD"]
MIB = 1 << 20


@functools.cache
def program(source):
    name = os.path.abspath(os.path.basename(source).split(".")[0])
    compiler = shlex.split(os.environ["CC"]) if source.endswith(".c") else ["g++"]
    subprocess.run([*compiler, "-g", "-O0", "-fno-builtin", "-pthread", "-o", name, f"{SOURCE}/{source}", "-Wl,-z,now",
                    f"-I{SOURCE}/src/include", f"-L{BUILD}/.libs", "-llitl", f"-Wl,-rpath,{BUILD}/.libs"], check=True)
    return name


def call(*command, status=0):
    done = subprocess.run(command, capture_output=True, timeout=120)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done


def record(path, options, *command, status=0):
    """Gives what the program has printed."""
    done = call("litl_record", *options.split(), "-o", path, "--", *command, status=status)
    assert status or not done.stderr, done.stderr
    return done.stdout

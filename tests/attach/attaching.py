"""Processes to attach to, and what they and their traces show."""

import json
import os
import re
import signal
import struct
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

SOURCE, BUILD = Path(os.environ["LITL_SOURCE"]), Path(os.environ["LITL_BUILD"])
PROGRAMS = SOURCE / "tests/attach/programs"
ALL = "--trace=malloc,io,pthread,cpu"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@cache
def build(name, *arguments):
    compiler = "c++" if any(str(word).endswith(".cpp") for word in arguments) else os.environ["CC"]
    subprocess.run([*compiler.split(), "-g", "-pthread", "-o", name, *arguments, "-ldl"], check=True)
    return os.path.abspath(name)


def subject_program(name="subject", *flags):
    return build(name, PROGRAMS / "subject.c", PROGRAMS / "registers.c", *flags)


def plugin(name="plugin.so", *flags):
    return build(name, PROGRAMS / "plugin.cpp", "-shared", "-fPIC", "-Wl,-z,lazy", *flags)


def preloading(name, source):
    with open(f"{name}.c", "w") as file:
        file.write(source)
    return os.environ | {"LD_PRELOAD": build(f"{name}.so", f"{name}.c", "-shared", "-fPIC", "-D_GNU_SOURCE")}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "never true"
        time.sleep(0.002)


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def status(pid, name):
    return re.search(rf"^{name}:\s*(\S*)", proc(pid, "status"), re.M)[1]


def threads(pid):
    return sorted(os.listdir(f"/proc/{pid}/task"))


def hooked_slots(pid):
    """Counts the words that point into the runtime, in the program's data and libraries' tables."""
    maps = [line.split() for line in proc(pid, "maps").splitlines() if "/" in line]
    maps = [(*(int(end, 16) for end in line[0].split("-")), line[1], line[5]) for line in maps]
    code = [range(start, end) for start, end, mode, path in maps if "liblitl-alloc" in path and "x" in mode]
    count = 0
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for (start, end, mode, path), after in zip(maps, maps[1:] + maps[-1:]):
            is_table = after[2:] == ("rw-p", path) or (mode == "rw-p" and not re.search(r"/(libc|libpthread|ld)[-.]", path))
            if code and is_table and mode[0] == "r" and "liblitl" not in path:
                words = struct.iter_unpack("Q", os.pread(memory.fileno(), min(end - start, 65536), max(start, end - 65536)))
                count += sum(word in code[0] for word, in words)
    return count


def footprint(pid):
    """What must be as it was, after a detach."""
    modes = [line.split()[:2] for line in proc(pid, "maps").splitlines() if "libc.so" in line or "subject" in line]
    timers = proc(pid, "timers") if os.path.exists(f"/proc/{pid}/timers") else ""
    files = re.findall(r".*\.litl.*|.*perf_event.*", proc(pid, "maps"))
    signals = [status(pid, name) for name in ("SigCgt", "SigIgn", "SigBlk", "TracerPid")]
    return threads(pid), sorted(os.listdir(f"/proc/{pid}/fd")), timers, files, signals, modes, hooked_slots(pid)


class Subject(subprocess.Popen):
    """Runs programs/subject.c, and expects it to end well."""

    def __init__(self, *command, **settings):
        super().__init__(command or [subject_program()], **PIPES, **settings)
        self.expect("done")

    def __exit__(self, kind, *rest):
        if kind:
            self.kill()
        super().__exit__(kind, *rest)
        assert kind or self.returncode == 0, self.returncode

    def expect(self, wanted):
        line = self.stdout.readline().strip()
        assert line == wanted, f"{line!r}, status {self.poll()}"

    def tell(self, line):
        print(line, file=self.stdin, flush=True)

    def do(self, *lines):
        for line in lines:
            self.tell(line)
            self.expect("done")

    def begin(self, line):
        self.tell(line)
        self.expect("begun")
        if not line.endswith(("spin", "memset")):
            wait_until(lambda: status(self.pid, "State") == "S")

    def interrupt(self):
        self.send_signal(signal.SIGUSR1)
        self.expect("done")


def start_recorder(pid, *options, output="t.litl", **settings):
    command = ["litl_record", f"--attach={pid}", "-o", output, *options]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **settings)


@contextmanager
def attached(pid, *options, ending="", **settings):
    """`ending` is what litl_record is to say if the process ends the recording."""
    with start_recorder(pid, *options, **settings) as recorder:
        try:
            line = recorder.stderr.readline()
            assert f"attached to process {pid}" in line, line
            yield recorder
            if ending:
                recorder.wait(60)
        finally:
            recorder.send_signal(signal.SIGINT)
        rest = recorder.stderr.read()
    assert recorder.returncode == 0 and (ending in rest if ending else not rest), rest


def attach_briefly(pid, *options):
    with attached(pid, *options):
        pass


def refusal(pid, *options, code=1, **settings):
    with start_recorder(pid, "--for=1ms", *options, output="refused.litl", **settings) as recorder:
        text = recorder.stderr.read()
    assert recorder.returncode == code and not list(Path().glob("refused.litl*")), text
    return text


def read(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def events(trace="t.litl"):
    return [json.loads(line) for line in read("litl_print", "--format=jsonl", "--stacks", trace).splitlines()]


def blocks(size, trace="t.litl"):
    return [event for event in events(trace) if event["kind"] == "alloc" and event["size"] == size]


def summary(trace="t.litl"):
    """Of a trace that must be whole."""
    text = read("litl_print", "--summary", trace)
    assert re.search(": (detached|finished)", text) and re.search(r"lost events +0\n", text) and "incomplete" not in text, text
    return text

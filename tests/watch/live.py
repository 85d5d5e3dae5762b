"""Running programs, and commands that follow them. Everything waits for a condition, never for a time."""
import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict

ACTOR = os.path.join(os.environ["PROGRAMS"], "actor")
LIMIT = 120  # only turns a hang into a failure


def wait_until(condition, explain=lambda: ""):
    end = time.monotonic() + LIMIT
    while not (result := condition()):
        assert time.monotonic() < end, f"never true: {explain()}"
        time.sleep(0.005)
    return result


class Scene(contextlib.ExitStack):
    """An empty folder, and processes that do not outlast it."""

    def __enter__(self):
        super().__enter__()
        self.callback(os.chdir, os.getcwd())
        os.chdir(self.enter_context(tempfile.TemporaryDirectory()))
        return self

    def start(self, command, **options):
        child = subprocess.Popen(command, start_new_session=True, **options)

        def end():
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()

        self.callback(end)
        return child


def in_scene(case):
    def run():
        with Scene() as scene:
            case(scene)

    return run


class Actor:
    def __init__(self, scene, *command, **settings):
        self.child = scene.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | settings)
        assert self.child.stdout.readline() == b"ok\n"

    def do(self, *lines):
        for line in lines:
            self.child.stdin.write(f"{line}\n".encode())
            self.child.stdin.flush()
            assert self.child.stdout.readline() == b"ok\n", line

    def end(self, status=0):
        self.child.stdin.close()
        assert self.child.wait(LIMIT) == status


def linked(scene, path="run.litl", **settings):
    return Actor(scene, ACTOR, path, **settings)


def recorded(scene, *options):
    return Actor(scene, "litl_record", *options, "-o", "run.litl", ACTOR)


class Reader:
    """A command whose lines are collected as they come."""

    def __init__(self, scene, *command, parse=json.loads):
        self.errors = scene.enter_context(tempfile.TemporaryFile("a+"))
        self.child = scene.start(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self.errors, text=True)
        self.lines, self.seen = [], 0
        self.thread = threading.Thread(target=lambda: [self.lines.append(parse(line)) for line in self.child.stdout], daemon=True)
        self.thread.start()

    def stderr(self):
        return os.pread(self.errors.fileno(), 1 << 20, 0).decode()

    def until(self, condition):
        """Gives the next line that meets it."""

        def find():
            is_running = self.thread.is_alive()
            while self.seen < len(self.lines):
                self.seen += 1
                if condition(self.lines[self.seen - 1]):
                    return [self.lines[self.seen - 1]]
            assert is_running, f"it has ended: {self.stderr()} {self.lines[-1:]}"
            return None

        return wait_until(find, lambda: (self.stderr(), self.lines[-1:]))[0]

    def until_mark(self, name):
        return self.until(lambda event: event["name"] == name)

    def until_said(self, text):
        wait_until(lambda: text in self.stderr(), self.stderr)

    @contextlib.contextmanager
    def stopped(self):
        self.child.send_signal(signal.SIGSTOP)
        os.waitpid(self.child.pid, os.WUNTRACED)
        yield
        self.child.send_signal(signal.SIGCONT)

    def end(self, status=0):
        assert self.child.wait(LIMIT) == status, (self.child.returncode, self.stderr())
        self.thread.join()
        return self.lines


def follow(scene, *arguments):
    return Reader(scene, "litl_print", "--follow", "--format=jsonl", *arguments)


def watch(scene, command, *arguments):
    return Reader(scene, command, "watch", "--json", "--interval=30ms", "-n0", *arguments)


def say(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=LIMIT).stdout


def ask(*command):
    return json.loads(say(*command, "--json", "-n0"))


def by_thread(events):
    """Without their times, which are provisional in a buffer. Checks that those never go back."""
    threads, latest = defaultdict(list), {}
    for event in events:
        thread = event["pid"], event["tid"]
        assert event["time_ns"] >= latest.get(thread, 0), event
        latest[thread] = event["time_ns"]
        threads[thread].append({**event, "time_ns": None})
    return threads


def expect_all_of(events, *arguments):
    """That they are just what ordinary reading gives."""
    ours = by_thread(events)
    theirs = by_thread(map(json.loads, say("litl_print", "--format=jsonl", *arguments).splitlines()))
    assert ours and ours.keys() == theirs.keys(), (ours.keys(), theirs.keys())
    for thread, own in ours.items():
        for number, pair in enumerate(zip(own, theirs[thread])):
            assert pair[0] == pair[1], (number, pair)
        assert len(own) == len(theirs[thread]), (thread, len(own), len(theirs[thread]))


def pick(rows, keys):
    return sorted(tuple(row[key] for key in keys.split()) for row in rows)


def expect_final_heap(screen, *arguments):
    keys = "site live_bytes live_blocks bytes_allocated allocations share"
    top = ask("litl_heap", "top", *arguments)
    assert screen["final"] and top["sites"]
    assert (screen["live_bytes"], pick(screen["sites"], keys)) == (top["total"], pick(top["sites"], keys))


def expect_final_profile(screen, *arguments):
    flat = ask("litl_profile", "flat", *arguments)
    assert screen["final"] and flat["regions"]
    assert (screen["thread_ns"], screen["cpu_ns"]) == (flat["thread_ns"], flat["cpu_ns"])
    for table, count in ("regions", "calls"), ("functions", "samples"):
        keys = f"name exclusive_ns inclusive_ns share {count}"
        assert pick(screen[table], keys) == pick(flat[table], keys)

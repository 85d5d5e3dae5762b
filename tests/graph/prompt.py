"""The shell from a pipe, from a file and on a terminal, and progress on a terminal."""

import os
import pty
import select
import signal
import subprocess
from pathlib import Path

from runs import growing
from shapes import pooled, zoo
from traces import expect, run

PROMPT = "litl_heap> "


def shell(path, script, wrapper=()):
    return subprocess.run([*wrapper, "litl_heap", "shell", path], input=script.encode(), capture_output=True)


def ordinary_commands():
    return ["types", "locate leaf 1", "parents item --json", "subs alpha", f"why {zoo().addresses[5]}", "unknown", "false",
            "leaks", "stats", "top -n1", "overview", "pages", "part", "types"]


def test_the_shell_answers_as_the_commands_do():
    scripts = {
        zoo().path: [*ordinary_commands(), "churn", "ranks", f"block {zoo().addresses[5]}", "unknown --skip=add_block",
                     "top --functions", "unknown"],
        growing().path: ["diff", "types --snapshot=1", "stats --snapshot=1", "stats --at=peak", "top --at=heap_snapshot",
                         "stats --at=1us", "stats --at=100s", "leaks --at=peak", "leaks --at=1us", "diff --since=peak", "types"],
        pooled().path: ["types --heap=pool", "leaks --heap=pool", "types", "leaks"]}
    for path, commands in scripts.items():
        done = shell(path, "\n".join(commands))
        expect((done.returncode, done.stderr), (0, b""))
        rest = done.stdout
        for command in commands:
            wanted = run(*command.split(), path).stdout
            expect(rest[:len(wanted)].decode(), wanted.decode(), command)
            rest = rest[len(wanted):]
        expect(rest, b"")


def test_the_shell_does_not_read_the_events_again():
    """A command may read the snapshot's description, which is one small chunk."""
    def reads(commands):
        done = shell(zoo().path, "\n".join(commands), ["strace", "-f", "-P", zoo().path, "-e", "trace=pread64", "-o", "reads"])
        expect(done.returncode, 0, done.stderr)
        return [line.split(None, 1) for line in Path("reads").read_text().splitlines() if "pread64(" in line]

    log = reads(ordinary_commands())
    by_shell, by_commands = ({call for pid, call in log if (pid == log[0][0]) == is_shell} for is_shell in (True, False))
    assert len(by_shell) > 3 and len(by_commands) <= 1, by_commands


def test_a_script_goes_on_after_mistakes_and_fails():
    Path("script").write_text("# a comment\n\ntyeps\nlocate 'open\nlocate nope\ntypes --bogus\ntypes extra\nshell\n"
                              "subs 'global beta' 1 -o \"my answer\"\r\nhelp\nquit\nunknown\n")
    with open("script") as script:
        done = subprocess.run(["litl_heap", "shell", zoo().path], stdin=script, capture_output=True, text=True)
    expect(done.returncode, 1)
    for message in ('did you mean "types"', "a quote is not closed", 'no type "nope"', "unknown option --bogus",
                    '"extra" is a word too many', '"shell" is a word too many'):
        expect(done.stderr.count(message), 1, message)
    expect(Path("my answer").read_bytes(), run("subs", "global beta", 1, zoo().path).stdout)
    assert "locate TYPE [UP]" in done.stdout and "neither" not in done.stdout and PROMPT not in done.stdout, done.stdout


def test_help_shows_one_command():
    for command, starts in {"top": ["top", "--by=WHAT", "--tree=FORM"], "overview": ["overview"], "part": ["part"],
                            "diff": ["diff", "diff", "diff", "--snapshot=N"], "why": ["why"]}.items():
        done = shell(zoo().path, f"help {command}")
        expect(done.returncode, 0, done.stderr)
        expect([line.split()[0] for line in done.stdout.decode().splitlines() if line.startswith(" ")], starts)


def test_only_likely_names_are_suggested():
    for line, message in {"help laeks": '"laeks" is not a command; did you mean "leaks"?',
                          "qiut": '"qiut" is not a command; did you mean "quit"?',
                          "frobnicate": '"frobnicate" is not a command; help lists them',
                          "locate pallete": 'there is no type "pallete"; the nearest are "palette" (litl_heap types lists them)',
                          "locate xyzzy": 'there is no type "xyzzy"; litl_heap types lists them'}.items():
        done = shell(zoo().path, line)
        expect((done.returncode, done.stdout, done.stderr.decode().splitlines()[0]), (1, b"", f"litl_heap: {message}"))


class Terminal:
    def __init__(self, *words):
        self.unread = ""
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.execvpe("litl_heap", ["litl_heap", *words], dict(os.environ, HOME=os.getcwd(), TERM="xterm"))

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            os.kill(self.pid, signal.SIGKILL)
        status = os.waitpid(self.pid, 0)[1]
        os.close(self.fd)
        assert failure or status == 0, status

    def until(self, wanted):
        while wanted not in self.unread:
            assert select.select([self.fd], [], [], 60)[0], f"no {wanted!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 65536).decode()
        before, self.unread = self.unread.split(wanted, 1)
        return before

    def type(self, keys, *wanted):
        """Waits until the editor is reading keys, and afterwards for each text."""
        while not Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2].startswith("S"):
            select.select([], [], [], 0.001)
        os.write(self.fd, keys.encode())
        for text in wanted:
            self.until(text)


def test_the_shell_edits_remembers_and_survives_on_a_terminal():
    os.mkfifo("stalled")
    with Terminal("shell", zoo().path) as terminal:
        terminal.until(PROMPT)
        terminal.type("help\r", "locate TYPE [UP]", PROMPT)
        terminal.type("ocate lef\x1b[Da\x01l\r", "The owners of leaf", PROMPT)
        terminal.type("tyeps\r", "is not a command", PROMPT)
        terminal.type("\x1b[A\x1b[A\r", "The owners of leaf", PROMPT)
        terminal.type("half a line", "half a line")
        terminal.type("\x03", PROMPT)
        terminal.type("leaks --suppressions=stalled\r")
        with open("stalled", "w"):
            terminal.type("\x03", PROMPT)
        terminal.type("parents ring\r", "What points at ring", PROMPT)
        terminal.type("\x04")
    with Terminal("shell", zoo().path) as terminal:
        terminal.until(PROMPT)
        terminal.type("\x1b[A\r", "What points at ring", PROMPT)
        terminal.type("quit\r")


def test_progress_shows_on_a_terminal_only():
    with Terminal("types", zoo().path) as terminal:
        before = terminal.until("8.0 KiB in 47 blocks")
    assert "litl_heap: reading the snapshot, 0%" in before and "finding dominators" in before, before
    assert before.endswith("\r\x1b[K"), before
    expect(run("types", zoo().path).stderr, b"")

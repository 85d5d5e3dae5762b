"""The watch commands on a pseudo-terminal."""
import fcntl
import os
import re
import select
import signal
import struct
import termios

from live import LIMIT, in_scene, linked, recorded, wait_until, watch

ENTER, LEAVE, HOME, END = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[H", b"\x1b[J"


class Terminal:
    def __init__(self, scene, *command, **settings):
        self.master, self.slave = os.openpty()
        scene.callback(os.close, self.master)
        scene.callback(os.close, self.slave)
        self.resize(12, 60)
        self.mode, self.output = termios.tcgetattr(self.slave), b""
        settings = os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8"} | settings
        self.child = scene.start(
            ["env", "--default-signal", *command], stdin=self.slave, stdout=self.slave, stderr=self.slave, env=settings,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        return self.output

    def screen(self):
        whole = re.findall(re.escape(HOME) + b"(.*?)" + re.escape(END), self.read(), re.DOTALL)
        return whole[-1].replace(b"\x1b[K", b"").replace(b"\r", b"").decode().split("\n") if whole else []

    def until(self, condition):
        return wait_until(lambda: condition(screen := self.screen()) and screen, self.screen)

    def expect_restored(self, status):
        """Gives what it has left on the terminal."""
        assert wait_until(lambda: self.read() and self.child.poll() is not None) and self.child.wait(LIMIT) == status
        wait_until(lambda: self.read().count(LEAVE) == self.output.count(ENTER) > 0)
        assert termios.tcgetattr(self.slave) == self.mode
        return self.output.rpartition(LEAVE)[2].decode()


def with_regions(scene):
    actor = linked(scene)
    for number in range(30):
        actor.do(f"begin {number}{'x' * 100}", f"end {number}{'x' * 100}")
    actor.do("begin \x1b[31m\x9b" + "\u6f22" * 40)
    return actor


@in_scene
def test_fits_the_terminal_and_follows_its_size(scene):
    with_regions(scene)
    # A screen leaves out the last moments, and this one is not renewed.
    watch(scene, "litl_profile", "run.litl").until(lambda screen: len(screen["regions"]) == 31)
    terminal = Terminal(scene, "litl_profile", "watch", "--interval=1h", "run.litl")
    terminal.until(lambda screen: screen and "running" in screen[0])
    for rows, columns in (14, 70), (30, 100), (3, 20):
        terminal.resize(rows, columns)
        screen = terminal.until(lambda screen: len(screen) == rows and max(map(len, screen)) == columns - 1)
        text = "\n".join(screen)
        assert all(len(line) + line.count("\u6f22") < columns for line in screen), text
        assert not re.search("[\x1b\x9b]", text) and (rows == 3 or "more" in screen[-1] and "\u6f22" in text), text
    os.write(terminal.master, b"q")
    assert "running" not in terminal.expect_restored(0)


@in_scene
def test_shows_only_what_the_locale_has(scene):
    with_regions(scene)
    terminal = Terminal(scene, "litl_profile", "watch", "run.litl", LC_ALL="C")
    terminal.until(lambda screen: any("???" in line for line in screen))
    assert terminal.output.isascii()


@in_scene
def test_restores_the_terminal_at_any_signal(scene):
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        terminal = Terminal(scene, "litl_heap", "watch", "later.litl")
        terminal.until(lambda screen: screen and "Waiting" in screen[0])
        assert termios.tcgetattr(terminal.slave) != terminal.mode
        if number == signal.SIGINT:
            os.write(terminal.master, b"\x03")
        else:
            terminal.child.send_signal(number)
        terminal.expect_restored(-number)


@in_scene
def test_gives_the_terminal_back_while_it_is_stopped(scene):
    script = "set -m; litl_heap watch later.litl; echo stopped; read -r; fg"
    terminal = Terminal(scene, "bash", "-c", script)
    terminal.until(lambda screen: screen)
    os.write(terminal.master, b"\x1a")
    wait_until(lambda: b"stopped" in terminal.read().partition(LEAVE)[2])
    os.write(terminal.master, b"\n")
    wait_until(lambda: b"Waiting" in terminal.read().partition(LEAVE)[2].partition(ENTER)[2])
    os.write(terminal.master, b"q")
    terminal.expect_restored(0)


@in_scene
def test_leaves_the_last_screen_when_the_job_ends(scene):
    actor = recorded(scene)
    actor.do("keep 1 1048576")
    terminal = Terminal(scene, "litl_heap", "watch", "--interval=20ms", "run.litl")
    terminal.until(lambda screen: any("keep at" in line for line in screen))
    actor.end()
    terminal.expect_restored(0)
    wait_until(lambda: re.search(b"actor has ended.*1.0 MiB.*keep at", terminal.read().rpartition(LEAVE)[2], re.DOTALL))


@in_scene
def test_prints_plainly_on_a_terminal_that_cannot_be_redrawn(scene):
    with_regions(scene)
    terminal = Terminal(scene, "litl_profile", "watch", "--screens=2", "--interval=10ms", "run.litl", TERM="dumb")
    wait_until(lambda: terminal.read().count(b"1 process running") == 2)
    assert b"\x1b" not in terminal.output

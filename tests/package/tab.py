"""Types each argument and a tab into an interactive bash, and prints the line that results.

Usage: tab.py COMPLETION_SCRIPT LINE...
"""
import os
import pty
import re
import signal
import sys

script, *lines = sys.argv[1:]
signal.alarm(60)
child, terminal = pty.fork()
if not child:
    settings = {"TERM": "dumb", "INPUTRC": "/dev/null", "HISTFILE": "", "PS1": "<ready>"}
    os.execvpe("bash", ["bash", "--norc", "-i"], os.environ | settings)


def read_until(pattern):
    seen = b""
    while not (found := re.search(pattern, seen, re.DOTALL)):
        seen += os.read(terminal, 4096)
    return found


read_until(b"<ready>")
# Control-T shows the line and clears it.
os.write(terminal, f""". '{script}'; bind -x '"\\C-t": printf "\\1%s\\2" "$READLINE_LINE"; READLINE_LINE='\n""".encode())
read_until(b"<ready>")
for line in lines:
    os.write(terminal, f"{line}\t\x14".encode())
    print(f"{read_until(bytes([1]) + b'(.*)' + bytes([2]) + b'.*<ready>')[1].decode()}|")
os.close(terminal)
os.waitpid(child, 0)

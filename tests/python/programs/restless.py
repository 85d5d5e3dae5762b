"""Enters and leaves frames of all kinds as fast as it can, and exits while other threads do."""

import sys
import threading
import time
import zlib


def deep(depth):
    return deep(depth - 1) if depth else sum(map(lambda number: number, range(3)))


def generator():
    yield from (deep(2) for _ in range(3))


def once():
    list(generator())
    deep(300)
    exec("[x for x in range(3)]")
    zlib.compress(bytes(1000))


def for_ever():
    while True:
        once()


sys.setswitchinterval(100)  # 3.10 itself may crash at its exit if a thread has asked for the GIL
end = time.process_time() + float(sys.argv[1])
for _ in range(3):
    threading.Thread(target=for_ever, daemon=True).start()
while time.process_time() < end:
    once()
print("done")

"""Goes back and forth between Python and the library bridge.so, with and without the GIL."""

import ctypes
import sys
import threading

from witness import claim

CALLBACK = ctypes.CFUNCTYPE(None)
bridge = ctypes.CDLL("./bridge.so")


def innermost():
    bridge.allocate(claim())
    if sys.argv[1:]:
        bridge.spin(int(sys.argv[1]))


def plain():
    innermost()


def middle():
    bridge.inner_bridge(CALLBACK(plain))


def outermost():
    bridge.outer_bridge(CALLBACK(middle))


outermost()
threading.Thread(target=outermost).start()
bridge.on_own_thread(CALLBACK(outermost))

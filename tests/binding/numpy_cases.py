"""NumPy's values as fields."""
import warnings

import numpy as np

import litl
from recorded import expecting


def test_numpy_scalars_are_numbers():
    cases = [(np.int8(-3), -3), (np.int64(2**62), 2**62), (np.uint64(2**64 - 1), 2**64 - 1), (np.float16(0.5), 0.5),
             (np.float32(0.25), 0.25), (np.float64(1e300), 1e300), (np.longdouble(2), 2.0), (np.True_, 1), (np.False_, 0),
             (np.array(7), 7), (np.array(1.5), 1.5), (np.str_("é"), "é"), (np.complex64(1j), "1j"), (np.arange(1), "[0]"),
             (np.datetime64(0, "ns"), "1970-01-01T00:00:00.000000000"), (np.timedelta64(3, "s"), "3 seconds")] * 2
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        with expecting(*(f"event e value={stored!r}" for _, stored in cases), "counter loss value=0.25"):
            for value, _ in cases:
                litl.event("e", value=value)
            litl.counter("loss", np.float32(0.25))
    assert not warned

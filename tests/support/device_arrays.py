"""Arrays of the device's own library: NumPy's on the CPU backend, and CuPy's on a GPU."""

import os

import numpy as np

if os.environ.get("HEADRACE_TEST_DEVICE", "cpu") == "cpu":
    xp, to_host = np, np.asarray
else:
    import cupy as xp

    to_host = xp.asnumpy


def taken(array):
    return to_host(xp.from_dlpack(array))

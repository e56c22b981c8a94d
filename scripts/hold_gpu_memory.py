"""Holds all but some of a GPU's free memory until its standard input closes, as another program might.

It prints one line once it has the memory. It takes plain allocations only, never managed ones.
"""

import argparse
import ctypes
import sys

GIB = 1 << 30
SMALLEST_BLOCK = 2 << 20
OUT_OF_MEMORY = 2


class Driver:
    def __init__(self, ordinal: int) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            sys.exit(f"no CUDA driver was found: {error}")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), ordinal)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxSetCurrent", context)

    def _call(self, name: str, *arguments: object, allowed: int = 0) -> bool:
        result = getattr(self._library, name)(*arguments)
        if result not in (0, allowed):
            sys.exit(f"{name} failed with CUDA error {result}")
        return bool(result == 0)

    def free_bytes(self) -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self._call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return free.value

    def allocate(self, size: int) -> bool:
        address = ctypes.c_uint64()
        return self._call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size), allowed=OUT_OF_MEMORY)


def hold_all_but(driver: Driver, spare: int) -> int:
    held, block = 0, GIB
    while block >= SMALLEST_BLOCK:
        if driver.free_bytes() - block >= spare and driver.allocate(block):
            held += block
        else:
            block //= 2
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gib", type=float, help="how many GiB to leave free")
    parser.add_argument("--device", type=int, default=0, help="the GPU's number (default: 0)")
    arguments = parser.parse_args()
    if not 0 < arguments.gib < 1e6:
        parser.error("the memory to leave free must be a positive number of GiB")
    driver = Driver(arguments.device)
    held = hold_all_but(driver, int(arguments.gib * GIB))
    print(f"Holding {held / GIB:.2f} GiB; {driver.free_bytes() / GIB:.2f} GiB are free.", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()

"""A column that Python computes while a query runs, through hr_expr_island."""

import ctypes
from collections.abc import Callable

from headrace._arrow import Stream, stream_address
from headrace._callback import Callback
from headrace._native import ArrowArrayStream, IslandCall


def island_callback(compute: Callable[[Stream], object], failures: list[BaseException]) -> Callback:
    """`compute` takes the arguments, and gives the capsule of a stream."""

    def call(address: int) -> bool:
        place = IslandCall.from_address(address).stream
        with Stream(place) as arguments:
            capsule = compute(arguments)
        result = ArrowArrayStream.from_address(stream_address(capsule))
        ctypes.memmove(place, ctypes.addressof(result), ctypes.sizeof(result))
        result.release = None
        return True

    return Callback(call, failures)

"""A column that Python computes while a query runs, through hr_expr_island."""

from collections.abc import Callable

from headrace._arrow import Stream, move_stream
from headrace._callback import Callback
from headrace._native import IslandCall


def island_callback(compute: Callable[[Stream], object], failures: list[BaseException]) -> Callback:
    """`compute` takes the arguments, and gives the capsule of a stream."""

    def call(address: int) -> bool:
        place = IslandCall.from_address(address).stream
        with Stream(place) as arguments:
            capsule = compute(arguments)
        move_stream(capsule, place)
        return True

    return Callback(call, failures)

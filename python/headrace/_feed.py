"""Feeds a running query with batches that Python makes, through hr_plan_arrow_reader."""

import ctypes
import errno
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Protocol

from headrace._arrow import stream_address
from headrace._callback import Callback
from headrace._channel import Channel
from headrace._native import ArrowArray, ArrowArrayStream

_SECONDS_BETWEEN_LOOKS = 0.1  # at whether the query has been cancelled
_Getter = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class Batch(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def _address(function: object) -> int | None:
    return ctypes.c_void_p.from_buffer(function).value  # type: ignore[arg-type]


def _call(capsule: object, getter: str, out: int) -> int:
    address = stream_address(capsule)
    return int(_Getter(getattr(ArrowArrayStream.from_address(address), getter))(address, out))


def _getter(function: Callable[[int], int], failures: list[BaseException]) -> object:
    def get(_: int, out: int) -> int:
        try:
            return function(out)
        except BaseException as failure:
            failures.append(failure)
            return errno.EIO

    return _Getter(get)


class _Reading:
    """One pass over the batches. A thread of its own makes them, so that the query never waits long for an answer."""

    def __init__(self, batches: Callable[[], Iterator[Batch]], empty: Batch, failures: list[BaseException]) -> None:
        def exported() -> Iterator[object]:
            for batch in batches():
                yield batch.__arrow_c_stream__()

        self._channel: Channel[object] = Channel()
        self._capsule: object = None
        self._getters = [
            _getter(functools.partial(_call, empty.__arrow_c_stream__(), "get_schema"), failures),
            _getter(self._get_next, failures),
        ]
        self._releaser = Callback(self._release, failures)
        get_schema, get_next = map(_address, self._getters)
        self.stream = ArrowArrayStream(get_schema, get_next, None, self._releaser.address)
        threading.Thread(target=self._channel.send_all, args=[exported()], name="headrace-reader", daemon=True).start()

    def _get_next(self, out: int) -> int:
        array = ArrowArray.from_address(out)
        array.release = None
        while True:
            if self._capsule is not None and ((code := _call(self._capsule, "get_next", out)) or array.release):
                return code
            try:
                self._capsule = self._channel.receive(_SECONDS_BETWEEN_LOOKS)
            except StopIteration:
                return 0
            if self._capsule is None:
                return errno.EAGAIN

    def _release(self, stream: int) -> None:
        ArrowArrayStream.from_address(stream).release = None
        self.stop()

    def stop(self) -> None:
        self._capsule = None
        self._channel.abandon()


class Feed:
    """`batches` is called for each run of the plan, and gives batches with the schema of `empty`.

    The core knows only that a stream failed, so whoever runs the plan raises the first of `failures` instead.
    """

    rows_read_by_polars = 0  # whoever makes the batches counts them

    def __init__(self, batches: Callable[[], Iterator[Batch]], empty: Batch, failures: list[BaseException]) -> None:
        readings: list[_Reading] = []

        def start(out: int) -> int:
            readings.append(_Reading(batches, empty, failures))
            ctypes.memmove(out, ctypes.byref(readings[-1].stream), ctypes.sizeof(ArrowArrayStream))
            return 0

        self._readings = readings
        self._open = _getter(start, failures)
        self.open_address = _address(self._open)

    @property
    def has_started(self) -> bool:
        return bool(self._readings)

    def stop(self) -> None:
        """Ends any reading whose release was interrupted."""
        for reading in self._readings:
            reading.stop()

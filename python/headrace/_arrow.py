"""Passes Arrow streams between the core and the PyCapsule protocol."""

import ctypes

from headrace import _capsules
from headrace._errors import OutOfMemoryError
from headrace._native import ArrowArrayStream

_NAME = b"arrow_array_stream"
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def stream_address(capsule: object) -> int:
    """The ArrowArrayStream inside a capsule, valid while the capsule lives."""
    return int(_capsules.pointer_in(capsule, _NAME))


def move_stream(capsule: object, address: int) -> None:
    stream = ArrowArrayStream.from_address(stream_address(capsule))
    ctypes.memmove(address, ctypes.addressof(stream), ctypes.sizeof(stream))
    stream.release = None


class Stream:
    """Room for a stream that the core exports. Leaving the block releases it, unless a consumer has taken it."""

    def __init__(self, address: int | None = None) -> None:
        self._stream = ArrowArrayStream.from_address(address) if address else ArrowArrayStream()
        self.address = ctypes.addressof(self._stream)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _capsules.borrowing(self.address, _NAME)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._stream.release:
            _Release(self._stream.release)(self.address)
        if isinstance(error, ValueError) and str(error).endswith("out of host memory"):  # as a consumer reports it
            raise OutOfMemoryError("out of host memory") from error

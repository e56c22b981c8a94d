"""A column that the device can read: one that it computed, or one of a block or index on the host."""

import copy
import threading
from typing import Any, Protocol

import pandas as pd
from pandas._libs.internals import BlockPlacement
from pandas.core.internals.blocks import new_block

from headrace.pandas import _dtypes, _mirrors, _text_mirrors
from headrace.pandas._device import Buffer
from headrace.pandas._dtypes import Dtype
from headrace.pandas._session import session


class Source(Protocol):
    dtype: Dtype

    def buffers(self) -> list[Buffer]:
        """As `_dtypes.stored` lists them."""


class HostColumn:
    """It keeps the block or index and never its array, whose references are counted."""

    def __init__(self, holder: Any, position: int = 0) -> None:
        self.dtype = holder.dtype
        self._holder, self._position = holder, position

    def buffers(self) -> list[Buffer]:
        if _dtypes.is_text(self.dtype):
            return [_text_mirrors.buffer_of(self._holder)]
        return _mirrors.buffers_of(self._holder, self._position)


class Column:
    """A result, on the device alone until the host needs it. From then on the host's block is the truth, and the device
    has its mirror. Objects share a Column exactly where pandas would have them share memory."""

    def __init__(self, dtype: Dtype, buffers: list[Buffer]) -> None:
        self.dtype, self.rows = dtype, buffers[0].rows
        self._buffers: list[Buffer] | None = buffers
        self._block: Any = None
        self._lock = threading.Lock()

    def buffers(self) -> list[Buffer]:
        return self._buffers or HostColumn(self._block).buffers()

    def identity(self) -> object:
        """What all that share its memory have in common."""
        return self if self._block is None else self._block.refs

    def copy(self) -> "Column":
        with self._lock:
            twin = copy.copy(self)
        twin._lock = threading.Lock()
        twin._block = twin._block and twin._block.copy(deep=True)
        return twin

    def slice(self, first: int, rows: int) -> "Column":
        return Column(self.dtype, [buffer.slice(first, rows) for buffer in self.buffers()])

    def block(self, *, mirrored: bool = True) -> Any:
        """One-dimensional. It counts as a reference, so pandas copies before it writes while this Column lives."""
        with self._lock:
            if buffers := self._buffers:
                block = new_block(self._download(buffers), BlockPlacement(slice(0, self.rows)), ndim=1)
                if mirrored and self.rows >= max(session.min_rows, 1):
                    if _dtypes.is_text(self.dtype):
                        _text_mirrors.adopt(block, buffers[0])
                    else:
                        _mirrors.adopt(block, buffers)
                self._block, self._buffers = block, None
            return self._block

    def values(self) -> Any:
        """For a result that the device will not read again."""
        return self.block(mirrored=False).values

    def scalar(self) -> Any:
        return pd.Series(self.values(), dtype=self.dtype, copy=False).iloc[0]

    def _download(self, buffers: list[Buffer]) -> Any:
        if _dtypes.is_text(self.dtype):
            return _dtypes.from_arrays(self.dtype, [buffers[0].download_text()])
        arrays = [buffer.download(dtype) for buffer, dtype in zip(buffers, _dtypes.stored(self.dtype), strict=True)]
        return _dtypes.from_arrays(self.dtype, arrays)

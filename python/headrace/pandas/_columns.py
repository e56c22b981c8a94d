"""A column that the device can read: one that it computed, or one of a block or index on the host."""

import threading
from collections.abc import Sequence
from typing import Any, Protocol

import pandas as pd
from pandas._libs.internals import BlockPlacement
from pandas.core.internals.blocks import maybe_coerce_values, new_block

from headrace.pandas import _device, _dtypes, _mirrors, _text_mirrors
from headrace.pandas._device import Buffer
from headrace.pandas._dtypes import Dtype
from headrace.pandas._session import require, session


class Source(Protocol):
    dtype: Dtype
    rows: int

    def buffers(self) -> list[Buffer]:
        """As `_dtypes.stored` lists them."""


def _block_over(values: Any, refs: Any = None) -> Any:
    return new_block(maybe_coerce_values(values), BlockPlacement(slice(0, len(values))), ndim=values.ndim, refs=refs)


class HostColumn:
    """It keeps the block or index and never its array, whose references are counted."""

    def __init__(self, holder: Any, position: int = 0) -> None:
        self.dtype = holder.dtype
        self.siblings, self.position = holder, position
        self.rows: int = holder.shape[-1]

    def buffers(self) -> list[Buffer]:
        require(_dtypes.is_supported(self.dtype), "the values are Python objects")
        if _dtypes.is_text(self.dtype):
            return [_text_mirrors.buffer_of(self.siblings)]
        return _mirrors.buffers_of(self.siblings, self.position)

    def block(self) -> Any:
        """One-dimensional, over the same memory."""
        holder = self.siblings
        if isinstance(holder, pd.Index):
            return _block_over(holder._values, holder._references)
        return holder if holder.ndim == 1 else _block_over(holder.iget(self.position), holder.refs)


class Siblings:
    """Results of one NumPy dtype that pandas would keep in one block. Each is downloaded to its row on demand."""

    def __init__(self, dtype: Dtype, shape: tuple[int, int]) -> None:
        self._dtype, self._shape = dtype, shape
        self._block: Any = None
        self._lock = threading.Lock()

    @classmethod
    def copies_of(cls, items: Sequence[Any]) -> list["Column"]:
        """Takes Columns, HostColumns, and arrays that nothing else has."""
        copies = [Column.copy_of(item) for item in items]
        siblings = cls(copies[0].dtype, (len(copies), copies[0].rows))
        for position, column in enumerate(copies):
            column.siblings, column.position = siblings, position
        return copies

    def block(self) -> Any:
        with self._lock:
            if self._block is None:
                self._block = _block_over(_device.allocate(self._shape, self._dtype))
            return self._block


class Column:
    """A result, on the device alone until the host needs it. From then on the host's block is the truth, and the device
    has its mirror. Objects share a Column exactly where pandas would have them share memory."""

    def __init__(self, dtype: Dtype, buffers: list[Buffer] | None, original: HostColumn | None = None) -> None:
        """A copy of a host column has that `original`. With no buffers, nothing may write to it."""
        self.dtype = dtype
        self.rows: int = original.rows if original else (buffers or [])[0].rows
        self.siblings: Siblings | None = None
        self.position = 0
        self._buffers, self._original = buffers, original
        self._block: Any = None
        self._lock = threading.Lock()

    @classmethod
    def copy_of(cls, item: Any) -> "Column":
        if isinstance(item, Column):
            return item.copy()
        if isinstance(item, HostColumn):  # the buffers keep its values, should other code write to its memory
            return cls(item.dtype, item.buffers(), item)
        return cls(item.dtype, None, HostColumn(_block_over(item)))

    def buffers(self) -> list[Buffer]:
        return self._buffers or (self._original or HostColumn(self._block)).buffers()

    def identity(self) -> object:
        """What all that share its memory have in common."""
        return self if self._block is None else self._block.refs

    def is_downloaded(self) -> bool:
        return self._block is not None

    def copy(self) -> "Column":
        with self._lock:
            if self._block is None:
                return Column(self.dtype, self._buffers, self._original)
        return Column.copy_of(self._block.values.copy())

    def slice(self, first: int, rows: int) -> "Column":
        return Column(self.dtype, [buffer.slice(first, rows) for buffer in self.buffers()])

    def block(self, *, mirrored: bool = True) -> Any:
        """One-dimensional. It counts as a reference, so pandas copies before it writes while this Column lives."""
        with self._lock:
            if self._block is None:
                block, buffers = self._fill(), self._buffers
                self.dtype = _dtypes.shown(self.dtype)
                if buffers and mirrored and _dtypes.is_supported(self.dtype) and self.rows >= max(session.min_rows, 1):
                    if _dtypes.is_text(self.dtype):
                        _text_mirrors.adopt(block, buffers[0])
                    else:
                        _mirrors.adopt(block, buffers)
                self._block, self._buffers, self._original = block, None, None
            return self._block

    def values(self) -> Any:
        """For a result that the device will not read again."""
        return self.block(mirrored=False).values

    def scalar(self) -> Any:
        return self.values()[0]

    def _fill(self) -> Any:
        original = self._original
        if original and self._buffers and original.buffers() != self._buffers:
            original = None
        if not self.siblings:
            return _block_over(original.block().values.copy() if original else self._download())
        block = HostColumn(self.siblings.block(), self.position).block()
        (row,) = _dtypes.arrays_of(block.values)
        if original:
            row[:] = _dtypes.arrays_of(original.block().values)[0]
        else:
            self.buffers()[0].download(row)
        return block

    def _download(self) -> Any:
        buffers = self.buffers()
        if _dtypes.is_text(_dtypes.plain(self.dtype)):
            return _dtypes.from_arrays(self.dtype, [buffers[0].download_text()])
        parts = zip(buffers, _dtypes.stored(self.dtype), strict=True)
        return _dtypes.from_arrays(
            self.dtype, [part.download(_device.allocate((self.rows,), kind)) for part, kind in parts]
        )


def as_text(source: Column | HostColumn) -> Column | HostColumn:
    """For calls that treat `str` objects as they treat pandas' text. Any other source is itself."""
    return Column(_dtypes.TEXT, source.buffers()) if source.dtype is _dtypes.TEXT_OBJECTS else source


class _SlicedSiblings(Siblings):
    def __init__(self, whole: Siblings, rows: slice) -> None:
        self._whole, self._rows = whole, rows

    def block(self) -> Any:
        return self._whole.block().slice_block_rows(self._rows)


class Window(Column):
    """Some rows of another result. As in pandas, the two share their memory once the host has it."""

    def __init__(self, whole: Column, first: int, rows: int) -> None:
        self.dtype, self.rows, self.siblings, self.position = whole.dtype, rows, None, whole.position
        self._whole, self._first = whole, first

    @classmethod
    def of_each(cls, columns: Sequence[Column], first: int, rows: int) -> list["Window"]:
        wholes = {column.siblings for column in columns if column.siblings}
        sliced = {whole: _SlicedSiblings(whole, slice(first, first + rows)) for whole in wholes}
        windows = [cls(column, first, rows) for column in columns]
        for window, column in zip(windows, columns, strict=True):
            window.siblings = sliced[column.siblings] if column.siblings else None
        return windows

    def buffers(self) -> list[Buffer]:
        return [buffer.slice(self._first, self.rows) for buffer in self._whole.buffers()]

    def identity(self) -> object:
        return self._whole.identity()

    def is_downloaded(self) -> bool:
        return self._whole.is_downloaded()

    def copy(self) -> Column:
        return Column.copy_of(self.values().copy()) if self.is_downloaded() else Column(self.dtype, self.buffers())

    def block(self, *, mirrored: bool = True) -> Any:
        whole = self._whole.block()
        self.dtype = self._whole.dtype
        return _block_over(whole.values[self._first : self._first + self.rows], whole.refs)

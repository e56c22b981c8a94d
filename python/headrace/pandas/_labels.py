"""The row labels of an object. Those of a result become a pandas Index only when the host needs them."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headrace._errors import Error
from headrace.pandas import _dtypes
from headrace.pandas._codes import decoded, encoded, index_of, source_for
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._relations import counting, scan_of
from headrace.pandas._values import fold

_PEEKED_ROWS = 32

Item = Column | HostColumn


class Coded(NamedTuple):
    """One level of a MultiIndex."""

    codes: Item
    entries: Any


class Labels:
    is_on_host = False

    def __init__(self, build: Callable[[], Any], names: list[Hashable], levels: Sequence[Item] = ()) -> None:
        self.names = names
        self.levels = levels  # the values of each, if the device has them
        self._build: Callable[[], Any] | None = build
        self._index: Any = None
        self._lock = threading.Lock()

    def index(self) -> Any:
        """A view of its own, since an Index's name can be changed."""
        with self._lock:
            if self._build:
                self._index, self._build = self._build(), None
        return self._index.view()

    def flat(self) -> Item | None:
        """The values, if they and a name are all that there is to the index."""
        return None

    def values(self, level: int) -> Item:
        return self.levels[level] if self.levels else labels_of(self.index()).values(level)

    def every_level(self) -> list[Item]:
        return [self.values(level) for level in range(len(self.names))]

    def coded(self) -> list[Coded]:
        """For a MultiIndex."""
        index = self.index()
        return [Coded(source_for(codes), entries) for codes, entries in zip(index.codes, index.levels, strict=True)]

    def has_codes(self) -> bool:
        """Whether it is a MultiIndex, whose codes are at hand or made on the device."""
        return False

    def renamed(self, names: list[Hashable]) -> "Labels":
        if self.has_codes():
            return MultiLabels(names, self.coded)
        flat = self.flat()
        if isinstance(flat, Column):
            return FlatLabels(names[0], flat)
        return Labels(lambda: self.index().set_names(names), names, self.levels)


class FlatLabels(Labels):
    def __init__(self, name: Hashable, column: Column) -> None:
        super().__init__(lambda: index_of(column, name), [name], [column])

    def flat(self) -> Item | None:
        return self.levels[0] if _dtypes.is_supported(self.levels[0].dtype) else None


class RowsOfRange(Labels):
    """Labels taken from a RangeIndex. pandas makes them a RangeIndex again if they are evenly spaced."""

    def __init__(self, origin: Any, column: Column) -> None:
        def build() -> Any:
            index = index_of(column, origin.name)
            ranged = origin._shallow_copy(index._data) if len(index) else origin[:0].take([])
            return ranged if isinstance(ranged, pd.RangeIndex) else index

        super().__init__(build, [origin.name], [column])
        self._column = column
        self._is_uneven: bool | None = None

    def flat(self) -> Item | None:
        column = self._column
        if self._is_uneven is None:
            self._is_uneven = len(set(np.diff(column.slice(0, min(column.rows, _PEEKED_ROWS)).values()))) > 1
        return column if self._is_uneven else None


class MultiLabels(Labels):
    """A MultiIndex, whose codes are made when they are first needed."""

    def __init__(self, names: list[Hashable], encode: Callable[[], list[Coded]], levels: Sequence[Item] = ()) -> None:
        super().__init__(lambda: multi_index(coded(), names), names, levels)
        coded = self._coded = _once(encode)
        self._decoded: dict[int, Column] = {}

    def has_codes(self) -> bool:
        return True

    def coded(self) -> list[Coded]:
        return self._coded()

    def values(self, level: int) -> Item:
        if self.levels:
            return self.levels[level]
        if level not in self._decoded:
            codes, entries = self.coded()[level]
            self._decoded[level] = decoded(codes, source_for(entries))
        return self._decoded[level].copy()


class PrefixedLabels(Labels):
    """The keys of groups, before the `inner` labels of their rows. Most scripts drop the keys again."""

    def __init__(self, build: Callable[[], Any], names: list[Hashable], keys: Sequence[Item], inner: Labels) -> None:
        super().__init__(build, [*names, *inner.names])
        self.keys, self.inner = keys, inner

    def values(self, level: int) -> Item:
        return self.keys[level] if level < len(self.keys) else self.inner.values(level - len(self.keys))


def _once(encode: Callable[[], list[Coded]]) -> Callable[[], list[Coded]]:
    """It forgets `encode` then, which may hold other columns."""
    steps, lock = [encode], threading.Lock()

    def coded() -> list[Coded]:
        with lock:
            result = steps[0]()
            steps[0] = lambda: result
            return result

    return coded


def encoded_level(column: Column) -> Coded:
    """As `MultiIndex.from_arrays` makes it. This runs when labels are needed, which is too late to decline."""
    try:
        return Coded(*encoded(column))
    except Error:
        return labels_of(pd.MultiIndex.from_arrays([index_of(column)])).coded()[0]


def multi_index(levels: Sequence[Coded], names: Sequence[Hashable]) -> Any:
    codes = [level.codes.block().values for level in levels]
    return pd.MultiIndex([level.entries for level in levels], codes, names=names, verify_integrity=False)


class _HostLabels(Labels):
    is_on_host = True

    def __init__(self, index: Any) -> None:
        super().__init__(lambda: index, list(index.names))
        self._given = index

    def has_codes(self) -> bool:
        return isinstance(self._given, pd.MultiIndex)

    def flat(self) -> Item | None:
        index = self._given
        is_flat = not isinstance(index, pd.RangeIndex | pd.MultiIndex) and _dtypes.is_supported(index.dtype)
        has_frequency = _dtypes.is_temporal(index.dtype) and index.freq is not None if is_flat else False
        return HostColumn(index) if is_flat and not has_frequency else None

    def values(self, level: int) -> Item:
        index = self._given
        if isinstance(index, pd.MultiIndex):
            return decoded(source_for(index.codes[level]), source_for(index.levels[level]))
        if isinstance(index, pd.RangeIndex):
            rows, position = counting(len(index))
            return rows.run([position.call("multiply", index.step).call("add", index.start)])[0]
        return HostColumn(index)

    def renamed(self, names: list[Hashable]) -> Labels:
        return _HostLabels(self._given.set_names(names))


def labels_of(index: Any) -> Labels:
    return _HostLabels(index)


def _have_equal_values(pairs: Sequence[tuple[Item, Item]]) -> bool:
    if not all(_dtypes.is_same(mine.dtype, theirs.dtype) for mine, theirs in pairs):
        return False
    differing = [item for pair in pairs if pair[0].buffers() != pair[1].buffers() for item in pair]
    if not differing:
        return True
    scan, values = scan_of(differing)
    tests = (mine.test("ne_missing", theirs) for mine, theirs in zip(values[::2], values[1::2], strict=True))
    return not scan.counts([fold("or", tests)])[0]


def are_equal(mine: Labels, theirs: Labels) -> bool:
    """For labels with the same names and length. It compares them on the device where it can."""
    if (first := mine.flat()) and (second := theirs.flat()):
        return _have_equal_values([(first, second)])
    if mine.has_codes() and theirs.has_codes():
        pairs = list(zip(mine.coded(), theirs.coded(), strict=True))
        if all(one.entries.is_(other.entries) or one.entries.identical(other.entries) for one, other in pairs):
            return _have_equal_values([(one.codes, other.codes) for one, other in pairs])
    index, other_index = mine.index(), theirs.index()
    return bool(index.is_(other_index) or (type(index) is type(other_index) and index.identical(other_index)))

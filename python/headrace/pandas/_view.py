"""What a method sees of a DataFrame or Series, wherever its columns are, and how it makes a result."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable
from pandas.core.internals import SingleBlockManager

from headrace.pandas import _blocks, _dtypes, _withheld
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._labels import Labels, are_equal, labels_of
from headrace.pandas._session import decline, require, session


class View:
    def __init__(self, obj: Any) -> None:
        require(type(obj) in (pd.DataFrame, pd.Series), f"a {type(obj).__name__} is not a DataFrame or a Series")
        require(obj._flags._allows_duplicate_labels, "duplicate labels are forbidden")
        self.obj = obj
        self.manager, self.labels = _withheld.state_of(obj)
        self.is_frame: bool = self.manager.ndim == 2
        self.rows = len(self.manager.axes[-1])
        self.width = len(self.manager.axes[0]) if self.is_frame else 1
        require(self.rows and self.width, "the data is empty")
        self._sources: dict[int, Column | HostColumn] = {}

    @property
    def columns(self) -> Any:
        return self.manager.axes[0]

    @property
    def positions(self) -> range:
        return range(self.width)

    def block(self, position: int) -> Any:
        return self.manager.blocks[self.manager.blknos[position] if self.is_frame else 0]

    def dtype(self, position: int = 0) -> Any:
        return self.source(position).dtype

    def source(self, position: int = 0) -> Column | HostColumn:
        if position not in self._sources:
            self._sources[position] = _blocks.source_of(self.manager, position)
        return self._sources[position]

    def has(self, label: Any) -> bool:
        return self.is_frame and is_hashable(label) and label in self.columns

    def locate(self, label: Any) -> int:
        position = self.columns.get_loc(label) if self.has(label) else None
        if not isinstance(position, int):
            decline(f"{label!r} does not name one column")
        return position

    def locate_all(self, labels: Any) -> list[int]:
        """One label, or a list."""
        positions = [self.locate(label) for label in (labels if isinstance(labels, list | pd.Index) else [labels])]
        require(positions, "no column is named")
        return positions

    @property
    def index(self) -> Any:
        """The real one, which may take a download."""
        return self.labels.index() if self.labels else self.manager.axes[-1]

    @property
    def index_names(self) -> list[Hashable]:
        return self.labels.names if self.labels else list(self.manager.axes[-1].names)

    @functools.cached_property
    def row_labels(self) -> Labels:
        """Wherever they are."""
        return self.labels or labels_of(self.manager.axes[-1].view())

    def level_number(self, level: Any) -> int:
        """As pandas finds it: by its name, or else by its place."""
        names = self.index_names
        if type(level) is str and names.count(level) == 1:
            return names.index(level)
        is_place = is_whole(level) and -len(names) <= level < len(names) and not any(map(is_whole, names))
        require(is_place, f"{level!r} does not name one level")
        return int(level) % len(names)

    def same_rows(self) -> Any:
        """The rows, as `assemble` takes them."""
        return self.labels or self.manager.axes[-1].view()

    def has_rows_of(self, other: "View") -> bool:
        """Whether pandas would pair the two objects' rows in order."""
        if other.rows != self.rows or other.index_names != self.index_names:
            return False
        if self.labels or other.labels:
            return self.labels is other.labels or are_equal(self.row_labels, other.row_labels)
        mine, theirs = self.index, other.index
        return bool(mine.is_(theirs) or (type(mine) is type(theirs) and mine.identical(theirs)))

    def aligned(self, other: Any) -> "View":
        view = View(other)
        require(self.has_rows_of(view), "the indexes differ")
        return view

    @functools.cached_property
    def sample(self) -> Any:
        """An object like this one with one made-up row, for pandas to show what a call gives."""
        arrays = [self._sample_array(position) for position in self.positions]
        return _withheld.stand_in(self.obj, _manager(arrays, self.manager, pd.RangeIndex(1)))

    @property
    def labelled_sample(self) -> Any:
        """Another, whose index has levels of the same names."""
        names = self.index_names
        index = pd.MultiIndex([[1]] * len(names), [[0]] * len(names), names=names)
        return self.sample.set_axis(index if len(names) > 1 else pd.Index([1], name=names[0]))

    @property
    def sources(self) -> list[Column | HostColumn]:
        return [self.source(position) for position in self.positions]

    @property
    def is_only_on_device(self) -> bool:
        return all(isinstance(source, Column) and not source.is_downloaded() for source in self.sources)

    def _sample_array(self, position: int) -> Any:
        dtype = self.dtype(position)
        is_known = _dtypes.is_supported(dtype) or _dtypes.held_as(dtype)
        return _dtypes.sample(dtype) if is_known else self.source(position).block().values[:1].copy()


def _manager(items: Sequence[Any], like: Any, index: Any) -> Any:
    if like.ndim == 1:
        return SingleBlockManager(_blocks.block_of(items[0], _blocks.whole(len(index)), 1), index)
    require(len(items) == len(like.axes[0]), "pandas gives other columns")
    return _blocks.frame_manager(items, _blocks.layout_of(like), [like.axes[0].view(), index])


def assemble(like: Any, items: Sequence[Any], rows: Any = None, *, stays_withheld: bool = False) -> Any:
    """A result with the type, name or column labels, blocks and attributes of `like`.

    An item is a Column, a host array, or a HostColumn to share. `rows` is Labels, an Index, or None to count from zero.
    """
    first = items[0]
    count = first.rows if isinstance(first, Column | HostColumn) else len(first)
    rows = rows.index() if isinstance(rows, Labels) and rows.is_on_host else rows
    labels = rows if isinstance(rows, Labels) else None
    index = rows if isinstance(rows, pd.Index) else pd.RangeIndex(count)
    manager = _manager(items, _withheld.state_of(like).manager, index)
    result = _withheld.stand_in(like, manager)
    return _withheld.hold(result, manager, labels) if stays_withheld else publish(result, labels)


def series_of(item: Any, rows: Any = None) -> Any:
    """For the accelerator's own use, so it is not downloaded even if it is small."""
    return assemble(pd.Series([0]), [item], rows, stays_withheld=True)


def publish(stand_in: Any, labels: Labels | None) -> Any:
    """Makes a stand-in fit for the user. A small one is downloaded, since what follows will be plain pandas."""
    manager = stand_in._mgr
    result = _withheld.hold(stand_in, manager, labels)
    return result if len(manager.axes[-1]) >= max(session.min_rows, 1) else _withheld.download(result)


def dtypes_of(obj: Any) -> list[Any]:
    return [obj.dtype] if obj.ndim == 1 else list(obj._mgr.get_dtypes())


def is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def require_flags(*values: object) -> None:
    require(all(map(is_flag, values)), "an argument is not True or False")


def is_down(axis: object) -> bool:
    """Whether `axis` names the rows."""
    require(not is_flag(axis) and axis in (0, 1, "index", "columns"), f"axis={axis!r} is not supported")
    return axis in (0, "index")


def as_list(given: Any) -> list[Any]:
    """For an argument that is one key or a list of them. A tuple is one key."""
    return given if type(given) is list else [given]

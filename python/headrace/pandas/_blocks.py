"""The blocks of a result. They must be those that pandas would have made, since `.values` of a frame with one block is
a view, through which libraries write.

While a result is withheld, each column on the device has a block of its own, with a Placeholder. Those of one `group`
become one block on the host, which is a view of their Siblings' memory.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas._libs import lib
from pandas._libs.internals import BlockPlacement
from pandas.api.extensions import ExtensionArray, ExtensionDtype
from pandas.core.internals import BlockManager
from pandas.core.internals.blocks import ensure_block_shape, new_block, new_block_2d

from headrace.pandas import _dtypes
from headrace.pandas._columns import Column, HostColumn, Siblings

Layout = list[list[int]]  # the positions of each block's columns


class _PlaceholderDtype(ExtensionDtype):  # type: ignore[misc]
    name = "on the device"
    type = object

    @classmethod
    def construct_array_type(cls) -> Any:
        return Placeholder


class Placeholder(ExtensionArray):  # type: ignore[misc]
    dtype = _PlaceholderDtype()

    def __init__(self, column: Column, group: object = None) -> None:
        self.column, self.group = column, group

    def __len__(self) -> int:
        return self.column.rows

    def __getitem__(self, key: Any) -> "Placeholder":
        if not (isinstance(key, slice) and key == slice(None)):
            raise TypeError("a column that is on the device cannot be indexed")
        return self

    def view(self, dtype: Any = None) -> "Placeholder":
        return self

    def copy(self) -> "Placeholder":
        return Placeholder(self.column.copy())


def has_placeholders(manager: Any) -> bool:
    return any(type(block.values) is Placeholder for block in manager.blocks)


def dtype_of(block: Any) -> Any:
    return _dtypes.shown(block.values.column.dtype) if type(block.values) is Placeholder else block.dtype


def source_of(manager: Any, position: int) -> Column | HostColumn:
    is_frame = manager.ndim == 2
    block = manager.blocks[manager.blknos[position] if is_frame else 0]
    if type(block.values) is Placeholder:
        return block.values.column
    return HostColumn(block, int(manager.blklocs[position]) if is_frame else 0)


def _as_slice(columns: Sequence[Column | HostColumn]) -> slice | None:
    """The rows of one block that these are, if a view can have just those."""
    if any(column.siblings is None or column.siblings is not columns[0].siblings for column in columns):
        return None
    rows = np.array([column.position for column in columns], np.intp)
    found = lib.maybe_indices_to_slice(rows, rows.max() + 1)
    return found if isinstance(found, slice) else None


def _group_of(block: Any) -> object:
    return block.values.group if type(block.values) is Placeholder else None


def _groups(manager: Any) -> list[dict[int, Column]]:
    """Each has its columns by their positions, in order."""
    groups: dict[object, dict[int, Column]] = defaultdict(dict)
    for block in filter(_group_of, manager.blocks):
        groups[block.values.group][int(block.mgr_locs.as_array[0])] = block.values.column
    return [dict(sorted(group.items())) for group in groups.values()]


def _ungrouped(manager: Any) -> Iterator[Any]:
    return itertools.filterfalse(_group_of, manager.blocks)


def layout_of(manager: Any) -> Layout:
    return [*map(list, _groups(manager)), *(sorted(block.mgr_locs) for block in _ungrouped(manager))]


def _placement(positions: Sequence[int]) -> Any:
    return BlockPlacement(np.array(positions, np.intp))


def whole(rows: int) -> Any:
    """The placement of a Series' block."""
    return BlockPlacement(slice(0, rows))


def block_of(item: Any, placement: Any, ndim: int) -> Any:
    """An item is a Column or a HostColumn, which the block shares, or an array that nothing else has."""
    if isinstance(item, Column):
        return new_block(Placeholder(item), placement, ndim=ndim)
    if isinstance(item, HostColumn):
        shared = item.block()
        return new_block(ensure_block_shape(shared.values, ndim), placement, ndim=ndim, refs=shared.refs)
    return new_block(ensure_block_shape(item, ndim), placement, ndim=ndim)


def host_values(item: Any) -> Any:
    return item.block().values if isinstance(item, HostColumn) else item


def _together(items: list[Any], positions: list[int]) -> list[Any]:
    """Blocks for columns of one NumPy dtype, which pandas keeps in one. It copies those that lie apart."""
    is_shared = all(isinstance(item, Column | HostColumn) for item in items)
    rows = _as_slice(items) if is_shared else None
    if rows and isinstance(items[0], HostColumn):
        return [items[0].siblings.getitem_block_columns(rows, _placement(positions))]
    if not any(isinstance(item, Column) for item in items):
        return [
            new_block_2d(np.stack([_dtypes.arrays_of(host_values(item))[0] for item in items]), _placement(positions))
        ]
    columns, group = items if rows else Siblings.copies_of(items), object()
    pairs = zip(columns, positions, strict=True)
    return [new_block(Placeholder(column, group), _placement([at]), ndim=2) for column, at in pairs]


def frame_manager(items: Sequence[Any], layout: Layout, axes: list[Any]) -> Any:
    """Columns that the layout has together are split where their dtypes differ."""
    blocks = []
    for group in layout:
        by_dtype = defaultdict(list)
        for position in group:
            dtype = items[position].dtype
            if (
                len(group) > 1
                and isinstance(dtype, np.dtype)
                and not (dtype.kind == "O" and isinstance(items[position], Column))
            ):
                by_dtype[dtype].append(position)
            else:
                blocks.append(block_of(items[position], _placement([position]), 2))
        for positions in by_dtype.values():
            blocks += _together([items[position] for position in positions], positions)
    return BlockManager(tuple(blocks), axes, verify_integrity=False)


def after_choosing(before: Any, after: Any, choose: Callable[[Any], Any]) -> Any:
    """The manager `after`, with its columns on the device grouped as pandas would have them once it had taken, dropped
    or replaced some of `before`. `choose` does the same to a frame of one row, which shows it."""
    if not any(map(_group_of, before.blocks)):
        return after
    models = tuple(new_block_2d(np.zeros((len(group), 1)), _placement(group)) for group in layout_of(before))
    model = BlockManager(models, [before.axes[0], pd.RangeIndex(1)], verify_integrity=False)
    blocks = list(_ungrouped(after))
    grouped = {position: column for group in _groups(after) for position, column in group.items()}
    for positions in layout_of(choose(pd.DataFrame._from_mgr(model, model.axes))._mgr):
        if positions[0] in grouped:
            blocks += _together([grouped[position] for position in positions], positions)
    return BlockManager(tuple(blocks), after.axes, verify_integrity=False)


def after_copying(manager: Any) -> Any:
    """A deep copy has one block for each dtype. What it has on the host is its own."""
    items = [source_of(manager, position) for position in range(len(manager.axes[0]))]
    on_device = {item.dtype for item in items if isinstance(item, Column) and isinstance(item.dtype, np.dtype)}
    items = [host_values(item) if item.dtype in on_device else item for item in items]
    return frame_manager(items, [list(range(len(items)))], manager.axes)


def on_host(manager: Any) -> tuple[Any, ...]:
    """The manager's blocks, with every column downloaded."""
    blocks = []
    for group in _groups(manager) if manager.ndim == 2 else ():
        columns = list(group.values())
        for column in columns:
            column.block()
        assert columns[0].siblings
        blocks.append(columns[0].siblings.block().getitem_block_columns(_as_slice(columns), _placement(list(group))))
    for block in _ungrouped(manager) if manager.ndim == 2 else manager.blocks:
        is_withheld = type(block.values) is Placeholder
        host = HostColumn(block.values.column.block()) if is_withheld else None
        blocks.append(block_of(host, block.mgr_locs, block.ndim) if host else block)
    return tuple(blocks)

"""Shorter ways through pandas for one cell. In a loop they win back the time that gates and tripwires take."""

from typing import Any

import numpy as np
from pandas.core.dtypes.cast import np_can_hold_element
from pandas.core.indexing import _AtIndexer
from pandas.core.internals import BlockManager
from pandas.errors import LossySetitemError

from headrace.pandas._callers import disguise
from headrace.pandas._patches import wrap

_NUMBERS = frozenset({bool, int, float, *(np.dtype(code).type for code in "?bhilBHILfd")})


def _axes_are_unique(indexer: Any) -> Any:
    frame = indexer.obj
    columns, index = frame._mgr.axes if frame._headrace is None else (frame.columns, frame.index)
    return index.is_unique and columns.is_unique


def _writes_numbers_directly(original: Any) -> Any:
    """pandas makes a manager for the column first. Whatever needs a copy or a cast, or fails, is still left to it."""

    def column_setitem(manager: Any, loc: Any, idx: Any, value: Any, inplace_only: bool = False) -> Any:
        if type(idx) is int and type(loc) is int and type(value) in _NUMBERS:
            block = manager.blocks[manager.blknos[loc]]
            values = block.values
            if type(values) is np.ndarray and values.dtype.kind in "biuf" and not block.refs.has_reference():
                try:
                    values[manager.blklocs[loc], idx] = np_can_hold_element(values.dtype, value)
                    return None
                except (LossySetitemError, ArithmeticError, IndexError, ValueError):
                    pass
        return original(manager, loc, idx, value, inplace_only)

    return disguise(column_setitem, original)


def install() -> None:
    wrap(_AtIndexer, "_axes_are_unique", lambda _: _axes_are_unique)
    wrap(BlockManager, "column_setitem", _writes_numbers_directly)

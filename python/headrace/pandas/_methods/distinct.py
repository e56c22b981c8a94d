"""Any function of single values, for a column that has few: pandas sees each once, and the device spreads them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._codes import position_in, source_for, without_negative_zero
from headrace.pandas._columns import Column, as_text
from headrace.pandas._labels import Item
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble

_ROWS_FOR_A_VALUE = 4
_FEW = 1000


def _held_as_text(source: Item) -> Item:
    """Python's own text is sent as Arrow's."""
    values = source.block().values
    is_text = source.dtype == _dtypes.OBJECT and all(type(each) is str or each is np.nan for each in values)
    return source_for(pd.array(values, _dtypes.TEXT)) if is_text else source


@passing_blame
def by_distinct_values(view: View, function: Callable[[Any], Any]) -> Any:
    """`function` takes a Series and gives a row for each of its own. It sees the values as they first appear."""
    scan, (value,) = scan_of([as_text(view.source())])
    groups, keys, _ = scan.group([without_negative_zero(value)], [], ordered=True)
    (distinct,) = groups.run(keys)
    require(distinct.rows <= max(view.rows // _ROWS_FOR_A_VALUE, _FEW), "too many values differ")
    values = Column(view.dtype(), distinct.buffers()).values()
    few = function(pd.Series(values, dtype=values.dtype, name=view.obj.name, copy=False).__finalize__(view.obj))
    require(len(few) == distinct.rows, "the function gives other rows")
    return assemble(few, spread_over(scan, [value], [distinct], few), view.same_rows())


def spread_over(scan: Scan, keys: list[Value], distinct: list[Column], few: Any) -> list[Column]:
    """`few` has a row for each of the keys' distinct values."""
    sources = View(few).sources
    sent = sources if few.ndim == 2 else [_held_as_text(*sources)]
    require(all(_dtypes.is_supported(source.dtype) for source in sent), "the result is of objects")
    rows, position = position_in(scan, keys, distinct)
    rows, results = rows.looking_up(position, sent)
    return rows.run(results if sent == sources else [results[0].named(_dtypes.TEXT_OBJECTS)])

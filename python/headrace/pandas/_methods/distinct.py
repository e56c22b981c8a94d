"""Any function of single values, for a column that has few: pandas sees each once, and the device spreads them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._codes import position_in, without_negative_zero
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._view import View, assemble, dtypes_of

_ROWS_FOR_A_VALUE = 4
_FEW = 1000


@passing_blame
def by_distinct_values(view: View, function: Callable[[Any], Any]) -> Any:
    """`function` takes a Series and gives a row for each of its own. It sees the values as they first appear."""
    source = view.source()
    scan, (value,) = scan_of([source])
    groups, keys, _ = scan.group([without_negative_zero(value)], [], ordered=True)
    (distinct,) = groups.run(keys)
    require(distinct.rows <= max(view.rows // _ROWS_FOR_A_VALUE, _FEW), "too many values differ")
    values = distinct.copy().values()
    few = function(pd.Series(values, dtype=values.dtype, name=view.obj.name, copy=False).__finalize__(view.obj))
    require(len(few) == distinct.rows and all(map(_dtypes.is_supported, dtypes_of(few))), "the result is of objects")
    rows, position = position_in(scan, [value], [distinct])
    rows, results = rows.looking_up(position, View(few).sources)
    return assemble(few, rows.run(results), view.same_rows())

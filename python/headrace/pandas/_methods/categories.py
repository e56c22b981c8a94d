"""The `.cat` accessor, and `factorize`."""

from types import SimpleNamespace
from typing import Any

import pandas as pd
from pandas.core.arrays.categorical import CategoricalAccessor

from headrace.pandas import _dtypes, _withheld
from headrace.pandas._callers import disguise
from headrace.pandas._codes import index_of, position_in, without_negative_zero
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates, rewrites, rows_if, withheld_rows
from headrace.pandas._origins import remember
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._values import SortKey
from headrace.pandas._view import View, assemble, require_flags

_without_data = _withheld.defers(CategoricalAccessor, "_parent", "_index")


@rewrites(CategoricalAccessor, "__init__")
def _init(original: Any) -> Any:
    def wrapper(self: Any, data: Any) -> None:
        if type(data) is not pd.Series or data._headrace is None or not len(data):
            original(self, data)
            return
        original(self, View(data).sample)
        vars(self)["_headrace"] = series = data.copy(deep=False)
        _without_data(self, lambda: SimpleNamespace(_parent=series.values, _index=series.index))

    return disguise(wrapper, original)


def _rows(accessor: Any) -> int:
    return withheld_rows(vars(accessor).get("_headrace"))


@accelerates(CategoricalAccessor, "codes", "categories", "ordered", size=_rows)
def _property(name: str, accessor: Any) -> Any:
    view = View(accessor._headrace)
    like = getattr(view.sample.cat, name)
    return assemble(like, [Column(like.dtype, view.source().buffers())], view.same_rows()) if name == "codes" else like


@accelerates(pd.Series, "factorize")
@accelerates(pd, "factorize", size=rows_if(pd.Series))
def _factorize(series: Any, sort: bool = False) -> Any:
    require_flags(sort)
    scan, (value,) = scan_of(View(series).sources)
    require(not _dtypes.is_categorical(value.dtype), "the values are categories")
    groups, keys, _ = scan.filter(value.is_present()).group([without_negative_zero(value)], [], ordered=not sort)
    (distinct,) = (groups.sort([SortKey(keys[0])]) if sort else groups).run(keys)
    require(distinct.rows, "every value is missing")
    rows, position = position_in(scan, [value], [distinct])
    (codes,) = rows.run([position.otherwise(-1)])
    return remember(codes.copy().values(), codes), index_of(distinct)

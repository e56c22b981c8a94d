"""Whether a call earns its transfers, when the host alone has its data.

A call on the device takes about 2 ms, and 2 to 3 ns for each row that it sends and fetches. So the less time pandas
spends on a row, the more rows there must be. Data that the device has stays there, since the next call gains too.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from headrace.pandas import _dtypes, _text_mirrors
from headrace.pandas._tripwire import Tripwire

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "abs")
_OPERATORS = (*_ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge", "and", "or", "xor", "invert")
_USUAL = 5
FEW_COLUMNS = 32

# Multiples of `min_rows`, by the call's own name.
_MULTIPLES = {
    name: multiple
    for multiple, names in {
        1: "sort_values rank apply transform filter split strftime to_datetime crosstab "
        "read_csv read_json read_parquet to_csv to_parquet",
        20: "cumsum cumprod cummin cummax clip floor sum mean min max count any all idxmin idxmax",
        50: "DataFrame[mask] Series[mask] loc[mask] query dropna where mask select",
        math.inf: "isna isnull notna notnull fillna between round shift diff ffill bfill replace astype "
        "div divide multiply subtract __array_ufunc__",
    }.items()
    for name in names.split()
}
_MULTIPLES |= {form.format(name): math.inf for name in _OPERATORS for form in ("{}", "__{}__", "__r{}__", "__i{}__")}
_PLAIN_OWNERS = ("Series", "DataFrame", "NDFrame", "numpy", "")


def _objects(things: Any) -> Iterator[Any]:
    """The frames and Series among a call's arguments, and those behind accessors, indexers, groups and windows."""
    for thing in things:
        if isinstance(thing, pd.DataFrame | pd.Series):
            yield thing
        elif type(thing) in (list, tuple):
            yield from _objects(thing[:1])
        elif type(thing).__module__.startswith("pandas."):
            for name in ("_orig", "_parent", "obj"):
                with contextlib.suppress(AttributeError):  # a GroupBy's own `__getattr__` would search the labels
                    yield from _objects([object.__getattribute__(thing, name)])


def _has_mirror(block: Any) -> bool:
    if type(block.refs) is not Tripwire:
        return False
    if _dtypes.is_text(block.dtype):
        return _text_mirrors.exists(block)
    return any(watch.mirrors for reference in block.refs.watches if (watch := reference()))


def cells_of(obj: Any) -> int:
    """A short frame of many columns is as much work as one long column."""
    return int(obj.size) if obj.ndim == 2 and obj.shape[1] > FEW_COLUMNS else len(obj)


def _is_known_to_device(obj: Any) -> bool:
    return obj._headrace is not None or any(map(_has_mirror, obj._mgr.blocks))


def _multiple(call: str, objects: list[Any], arguments: tuple[Any, ...]) -> float:
    owner, _, name = call.rpartition(".")
    multiple = _MULTIPLES.get(name, _USUAL)
    if name == "transform" and not any(map(callable, arguments)):
        return _USUAL
    if owner not in _PLAIN_OWNERS and name != "floor":  # in groups, windows or text, the same name is more work
        return min(multiple, _USUAL)
    makes_text = name == "astype" and any(each is str or (type(each) is str and each == "str") for each in arguments)
    reads_text = multiple == math.inf and objects[0].ndim == 1 and objects[0].dtype.kind == "O"
    return _USUAL if makes_text or reads_text else multiple


def pays(call: str, arguments: tuple[Any, ...], min_rows: int) -> bool:
    objects = list(_objects(arguments))
    if not objects or any(map(_is_known_to_device, objects)):
        return True
    multiple = _multiple(call, objects, arguments)
    return multiple == 1 or max(map(cells_of, objects)) >= multiple * min_rows

"""Islands: columns that Polars computes from some of the others, in the middle of a query that runs on the device."""

from ctypes import byref, c_char_p

import polars as pl

from headrace import _native
from headrace._arrow import Stream
from headrace._island import island_callback
from headrace.polars import _logic
from headrace.polars._expressions import Reach
from headrace.polars._frame import handles
from headrace.polars._functions import Value, decline
from headrace.polars._held import as_held, capsule_of, restored_frame
from headrace.polars._island_calls import Island
from headrace.polars._scopes import Scope
from headrace.polars._types import core_type, exported_names

_MASK = "mask"


def _on_masked_rows(island: Island, inputs: pl.DataFrame, dtype: pl.DataType) -> pl.Series:
    mask = inputs[_MASK]
    if not mask.any():
        return pl.Series(dtype=dtype).clear(inputs.height)
    places = (mask.cum_sum().cast(pl.Int64) - 1).set(~mask, None)
    return island.compute(inputs.filter(mask)).gather(places)


def island_value(scope: Scope, island: Island, args: list[Value], dtype: pl.DataType) -> Value:
    """The first argument says which rows the island is to see."""
    context, (mask, *inputs) = scope.context, args
    if island.reach is not Reach.ROW and (scope.keys or scope.has_order):
        decline(f"{island.name} for each group")
    columns = {
        str(at): each if mask.is_literal else _logic.only_if(context, mask, each) for at, each in enumerate(inputs)
    }
    columns |= {} if mask.is_literal else {_MASK: mask}
    schema = {name: value.dtype for name, value in columns.items()}

    def compute(stream: Stream) -> object:
        frame = restored_frame(stream, schema)
        result = _on_masked_rows(island, frame, dtype) if _MASK in schema else island.compute(frame)
        if result.dtype != dtype:
            decline(f"{island.name} that gives {result.dtype} for {dtype}")
        return capsule_of(as_held(result))

    callback = island_callback(compute, context.failures)
    context.callbacks.append(callback)
    names = _native.array(c_char_p, [*(name.encode() for name in exported_names(schema)), None])
    is_row_wise, description = island.reach is Reach.ROW, island.name.encode()
    spec = _native.Island(callback.address, None, core_type(dtype), is_row_wise, names, description)
    handle = context.make("hr_expr_island", scope.handle, byref(spec), handles(list(columns.values())), len(columns))
    return Value(handle, dtype)

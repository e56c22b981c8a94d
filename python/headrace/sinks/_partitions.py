"""Deals a result to the files of a `PartitionBy`. It is sorted by the keys, so that one file follows another."""

import contextlib
import ctypes
import dataclasses
import itertools
import math
import types
from collections.abc import Iterable
from typing import Any, Protocol

import polars as pl
from polars._utils.wrap import wrap_expr

from headrace._builder import Builder
from headrace._contexts import CoreContext, Table
from headrace._native import Aggregate, AggregateKind, library
from headrace.polars._frame import handles
from headrace.polars._functions import Context, Value
from headrace.polars._held import exported
from headrace.sinks._encoders import Rows

_KEY_DTYPES = pl.String | pl.Categorical | pl.Boolean | pl.Date | pl.Datetime


class Files(Protocol):
    def next_file(self, path: str) -> None: ...

    def add(self, table: Table, first: int, rows: int) -> None: ...


@dataclasses.dataclass
class Partitions:
    keys: dict[str, pl.DataType]
    includes_keys: bool
    most_rows: float
    most_bytes: float  # in memory

    def written(self, schema: dict[str, pl.DataType]) -> dict[str, pl.DataType]:
        return {name: dtype for name, dtype in schema.items() if self.includes_keys or name not in self.keys}

    def arranged(self, query: pl.LazyFrame, written: Iterable[str]) -> pl.LazyFrame:
        """The keys come last, under new names."""
        if not self.keys:
            return query
        names = list(written)
        prefix, keys = max(names, key=len), pl.selectors.by_name(*self.keys)
        return query.sort(keys, maintain_order=True).select(pl.selectors.by_name(*names), keys.name.prefix(prefix))

    def _runs(self, core: CoreContext, table: Table) -> Iterable[tuple[pl.DataFrame, int]]:
        """Each run's keys and length."""
        if not self.keys:
            return [(pl.DataFrame(), table.rows)]
        with contextlib.closing(builder := Builder()):
            context = Context(builder)
            plan = context.make("hr_plan_table", table.handle)
            columns = enumerate(self.keys.values(), library.hr_plan_column_count(plan) - len(self.keys))
            keys = [Value(context.make("hr_expr_column", plan, index), dtype) for index, dtype in columns]
            groups = context.make("hr_rows_over", context.make("hr_rows_of", plan), handles(keys), len(keys), None, 0)
            length = Value(
                context.make("hr_expr_aggregate", groups, ctypes.byref(Aggregate(AggregateKind.LEN))), pl.Int64()
            )
            with core.local.execute(context.make("hr_plan_reduce", groups, handles([length]), 1, True)) as found:
                runs = exported(found, self.keys | {"_" + max(self.keys, key=len): pl.Int64()})
        return zip(runs[:, :-1].iter_slices(1), runs.to_series(-1), strict=True)

    def deal(self, rows: Rows, target: pl.PartitionBy, files: Files) -> bool:
        """False if there were no rows."""
        provide: Any = target._pl_partition_by.file_path_provider
        latest: pl.DataFrame | None = None
        numbers, room, byte_room = itertools.count(), 0.0, 0.0

        def deal_table(table: Table) -> None:
            nonlocal latest, numbers, room, byte_room
            first, row_bytes = 0, table.size / table.rows
            for keys, count in self._runs(rows.context, table):
                if latest is None or not keys.equals(latest):
                    latest, numbers, room = keys, itertools.count(), 0
                end = first + count
                while first < end:
                    if room <= 0 or byte_room <= 0:
                        files.next_file(
                            provide(types.SimpleNamespace(partition_keys=keys, index_in_partition=next(numbers)))
                        )
                        room, byte_room = self.most_rows, self.most_bytes
                    taken = math.ceil(min(end - first, room, byte_room / row_bytes))
                    files.add(table, first, taken)
                    first, room, byte_room = first + taken, room - taken, byte_room - taken * row_bytes

        rows.cursor.each(deal_table)
        return latest is not None


def partitions_of(target: pl.PartitionBy, schema: dict[str, pl.DataType]) -> Partitions | None:
    """None unless the keys are plain columns, and the files have the usual names."""
    given: Any = target._pl_partition_by
    keys = [wrap_expr(key).meta for key in given.key or ()]
    dtypes = {key.output_name(): schema.get(key.output_name(), pl.Null()) for key in keys if key.is_column()}
    are_plain = len(dtypes) == len(keys) and all(
        isinstance(dtype, _KEY_DTYPES) or dtype.is_integer() for dtype in dtypes.values()
    )
    if given.file_path_provider or not are_plain or 0 in (given.max_rows_per_file, given.approximate_bytes_per_file):
        return None
    rows = given.max_rows_per_file or math.inf
    return Partitions(dtypes, given.include_key is not False, rows, given.approximate_bytes_per_file)

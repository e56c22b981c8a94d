"""Rows that an earlier query left where it computed them, as a source for later ones."""

import abc
import contextlib
import ctypes
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from headrace._builder import Builder
from headrace._contexts import CoreContext, Table
from headrace._native import ALL_ROWS, CastMode, library
from headrace._watch import Watch
from headrace.polars._frame import Frame
from headrace.polars._functions import Context
from headrace.polars._held import exported
from headrace.polars._types import Schema

if TYPE_CHECKING:
    from headrace.polars._node import Node


class Kept(abc.ABC):
    """To Polars it is the function of a Python source, and it is pickled with its rows."""

    def __init__(self, schema: Schema, height: int) -> None:
        self.schema, self.height = schema, height

    @abc.abstractmethod
    def batches(self, names: Sequence[str], first: int = 0, rows: int = ALL_ROWS) -> Iterator[pl.DataFrame]:
        """Those rows on the host. It may give none."""

    def frame(self, context: Context) -> Frame:
        return Frame.of_columns(context, self.collect().get_columns(), self.height)

    def leaf(self, node: "Node") -> Frame:
        return self.frame(node.context)

    def only(self, names: Sequence[str]) -> "Kept":
        """At least those columns, and no others that would have to move."""
        empty = pl.DataFrame(schema={name: self.schema[name] for name in names})
        return OnHost(pl.concat([empty, *self.batches(names)], rechunk=False))

    def on_device(self, open_device: Callable[[], CoreContext]) -> "OnDevice":
        return OnDevice.computed(open_device(), self.frame)

    def collect(self, rows: int = ALL_ROWS) -> pl.DataFrame:
        return pl.concat(
            list(self.batches(list(self.schema), 0, rows)) or [pl.DataFrame(schema=self.schema)], rechunk=False
        )

    def lazy(self) -> pl.LazyFrame:
        if not self.schema:
            return pl.LazyFrame(height=self.height)
        return pl.LazyFrame._scan_python_function(self.schema, self, is_pure=True)

    def __call__(
        self, names: list[str] | None, predicate: object, limit: int | None, batch_rows: object
    ) -> tuple[Iterator[pl.DataFrame], bool]:
        """The predicate is left to Polars."""

        def batches(names: list[str]) -> Iterator[pl.DataFrame]:
            if self.height == 0 or limit == 0:
                yield pl.DataFrame(schema=self.schema).select(names)
            yield from self.batches(names, 0, ALL_ROWS if limit is None else limit)

        return batches(list(self.schema) if names is None else names), False

    def __reduce__(self) -> tuple[Any, ...]:
        return OnHost, (self.collect(),)


class OnHost(Kept):
    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(dict(frame.schema), frame.height)
        self._frame = frame

    def batches(self, names: Sequence[str], first: int = 0, rows: int = ALL_ROWS) -> Iterator[pl.DataFrame]:
        part = self._frame.slice(first, min(rows, self.height))
        yield pl.DataFrame([part.get_column(name) for name in names]) if names else pl.DataFrame(height=part.height)

    def lazy(self) -> pl.LazyFrame:
        return self._frame.lazy()


@contextlib.contextmanager
def _building() -> Iterator[Context]:
    with contextlib.closing(Builder()) as builder:
        yield Context(builder)


class OnDevice(Kept):
    """It takes a reference to the table, which holds its context open."""

    def __init__(self, context: CoreContext, table: ctypes.c_void_p, schema: Schema) -> None:
        super().__init__(schema, Table(table).rows)
        self.context, self.table = context.local, table
        weakref.finalize(self, library.hr_table_free, table).atexit = False

    @classmethod
    def sharing(cls, context: CoreContext, table: Table, schema: Schema) -> "OnDevice":
        return cls(context, ctypes.c_void_p(library.hr_table_retain(table.handle)), schema)

    @classmethod
    def computed(cls, context: CoreContext, make: Callable[[Context], Frame]) -> "OnDevice":
        with _building() as building, context.local.execute((frame := make(building)).plan) as table:
            return cls.sharing(context, table, dict(zip(frame.names, frame.dtypes, strict=True)))

    def frame(self, context: Context) -> Frame:
        plan = context.make("hr_plan_table", self.table)
        return Frame(context, plan, list(self.schema.values()), self.schema, self.height)

    def only(self, names: Sequence[str]) -> "OnDevice":
        return self

    def on_device(self, open_device: Callable[[], CoreContext]) -> "OnDevice":
        return self

    def batches(self, names: Sequence[str], first: int = 0, rows: int = ALL_ROWS) -> Iterator[pl.DataFrame]:
        schema = {name: self.schema[name] for name in names}
        with _building() as building:
            frame = self.frame(building).select(names).slice((first, rows))
            with self.context.open_cursor(frame.plan, Watch()) as cursor:
                yield from cursor.map(lambda table: exported(table, schema))

    def cast(self, dtypes: Schema) -> "OnDevice":
        """Strictly, as Polars would. The other columns stay as they are."""

        def converted(context: Context) -> Frame:
            frame, values = self.frame(context), {}
            for name, dtype in dtypes.items():
                with context.about(name):
                    values[name] = context.translate_cast(frame.named(name), dtype, CastMode.STRICT)
            return frame.with_columns(values)

        return OnDevice.computed(self.context, converted) if dtypes else self

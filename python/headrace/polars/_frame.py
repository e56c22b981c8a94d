"""A core plan with Polars' names and dtypes for its columns, and the core's operations on it."""

from collections.abc import Iterable, Mapping, Sequence
from ctypes import c_int64, c_size_t, c_void_p

import polars as pl

from headrace import _native
from headrace._arrow import stream_address
from headrace._native import JoinKind, JoinOrder, Keep, array
from headrace.polars import _nested
from headrace.polars._functions import Context, Value, decline
from headrace.polars._held import as_coded, capsule_of
from headrace.polars._types import INDEX, Schema


def handles(values: Iterable[Value]) -> object:
    return array(c_void_p, [value.expr for value in values])


def sort_keys(
    context: Context, keys: Sequence[Value], descending: Sequence[bool], nulls_last: Sequence[bool]
) -> tuple[object, int]:
    """The core's keys, and their count. A single flag applies to every key."""
    specs = [
        _native.SortKey(
            _nested.as_key(context, key).expr,
            descending[index % len(descending)],
            nulls_last[index % len(nulls_last)],
        )
        for index, key in enumerate(keys)
    ]
    return array(_native.SortKey, specs), len(specs)


class Frame:
    """`names` gives the index of each column that expressions can name; helper columns have no name.

    A Value reads columns by index, so it stays valid on every frame that only moves rows or appends columns.
    `height` is the number of rows if that is known, and otherwise a token that frames of equal height may share.
    """

    __slots__ = ("_columns", "context", "dtypes", "height", "names", "plan")

    def __init__(
        self, context: Context, plan: int, dtypes: list[pl.DataType], names: Iterable[str], height: object = None
    ) -> None:
        self.context = context
        self.plan = plan
        self.dtypes = dtypes
        self.names = {name: index for index, name in enumerate(names)}
        self.height = object() if height is None else height
        self._columns: dict[int, Value] = {}

    @classmethod
    def blank(cls, context: Context, height: int) -> "Frame":
        return cls(context, context.make("hr_plan_arrow", None, 0, height), [], (), height)

    @classmethod
    def of_columns(cls, context: Context, columns: Sequence[pl.Series], height: int | None = None) -> "Frame":
        height = len(columns[0]) if height is None else height
        coded = [as_coded(column) for column in columns]  # a whole frame's export would copy
        capsules = [[None if part is None else capsule_of(part) for part in pair] for pair in coded]
        streams, dictionaries = (
            array(c_void_p, [pair[side] and stream_address(pair[side]) for pair in capsules]) for side in (0, 1)
        )
        counts = array(c_int64, [0 if entries is None else len(entries) for _, entries in coded])
        plan = context.make("hr_plan_arrow_coded", streams, len(streams), height, dictionaries, counts)
        return cls(context, plan, [column.dtype for column in columns], [column.name for column in columns], height)

    @classmethod
    def of_arguments(cls, context: Context, arguments: Sequence[Value]) -> "Frame":
        """Where a subquery starts: a column that tells the rows apart, and then the arguments."""
        plan = context.make("hr_plan_arguments", handles(arguments), len(arguments))
        return cls(context, plan, [pl.UInt32(), *(value.dtype for value in arguments)], ())

    def as_subquery(self, arguments: Sequence[Value]) -> Value:
        return Value(
            self.context.make("hr_expr_subquery", self.plan, handles(arguments), len(arguments)), self.dtypes[1]
        )

    def derive(self, plan: int, appended: Sequence[pl.DataType] = (), height: object = None) -> "Frame":
        frame = Frame(self.context, plan, [*self.dtypes, *appended], (), height)
        frame.names = self.names
        frame._columns = self._columns.copy()
        return frame

    @property
    def width(self) -> int:
        return len(self.dtypes)

    def show_names(self) -> None:
        """For `explain` and profiles."""
        self.context.name_columns(self.plan, self.names)

    def column(self, index: int) -> Value:
        value = self._columns.get(index)
        if value is None:
            handle = self.context.make("hr_expr_column", self.plan, index)
            value = self._columns[index] = Value(handle, self.dtypes[index])
        return value

    def columns(self, start: int = 0) -> list[Value]:
        return [self.column(index) for index in range(start, self.width)]

    def named(self, name: str) -> Value:
        if name not in self.names:
            decline(f"reading the column {name!r} where the plan does not show it")
        return self.column(self.names[name])

    def named_columns(self) -> dict[str, Value]:
        return {name: self.column(index) for name, index in self.names.items()}

    def project(self, values: Sequence[Value], names: Iterable[str] = ()) -> "Frame":
        plan = self.context.make("hr_plan_project", self.plan, handles(values), len(values))
        return Frame(self.context, plan, [value.dtype for value in values], names, self.height)

    def with_only(self, columns: Mapping[str, Value]) -> "Frame":
        return self.project(list(columns.values()), columns)

    def with_columns(self, added: dict[str, Value]) -> "Frame":
        """Columns that stay in place keep their Values, which a long chain would otherwise make again and again."""
        frame = self.with_only(self.named_columns() | added)
        names = frame.names
        frame._columns = {
            i: self._columns[i] for name, i in self.names.items() if names[name] == i and name not in added
        }
        return frame

    def select(self, names: Iterable[str]) -> "Frame":
        names = list(names)
        if len(names) == self.width and names == list(self.names):
            return self
        return self.project([self.named(name) for name in names], names)

    def cast(self, dtypes: Sequence[pl.DataType]) -> "Frame":
        if dtypes == self.dtypes:
            return self
        return self.project(list(map(self.context.cast, self.columns(), dtypes)), self.names)

    def append_row_index(self, first: int = 0) -> "Frame":
        return self.derive(self.context.make("hr_plan_row_index", self.plan, first), [pl.Int64()], self.height)

    def filter(self, predicate: Value) -> "Frame":
        if predicate.handle and predicate.is_literal and predicate.literal("a predicate") is True:
            return self
        return self.derive(self.context.make("hr_plan_filter", self.plan, predicate.expr))

    def slice(self, bounds: Sequence[int] | None) -> "Frame":
        """`bounds` starts with an offset and a length, as in the plan's nodes."""
        if bounds is None:
            return self
        return self.derive(self.context.make("hr_plan_slice", self.plan, bounds[0], min(bounds[1], _native.ALL_ROWS)))

    def sort(self, keys: Sequence[Value], descending: Sequence[bool], nulls_last: Sequence[bool]) -> "Frame":
        plan = self.context.make("hr_plan_sort", self.plan, *sort_keys(self.context, keys, descending, nulls_last))
        return self.derive(plan, height=self.height)

    def unique(self, subset: Sequence[int], keep: Keep, ordered: bool) -> "Frame":
        indices = array(c_size_t, subset)
        return self.derive(self.context.make("hr_plan_unique", self.plan, indices, len(subset), keep, ordered))

    def join(
        self,
        right: "Frame",
        kind: JoinKind,
        keys: Sequence[Value] = (),
        right_keys: Sequence[Value] = (),
        *,
        order: JoinOrder = JoinOrder.NONE,
        nulls_equal: bool = False,
    ) -> "Frame":
        """The right side's columns follow this frame's, with no names."""
        spec = _native.Join(kind, order, handles(keys), handles(right_keys), len(keys), nulls_equal)
        plan = self.context.make("hr_plan_join", self.plan, right.plan, spec)
        return self.derive(plan, () if kind in (JoinKind.SEMI, JoinKind.ANTI) else right.dtypes)

    def look_up(self, table: "Frame", keys: Sequence[Value]) -> "Frame":
        """Appends to each row the one row of `table` whose first columns equal `keys`, or nulls."""
        kind = JoinKind.LEFT if keys else JoinKind.CROSS
        frame = self.join(table, kind, keys, table.columns()[: len(keys)], order=JoinOrder.LEFT, nulls_equal=bool(keys))
        frame.height = self.height
        return frame


def without_row_index(schema: Schema, row_index: tuple[str, int] | None) -> Schema:
    """Of a scan that has that option."""
    return {name: dtype for name, dtype in schema.items() if not row_index or name != row_index[0]}


def with_row_index(frame: Frame, name: str, first: int) -> Frame:
    """As the first column."""
    frame = frame.append_row_index(first)
    return frame.with_only({name: frame.context.cast(frame.column(frame.width - 1), INDEX)} | frame.named_columns())


def concat(frames: Sequence[Frame]) -> Frame:
    """The frames have equal dtypes."""
    first = frames[0]
    plans = array(c_void_p, [frame.plan for frame in frames])
    return Frame(first.context, first.context.make("hr_plan_concat", plans, len(frames)), first.dtypes, first.names)

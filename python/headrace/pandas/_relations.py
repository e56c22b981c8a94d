"""Plans over Values. Nothing is uploaded or built until one runs, so a call can be declined at no cost before that."""

import contextlib
import ctypes
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from headrace import _native
from headrace._builder import Builder
from headrace._native import AggregateKind, JoinKind, JoinOrder, Keep, array
from headrace.pandas import _device, _dtypes, _mirrors
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import Column, Source
from headrace.pandas._dtypes import INT64
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, Value, field, load, store


@dataclasses.dataclass
class Node:
    """A plan of the core, and the Values that its columns are."""

    builder: Builder
    plan: int
    fields: list[Value]
    rows: int | None = None  # the hr_rows that aggregates and windows read
    _exprs: dict[Value, int] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def _positions(self) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.fields)}

    def expr(self, value: Value) -> int:
        if value not in self._exprs:
            self._exprs[value] = self._make(value)
        return self._exprs[value]

    def exprs(self, values: Sequence[Value]) -> Any:
        return array(ctypes.c_void_p, [self.expr(value) for value in values])

    def optional(self, value: Value | None) -> int | None:
        return None if value is None else self.expr(value)

    def then(self, function: str, *arguments: object, fields: list[Value] | None = None) -> "Node":
        plan = self.builder.make(function, self.plan, *arguments)
        return Node(self.builder, plan, self.fields if fields is None else fields)

    def sort_keys(self, keys: Sequence[SortKey]) -> tuple[Any, int]:
        return array(_native.SortKey, [(self.expr(value), *flags) for value, *flags in keys]), len(keys)

    def on_rows(self, function: str, *arguments: object) -> int:
        self.rows = self.rows or self.builder.make("hr_rows_of", self.plan)
        return self.builder.make(function, self.rows, *arguments)

    def with_rows(self, function: str, *arguments: object) -> "Node":
        return Node(self.builder, self.plan, self.fields, self.on_rows(function, *arguments))

    def over(self, keys: Sequence[Value]) -> "Node":
        return self.with_rows("hr_rows_over", self.exprs(keys), len(keys), None, 0)

    def select(self, values: list[Value]) -> "Node":
        return Node(self.builder, self.on_rows("hr_plan_select", self.exprs(values), len(values)), values)

    def _make(self, value: Value) -> int:
        make = self.builder.make
        if value.kind == "field" or value in self._positions:
            return make("hr_expr_column", self.plan, self._positions[value])
        arguments = [self.expr(argument) for argument in value.arguments]
        match value.kind:
            case "across":
                return value.detail(self)  # type: ignore[no-any-return]
            case "same":
                return arguments[0]
            case "literal":
                kind, content = value.detail
                return make("hr_expr_literal", kind, content, len(content or b""))
            case "cast":
                return make("hr_expr_cast", *arguments, *value.detail)
            case "if":
                return make("hr_expr_if", *arguments)
        return make("hr_expr_call", value.kind.encode(), array(ctypes.c_void_p, arguments), len(arguments))


def _across_rows_in(values: Sequence[Value]) -> list[Value]:
    """The outermost aggregates and windows."""
    stack, seen = list(values), dict[Value, None]()
    while stack:
        if (value := stack.pop()) not in seen:
            seen[value] = None
            stack += value.arguments + value.parts
    return [value for value in seen if value.kind == "across"]


class Lowering:
    """One run. A relation that several others read becomes one node."""

    def __init__(self) -> None:
        self.builder = Builder()
        self._nodes: dict[Relation, Node] = {}

    def node(self, relation: "Relation") -> Node:
        if relation not in self._nodes:
            self._nodes[relation] = relation.lower(self)
        return self._nodes[relation]


class Relation:
    """Values of a relation stay valid in those made from it, except after `group`."""

    def __init__(self, lower: Callable[[Lowering], Node]) -> None:
        self._lower = lower

    def lower(self, lowering: Lowering) -> Node:
        return self._lower(lowering)

    def then(self, step: Callable[[Node], Node]) -> "Relation":
        return Relation(lambda lowering: step(lowering.node(self)))

    def filter(self, condition: Value) -> "Relation":
        return self.then(lambda node: node.then("hr_plan_filter", node.expr(condition)))

    def head(self, rows: int) -> "Relation":
        return self.then(lambda node: node.then("hr_plan_slice", 0, min(rows, _native.ALL_ROWS)))

    def numbered(self) -> tuple["Relation", Value]:
        number = field(INT64)
        return self.then(lambda node: node.then("hr_plan_row_index", 0, fields=[*node.fields, number])), number

    def sort(self, keys: Sequence[SortKey]) -> "Relation":
        """Stable."""
        return self.then(lambda node: node.then("hr_plan_sort", *node.sort_keys(keys)))

    def unique(self, keys: Sequence[Value], keep: Keep) -> "Relation":
        def step(node: Node) -> Node:
            values, first = [*node.fields, *keys], len(node.fields)
            fields = [*node.fields, *(field(key.dtype) for key in keys)]
            keyed = node.then("hr_plan_project", node.exprs(values), len(values), fields=fields)
            return keyed.then(
                "hr_plan_unique", array(ctypes.c_size_t, range(first, len(values))), len(keys), keep, True
            )

        return self.then(step)

    def within(self, keys: Sequence[Value], values: Sequence[Value]) -> "Relation":
        """The same rows, where the aggregates and windows in `values` read the rows with equal keys.

        Those become fields themselves, so that whatever else is made of them, such as a value's parts, has the groups.
        """
        return self.then(lambda node: node.over(keys).select(node.fields + _across_rows_in(values)))

    def group(
        self, keys: Sequence[Value], values: Sequence[Value], *, ordered: bool = False
    ) -> tuple["Relation", list[Value], list[Value]]:
        """Gives the groups, with their keys and `values`. `ordered` lists them as they first appear."""
        key_fields, results = ([field(value.dtype) for value in each] for each in (keys, values))

        def step(node: Node) -> Node:
            groups = node.over(keys)
            plan = groups.on_rows("hr_plan_reduce", groups.exprs(values), len(values), ordered)
            return Node(node.builder, plan, key_fields + results)

        return self.then(step), key_fields, results

    def join(
        self, other: "Relation", keys: Sequence[Value], other_keys: Sequence[Value], kind: JoinKind, order: JoinOrder
    ) -> "Relation":
        """Missing keys match each other, as in pandas."""

        def lower(lowering: Lowering) -> Node:
            left, right = lowering.node(self), lowering.node(other)
            join = _native.Join(kind, order, left.exprs(keys), right.exprs(other_keys), len(keys), True)
            return left.then("hr_plan_join", right.plan, join, fields=left.fields + right.fields)

        return Relation(lower)

    def explode(self, lists: Value, times: Value) -> tuple["Relation", Value]:
        item = field(lists.dtype)
        return self.then(
            lambda node: node.then(
                "hr_plan_explode", node.exprs([lists]), 1, node.expr(times), fields=[*node.fields, item]
            )
        ), item

    def repeat(self, times: Value) -> tuple["Relation", Value]:
        """The copies of each row, and their numbers."""
        copy = field(INT64)
        return self.then(lambda node: node.then("hr_plan_repeat", node.expr(times), fields=[*node.fields, copy])), copy

    def looking_up(self, position: Value, sources: Sequence[Source]) -> tuple["Relation", list[Value]]:
        """The same rows, and the sources' values at that position. They are missing where there is none."""
        table, values = scan_of(sources)
        joined = self.join(table, [position.cast(INT64)], [table.position], JoinKind.LEFT, JoinOrder.LEFT)
        return joined, [value.or_absent() for value in values]

    def run(self, values: Sequence[Value]) -> list[Column]:
        """Aggregates and windows read all rows, unless `within` has placed them."""
        parts = [store(value) for value in values]
        outputs = [part for each in parts for part in each]
        lowering = Lowering()
        try:
            buffers = iter(_device.execute(lowering.node(self).select(outputs).plan))
        finally:
            lowering.builder.close()
        return [Column(value.dtype, [next(buffers) for _ in each]) for value, each in zip(values, parts, strict=True)]

    @contextlib.contextmanager
    def table(self, values: Sequence[Value]) -> Iterator[tuple[_device.Table, int]]:
        """The values as the core has them, with their nulls, and the plan that made them."""
        lowering = Lowering()
        try:
            plan = lowering.node(self).select(list(values)).plan
            yield _device.run(plan), plan
        finally:
            lowering.builder.close()

    def totals(self, aggregates: Sequence[Value]) -> list[Any]:
        group, _, results = self.group([], aggregates)
        return [column.scalar() for column in group.run(results)]

    def counts(self, conditions: Sequence[Value]) -> list[Any]:
        """The rows in which each is true."""
        return self.totals([aggregate(AggregateKind.LEN, None, each) for each in conditions]) if conditions else []


class Scan(Relation):
    """Columns of equal length, side by side."""

    def __init__(self) -> None:
        self.position = field(INT64)
        self._values: dict[Source, Value] = {}

    def read(self, source: Source) -> Value:
        if source not in self._values:
            require(_dtypes.is_supported(source.dtype), f"the dtype {source.dtype} is not supported")
            self._values[source] = load(source.dtype, *map(field, _dtypes.stored(source.dtype)))
        return self._values[source]

    def lower(self, lowering: Lowering) -> Node:
        fields = [part for value in self._values.values() for part in value.parts]
        require(fields, "there is no column to read")
        buffers = tuple(buffer for source in self._values for buffer in source.buffers())
        _mirrors.make_room(sum(buffer.bytes for buffer in buffers), keep=buffers)
        table = _device.side_by_side(buffers)
        node = Node(lowering.builder, lowering.builder.make("hr_plan_table", table.handle), fields)
        return node.then("hr_plan_row_index", 0, fields=[*fields, self.position])


def counting(rows: int) -> tuple[Relation, Value]:
    """So many rows, and their numbers."""
    return Relation(lambda run: Node(run.builder, run.builder.make("hr_plan_arrow", None, 0, rows), [])).numbered()


def stacked(parts: Sequence[tuple[Relation, Sequence[Value]]]) -> tuple[Relation, list[Value]]:
    """Each relation's values under those of the one before. They have the first one's dtypes."""
    dtypes = [value.dtype for value in parts[0][1]]
    values = [load(dtype, *map(field, _dtypes.stored(dtype))) for dtype in dtypes]

    def lower(lowering: Lowering) -> Node:
        plans = [lowering.node(rows).select([part for each in own for part in store(each)]).plan for rows, own in parts]
        plan = lowering.builder.make("hr_plan_concat", array(ctypes.c_void_p, plans), len(plans))
        return Node(lowering.builder, plan, [part for value in values for part in value.parts])

    return Relation(lower), values


def scan_of(columns: Sequence[Source]) -> tuple[Scan, list[Value]]:
    scan = Scan()
    return scan, [scan.read(column) for column in columns]


def upcast_where_missing(columns: list[Column], wanted: Sequence[_dtypes.Dtype]) -> list[Column]:
    """pandas makes NumPy integers floats only if some are missing. So they are computed masked, and settled here."""
    unsure = [
        i for i, dtype in enumerate(wanted) if _dtypes.is_masked(columns[i].dtype) and not _dtypes.is_masked(dtype)
    ]
    if not unsure:
        return columns
    scan, values = scan_of([columns[i] for i in unsure])
    counts = scan.totals([aggregate(AggregateKind.COUNT, value) for value in values])
    settled = list(columns)
    for i, count in zip(unsure, counts, strict=True):
        if count == columns[i].rows:
            settled[i] = Column(wanted[i], columns[i].buffers()[:1])
        else:
            require(wanted[i].kind != "b", "booleans with missing values become objects")
            scan, (value,) = scan_of([columns[i]])
            (settled[i],) = scan.run([value.cast(_dtypes.FLOAT64)])
    return settled


def run_with_gaps(relation: Relation, values: Sequence[Value], gaps: Sequence[bool]) -> list[Column]:
    """Like `run`, where the values marked in `gaps` may be missing although their dtype has no way to show it."""
    widened = [
        value.named(_dtypes.masked(value.dtype)) if gap and not _dtypes.holds_missing(value.dtype) else value
        for value, gap in zip(values, gaps, strict=True)
    ]
    return upcast_where_missing(relation.run(widened), [value.dtype for value in values])

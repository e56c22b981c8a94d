"""Evaluates expressions on a frame. Whatever needs other rows is computed by a group-by and joined back."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import polars as pl

from headrace._native import ALL_ROWS, AggregateKind, CastMode, JoinKind, JoinOrder, Keep
from headrace._native_windows import FRAME_START, WindowKind
from headrace.polars import _aggregates, _logic, _packed, _rolling, _sequences
from headrace.polars._expressions import (
    INPUT_ROWS,
    ITEM,
    KEEPING_LENGTH,
    ON_OWN_DOMAIN,
    ONE_ROW,
    Expr,
    Graph,
    ItemPlan,
    Kind,
    Origin,
    Step,
    across_rows,
    bottom_up,
    common_domain,
)
from headrace.polars._frame import Aggregate, Frame
from headrace.polars._functions import Call, Context, Value, decline
from headrace.polars._partitions import Input, Partitions
from headrace.polars._periods import Period, as_time, time_span, without_nulls
from headrace.polars._types import INDEX, is_widened, item_dtype
from headrace.polars._windows import Function, Order, OrderKey, Span, repeated, with_window

_FILTERS = ("filter", "drop_nulls", "drop_nans")
_OF_ANY_TYPE = ("shift", "shift_and_fill", "fill", "rank", "cum_count")
_MAKING_VALUES = ("explode", "series", "count_up")
_ZERO_WITHOUT_ROWS = (AggregateKind.LEN, AggregateKind.COUNT, AggregateKind.N_UNIQUE, AggregateKind.SUM)


def _moving_steps(aggregate: Expr) -> tuple[Step, ...]:
    """The steps that must move rows. Later filters become a mask, unless a sequence runs on what they leave."""
    steps = common_domain(aggregate.children) or ()
    inner = across_rows(aggregate.children, ())
    least = max((len(expr.domain or ()) for expr in inner if expr.kind in ON_OWN_DOMAIN), default=0)
    end = len(steps)
    while end > least and steps[end - 1].name in _FILTERS:
        end -= 1
    return steps[:end]


def _sees_order(aggregate: Expr) -> bool:
    return aggregate.name.startswith(("first", "last", "implode", "join")) or bool(_moving_steps(aggregate))


def _may_empty_groups(steps: Iterable[Step]) -> bool:
    return any(step.name in (*_FILTERS, *_MAKING_VALUES, "slice") for step in steps)


_CONVERSIONS = ("StringFunction.Strptime", "StringFunction.ToInteger", "replace_strict", "trunc_int_div")


class Rows:
    """A frame, the keys that divide it into groups, and the values known on it. `frame` grows as needed."""

    def __init__(
        self, frame: Frame, declared: Callable[[Origin], pl.DataType], keys: Sequence[Value] = (), order: Order = ()
    ) -> None:
        self.frame = frame
        self.keys = keys
        self._order = order  # within each group, if that is not the frame's
        self._domain = INPUT_ROWS
        self._context = frame.context
        self._declared = declared
        self._values: dict[Expr, Value] = {}
        self._items: dict[Step, Value] = {}  # what the steps that make values have made
        self._start: Rows | None = None  # these rows before the first step

    def _fork(self) -> "Rows":
        """From before any step."""
        start = self._start or self
        rows = Rows(start.frame, self._declared, start.keys, start._order)
        rows._values = start._values.copy()
        return rows

    def _settle_order(self) -> None:
        if self._order:
            self.frame, self._order = self.frame.sort(*zip(*self._order, strict=True)), ()

    def evaluate(self, exprs: Sequence[Expr]) -> list[Value]:
        """One value for each of the frame's rows."""
        return self.select(Graph().aligned(exprs, INPUT_ROWS))

    def select(self, exprs: Sequence[Expr]) -> list[Value]:
        """Moves the frame to the rows that the expressions have values for. Scalars are repeated."""
        self._advance(exprs, common_domain(exprs) or ())
        return [self._value(expr) for expr in exprs]

    def reduce(self, exprs: Sequence[Expr], ordered: bool = False) -> tuple[Frame, list[Value]]:
        """A frame with a row per group, whose first columns are the keys, and the scalars `exprs` on it."""
        aggregates = across_rows(exprs, ())
        if aggregates or self.keys:
            groups, finish = self._group(aggregates, ordered)
        else:
            groups, finish = Frame.blank(self._context, 1), lambda _: {}
        reduced = Rows(groups, self._declared)
        reduced._values = finish(groups.columns())
        values = [reduced._value(expr) for expr in exprs]
        return reduced.frame, values

    def roll(self, exprs: Sequence[Expr], index: Value, offset: Period, period: Period, closed: str) -> list[Value]:
        """The scalars `exprs`, each over a window of `index` around every row."""
        context = self._context
        if self._order:
            decline("rolling() within over() with order_by")
        time = without_nulls(context, as_time(context, index, "rolling", offset, period))
        self.frame, span = time_span(self.frame, self.keys, time, offset, period, closed)
        aggregates, order = across_rows(exprs, ()), (OrderKey(time),)
        is_simple = {a: not _moving_steps(a) and not across_rows(a.children, ()) for a in aggregates}
        recipes = {a: self._recipe(a) for a in aggregates if is_simple[a]}
        functions = {a: [_rolling.as_function(context, part, span) for part in r.parts] for a, r in recipes.items()}
        folded = {a: list(filter(None, parts)) for a, parts in functions.items() if all(parts)}
        wanted = [part for parts in folded.values() for part in parts]
        self.frame, columns = with_window(self.frame, self.keys, order, wanted, requires_order=True)
        known = {a: recipes[a].finish(*map(columns.__getitem__, parts)) for a, parts in folded.items()}
        if others := [a for a in aggregates if a not in folded]:
            known.update(zip(others, self._roll_by_copies(others, order, span), strict=True))
        rolled = Rows(self.frame, self._declared)
        rolled._values = known
        values, self.frame = [rolled._value(expr) for expr in exprs], rolled.frame
        return values

    def _roll_by_copies(self, aggregates: Sequence[Expr], order: Order, span: Span) -> list[Value]:
        """Any aggregate, at the price of a copy of each row for every window that it is in."""
        self.frame, members = _rolling.members(self.frame, self.keys, order, span)
        grouped = Rows(members, self._declared, members.columns()[-1:])
        return self._reduce_or_empty(grouped, aggregates, self.frame.columns()[-1])

    def _value(self, root: Expr) -> Value:
        values = self._values
        for expr in bottom_up(root, values):
            values[expr] = self._compute(expr, [values[child] for child in expr.children])
        return values[root]

    def _compute(self, expr: Expr, args: list[Value]) -> Value:
        context, kind = self._context, expr.kind
        if kind is Kind.COLUMN:
            return self.frame.named(expr.name)
        if kind is Kind.CALL:
            call = Call(expr.name, args, expr.options, partial(self._declared, expr.origin))
            with context.about(expr.subject) if expr.name in _CONVERSIONS else contextlib.nullcontext():
                return context.translate(call)
        if kind is Kind.LITERAL:
            value, dtype = expr.options
            return Value(None, dtype, value) if expr.name == "series" else context.literal(value, dtype)
        if kind is Kind.CAST:
            with context.about(expr.subject):
                return context.translate_cast(args[0], expr.options[0], CastMode(expr.options[1]))
        if kind is Kind.IF:
            return self._choose(*args)
        if kind is Kind.EACH_LIST:
            return self._each_list(args[0], expr.options[0](item_dtype(args[0].dtype)), self._declared(expr.origin))
        if kind is Kind.AGGREGATE_OF_SCALAR:
            return _aggregates.of_scalar(_aggregates.Input(context, expr.name, args[0], None, *expr.options or [None]))
        if kind is Kind.STEP and expr.name in _MAKING_VALUES:
            return self._items[Step(expr.name, expr.children[1:], expr.options)]
        return args[0]  # a step or a repeat: the same values, on other rows

    def _each_list(self, lists: Value, plan: ItemPlan, dtype: pl.DataType) -> Value:
        """A row-wise expression runs in a loop over the items. For any other, each list is made a group."""

        def on_item(item: Value) -> Value:
            rows = Rows(self.frame, plan.declared)
            rows._values[plan.item] = item
            return rows._value(plan.result)

        if plan.result.is_row_wise and plan.result.domain is not None:
            result = _packed.map_items(self._context, [lists], on_item)
        else:
            result = self._lists_as_groups(lists, plan)
        return self._context.cast(result, dtype) if isinstance(dtype, pl.Array) else result

    def _lists_as_groups(self, lists: Value, plan: ItemPlan) -> Value:
        self.frame = self.frame.append_row_index()
        number = self.frame.columns()[-1]
        items, (item,) = self.frame.explode([lists], empty_as_null=False, keep_nulls=False)
        items = items.project([item, number], [ITEM])
        exprs = [Graph().other(Kind.AGGREGATE, "implode", plan.result) if plan.gives_list else plan.result]
        found = self._reduce_or_empty(Rows(items, plan.declared, items.columns(1)), exprs, number)
        return _packed.null_where(self._context, lists, found[0])

    def _reduce_or_empty(self, members: "Rows", exprs: Sequence[Expr], number: Value) -> list[Value]:
        """For each row, the scalars `exprs` over the group of `members` that has its number, or over no rows."""
        groups, values = members.reduce(exprs)
        matched, *found = self._look_up(groups.project([groups.column(0), *values]), [number])
        nothing, values = Rows(members.frame.slice((0, 0)), members._declared).reduce(exprs)
        is_empty = _logic.is_null(self._context, matched)
        pairs = zip(self._look_up(nothing.project(values), []), found, strict=True)
        return [self._context.if_else(is_empty, *pair) for pair in pairs]

    def _choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        if then.dtype != otherwise.dtype and not (then.is_untyped_null or otherwise.is_untyped_null):
            then, otherwise = same_dtype(self._context, then, otherwise, "when/then")
        return self._context.if_else(condition, then, otherwise)

    def _advance(self, exprs: Sequence[Expr], steps: tuple[Step, ...]) -> None:
        """Takes the steps, and prepares each part of `exprs` on the rows that it runs over."""
        if steps[:1] != (ONE_ROW,):
            self._prepare(exprs)
        self._start = self._fork() if steps else None
        for step in steps:
            if step is ONE_ROW:
                self._reduce_to_groups(across_rows(exprs, (), INPUT_ROWS))
            else:
                self._take(step)
            self._domain += (step,)
            self._prepare(exprs)

    def _reduce_to_groups(self, aggregates: Sequence[Expr]) -> None:
        self.frame, values = self.reduce(aggregates)
        self.keys, self._order = self.frame.columns()[: len(self.keys)], ()
        self._values = dict(zip(aggregates, values, strict=True))

    def _prepare(self, exprs: Iterable[Expr]) -> None:
        """Makes what looks beyond its own row in `exprs` known on every row."""
        pending = across_rows(exprs, self._values, self._domain)
        if aggregates := [expr for expr in pending if expr.kind is Kind.AGGREGATE]:
            groups, finish = self._group(aggregates)
            self._values.update(finish(self._look_up(groups, self.keys)))
        if sequences := [expr for expr in pending if expr.kind is Kind.SEQUENCE]:
            self._sequences(sequences)
        windows: dict[tuple[Kind, tuple[Expr, ...], tuple[object, ...]], list[Expr]] = {}
        for expr in pending:
            if expr in self._values:
                continue
            if expr.kind is Kind.MEMBERSHIP:
                self._values[expr] = self._membership(expr)
            elif expr.kind is Kind.GATHER:
                self._values[expr] = self._gather(expr)
            elif expr.kind in (Kind.POSITION, Kind.ROW_NUMBER):
                self._values[expr] = self._position() if expr.kind is Kind.POSITION else self._row_number()
            else:
                windows.setdefault((expr.kind, expr.children[1:], expr.options), []).append(expr)
        for members in windows.values():
            self._values.update(zip(members, self._windows(members), strict=True))

    def _sequences(self, exprs: Sequence[Expr]) -> None:
        self._prepare(child for expr in exprs for child in expr.children)
        if numbers := [expr for expr in exprs if expr.name == "position" and expr not in self._values]:
            self._values.update(dict.fromkeys(numbers, self._position()))
        for expr in exprs:
            if expr.name == "repeats" and expr not in self._values:
                keys = [*self.keys, self._value(expr.children[0])]
                self._values[expr] = self._context.cast(self._look_up(self._sizes(keys), keys)[-1], INDEX)
        exprs = [expr for expr in exprs if expr not in self._values]
        arguments = {expr: list(map(self._value, expr.children)) for expr in exprs}
        for expr, values in arguments.items():
            if expr.name not in _OF_ANY_TYPE and any(is_widened(value.dtype) for value in values):
                decline(f"{expr.name} of {values[0].dtype}")
        partitions = Partitions(self.frame, self.keys, self._order)
        inputs = [Input(partitions, expr.name, arguments[expr], expr.options) for expr in exprs]
        self._values.update(zip(exprs, partitions.run([_sequences.RECIPES[of.name](of) for of in inputs]), strict=True))
        self.frame = partitions.frame

    def _look_up(self, table: Frame, keys: Sequence[Value]) -> list[Value]:
        start = self.frame.width
        self.frame = self.frame.look_up(table, keys)
        return self.frame.columns(start)

    def _sizes(self, keys: Sequence[Value]) -> Frame:
        return self.frame.group_by(keys, [Aggregate(AggregateKind.LEN)])

    def _gather(self, expr: Expr) -> Value:
        positions, values = expr.children
        self._prepare([positions])
        source = self._fork()
        source._settle_order()
        (value,), place = source.select([values]), source._position()
        steps = (*self._domain, *source._domain)
        is_as_long = all(step.name in KEEPING_LENGTH for step in steps) or (
            not self.keys and self.frame.height == source.frame.height
        )
        if expr.name == "aligned" and not is_as_long:
            self._require_sizes_of(source)
        table = source.frame.project([*source.keys, place, value])
        return self._look_up(table, [*self.keys, self._value(positions)])[-1]

    def _require_sizes_of(self, other: "Rows") -> None:
        """The verdict is a table of one row, so that it is reached even if no row is here to ask for it."""
        context, count = self._context, len(self.keys)
        ours, theirs = self._sizes(self.keys), other._sizes(other.keys)
        if count:
            both = ours.join(theirs, JoinKind.FULL, ours.columns()[:count], theirs.columns()[:count], nulls_equal=True)
        else:
            both = ours.look_up(theirs, [])
        differ = _logic.compare(context, "NotEqValidity", both.column(count), both.columns()[-1])
        uneven = both.group_by([], [Aggregate(AggregateKind.LEN, None, differ)])
        is_even = _logic.compare(context, "Eq", uneven.column(0), context.literal(0, pl.Int64))
        self._look_up(
            uneven.filter(_packed.require(context, is_even, is_even, "combining columns of different lengths")), []
        )

    def _row_number(self) -> Value:
        if self._order:
            decline("is_first_distinct or is_last_distinct within over() with order_by")
        self.frame = self.frame.append_row_index()
        return self.frame.column(self.frame.width - 1)

    def _position(self) -> Value:
        if not (self.keys or self._order):
            return self._row_number()
        earlier = Function(WindowKind.LEN, span=Span(FRAME_START, -1))
        self.frame, columns = with_window(self.frame, self.keys, self._order, [earlier])
        return columns[earlier]

    def _windows(self, windows: Sequence[Expr]) -> list[Value]:
        """For windows that differ only in their first child."""
        (_, *operands), options = windows[0].children, windows[0].options
        exprs, values = [window.children[0] for window in windows], self.select(operands)
        if windows[0].kind is Kind.ROLLING:
            return self.roll(exprs, values[0], Period(*options[0]), Period(*options[1]), options[2])
        count = len(values) - len(options)
        keys = [*self.keys, *(key for key in values[:count] if not key.is_literal)]
        order = tuple(OrderKey(key, *flags) for key, flags in zip(values[count:], options, strict=True))
        inner = Rows(self.frame, self._declared, keys, order + self._order)
        results = inner.select(exprs)
        self.frame = inner.frame
        return results

    def _membership(self, expr: Expr) -> Value:
        context, (nulls_equal,) = self._context, expr.options
        source = self._fork()
        source._advance(expr.children[1:], expr.children[1].domain or ())
        (needle,), member = self.select(expr.children[:1]), source._value(expr.children[1])
        needle, member = same_dtype(self._context, needle, member, "is_in")
        members = source.frame.group_by([*source.keys, member], []).append([context.literal(True, pl.Boolean)])
        found = _logic.is_not_null(context, self._look_up(members, [*self.keys, needle])[-1])
        return found if nulls_equal else _logic.only_if(context, _logic.is_not_null(context, needle), found)

    def _condition(self, step: Step) -> Value:
        context, operand = self._context, self._value(step.operands[0])
        if step.name == "filter":
            return context.cast(operand, pl.Boolean) if operand.is_untyped_null else operand
        return (
            _logic.is_not_null(context, operand) if step.name == "drop_nulls" else _logic.is_not_nan(context, operand)
        )

    def _take(self, step: Step) -> None:
        operands, frame = [self._value(operand) for operand in step.operands], self.frame
        if step.name in _FILTERS:
            self.frame = frame.filter(self._condition(step))
        elif step.name == "sort":
            self.frame = frame.sort(operands, *step.options)
        elif step.name == "explode" and not isinstance(operands[0].dtype, pl.List | pl.Array):
            self._items[step] = operands[0]
        elif step.name == "explode":
            self.frame, (self._items[step],) = frame.explode(operands, *step.options)
        elif step.name == "count_up":
            self.frame, self._items[step] = repeated(frame, operands[0])
        elif step.name == "series":
            table = Frame.of_columns(self._context, [operands[0].members("a Series")])
            self.frame = frame.join(table, JoinKind.CROSS, order=JoinOrder.LEFT_RIGHT)
            self.frame.height = object() if self.keys else table.height
            self._items[step] = self.frame.columns()[-1]
        elif step.name == "reverse":
            numbered = frame.append_row_index()
            self.frame = numbered.sort(numbered.columns(frame.width), [True], [False])
        elif step.name == "unique":
            wider, (ordered,) = frame.append([*self.keys, *operands]), step.options
            self.frame = wider.unique(range(frame.width, wider.width), Keep.FIRST if ordered else Keep.ANY, ordered)
        elif step.name == "slice":
            offset, length = (operand.literal("a slice's bound") for operand in operands)
            if offset is None or (length is not None and length < 0):
                decline("a slice with a null offset or a negative length")
            self._slice(offset, ALL_ROWS if length is None else length)

    def _slice(self, offset: int, length: int) -> None:
        if not self.keys:
            self.frame = self.frame.slice((offset, length))
            return
        context, position = self._context, self._position()
        if offset < 0:
            position = _logic.subtract(context, position, self._look_up(self._sizes(self.keys), self.keys)[-1])
        for operator, bound in (("GtEq", offset), ("Lt", min(offset + length, ALL_ROWS))):
            self.frame = self.frame.filter(
                _logic.compare(context, operator, position, context.literal(bound, pl.Int64))
            )

    def _group(
        self, aggregates: Sequence[Expr], ordered: bool = False
    ) -> tuple[Frame, Callable[[Sequence[Value]], dict[Expr, Value]]]:
        """The groups, and a function that makes the aggregates' values from that frame's columns, wherever they are.

        Aggregates that sort, slice or deduplicate their input each need a group-by of their own. The first group-by
        decides which groups there are, and their order.
        """
        by_steps: dict[tuple[Step, ...], list[Expr]] = {}
        for expr in aggregates:
            by_steps.setdefault(_moving_steps(expr), []).append(expr)
        if self.keys and (ordered or not by_steps or any(map(_may_empty_groups, by_steps))):
            by_steps = {INPUT_ROWS: [], **by_steps}
        tables: list[Frame] = []
        recipes, zeroed, width = {}, set[int](), 0
        for steps, exprs in by_steps.items():
            source = self._fork()
            if any(map(_sees_order, exprs)):
                source._settle_order()
            source._advance([child for expr in exprs for child in expr.children], steps)
            positions: dict[Aggregate, int] = {}
            for expr in exprs:
                parts, finish = source._recipe(expr)
                first = width + len(self.keys)
                recipes[expr] = finish, [positions.setdefault(part, first + len(positions)) for part in parts]
            if self.keys and _may_empty_groups(steps):
                zeroed |= {index for part, index in positions.items() if part.kind in _ZERO_WITHOUT_ROWS}
            tables.append(source.frame.group_by(source.keys, list(positions), ordered and not tables))
            width += tables[-1].width
        groups = tables[0]
        for table in tables[1:]:
            groups = groups.look_up(table, groups.columns()[: len(self.keys)])

        def finish_all(columns: Sequence[Value]) -> dict[Expr, Value]:
            parts = [_logic.or_zero(self._context, part) if i in zeroed else part for i, part in enumerate(columns)]
            return {expr: finish(*(parts[index] for index in indices)) for expr, (finish, indices) in recipes.items()}

        return groups, finish_all

    def _recipe(self, expr: Expr) -> _aggregates.Recipe:
        context = self._context
        if not expr.children:
            return _aggregates.length(context)
        child, mask = expr.children[0], None
        for step in (child.domain or ())[len(self._domain) :]:
            mask = _logic.both(context, mask, self._condition(step))
        value = self._value(child)
        if mask is not None and child.kind is not Kind.STEP:
            value = _logic.only_if(context, mask, value)
        return _aggregates.recipe(_aggregates.Input(context, expr.name, value, mask, *expr.options or [None]))


def same_dtype(context: Context, left: Value, right: Value, what: str) -> tuple[Value, Value]:
    """Polars coerces by declared dtypes, so decimals can still differ in the precision that they really have."""
    if left.dtype == right.dtype:
        return left, right
    first, second = left.dtype, right.dtype
    if not (isinstance(first, pl.Decimal) and isinstance(second, pl.Decimal) and first.scale == second.scale):
        decline(f"{what} between {first} and {second}")
    widest = pl.Decimal(max(first.precision or 38, second.precision or 38), first.scale)
    return context.cast(left, widest), context.cast(right, widest)

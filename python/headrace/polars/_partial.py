"""Partial fallback: Headrace runs the largest subtrees of a declined query that it can, and Polars runs the rest.

The query is cut as it was written, and not once it is optimised, since Polars finishes an optimised plan only on its
in-memory engine. Each subtree becomes a Python source, and takes on what the optimiser pushes into that.
"""

import collections
import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.exceptions import PanicException, PolarsError

from headrace._errors import UnsupportedError
from headrace.polars import _inputs, _sources
from headrace.polars._prepared import prepare
from headrace.polars._pushdown import only, weaker_predicate
from headrace.polars._query import FRAME_BYTES_WORTH_SERIALISING, Query
from headrace.polars._results import MORSEL_ROWS
from headrace.polars._serialised import SerialisedQuery, Tree, kind_of

_ONLY_PASSING = {"DataFrameScan", "PythonScan", "Scan", "SimpleProjection", "Slice", "Cache", "Union"}


@dataclasses.dataclass(frozen=True)
class Policy:
    """Which subtrees are worth the trip. Each one's result is held whole."""

    least_bytes: int = 0  # if not zero, a subtree must read this much, and join, group or sort it
    is_streamed: bool = False  # all its input must go through a group-by, or memory would no longer be bounded


def _is_worth(part: Query, policy: Policy) -> bool:
    traverser, kinds, is_grouped = part.traverser, set[str](), dict[int, bool]()
    does_work = False
    for node, inputs in sorted(_inputs.walk(traverser, part.root)):
        traverser.set_node(node)
        view = _inputs.view_or_none(traverser)
        kinds.add(kind := type(view).__name__)
        does_work |= kind == "Scan" and bool(view.predicate or _sources.core_reads(view, traverser.get_schema()))
        is_grouped[node] = kind == "GroupBy" or not inputs
    ungrouped = _inputs.walk(traverser, part.root, stops=is_grouped.__getitem__)
    if policy.is_streamed and any(not inputs for _, inputs in ungrouped):
        return False
    if policy.least_bytes:
        return part.combines_rows() and part.reads_at_least(policy.least_bytes)
    return does_work or bool(kinds - _ONLY_PASSING)


class Part:
    """A subtree, and the function of the source that stands for it."""

    def __init__(self, query: pl.LazyFrame, references: object) -> None:
        self.query = query
        self._references = references  # so that they last as long as any plan that Polars makes of the rest
        self.result = pl.DataFrame()

    def __call__(self, columns: list[str] | None, *_: object) -> tuple[Iterator[pl.DataFrame], bool]:
        result = self.result if columns is None else pl.DataFrame(map(self.result.get_column, columns))
        return result.iter_slices(MORSEL_ROWS) if result.height else iter([result]), False

    def narrow(self, uses: list[tuple[list[str] | None, pl.Expr | None, int | None]]) -> None:
        """Each use has its columns, its predicate and its limit. Polars applies the last two again."""
        if len(uses) == 1:
            _, condition, limit = uses[0]
            self.query = self.query if limit is None else self.query.head(limit)
            self.query = self.query if condition is None else self.query.filter(condition)
        if all(columns for columns, *_ in uses):
            self.query = only(self.query, dict.fromkeys(name for columns, *_ in uses for name in columns or ()))


def _holds_function(node: Tree) -> bool:
    if isinstance(node, dict):
        return "AnonymousFunction" in node or any(map(_holds_function, node.values()))
    return (
        isinstance(node, list) and bool(node) and isinstance(node[0], dict | list) and any(map(_holds_function, node))
    )


class _Cutter:
    def __init__(self, whole: pl.LazyFrame, optimizations: pl.QueryOptFlags, policy: Policy) -> None:
        self.plan, self._optimizations = SerialisedQuery(whole), optimizations
        is_sink = kind_of(self.plan.root).startswith("Sink")
        self._policy = dataclasses.replace(policy, is_streamed=policy.is_streamed or is_sink)
        self._nodes = list(self.plan.under(self.plan.root))
        self._for_polars = {id(node) for node in self._nodes if _holds_function(node)}

    def _caches(self, nodes: Iterator[Tree] | list[Tree]) -> collections.Counter[bytes]:
        """How often each cached subplan is read by these nodes."""
        inputs = (each for node in nodes for each in self.plan.inputs(node))
        return collections.Counter(each["Cache"]["id"] for each in inputs if kind_of(each) == "Cache")

    def _runnable(self, root: Tree) -> Query | None:
        nodes = list(self.plan.under(root))
        # A cached subplan that is also read elsewhere would run twice.
        if any(id(node) in self._for_polars for node in nodes) or self._caches(nodes).keys() & self._shared_with(nodes):
            return None
        with contextlib.suppress(UnsupportedError):
            query = Query(self.plan.query(root), self._optimizations)
            with prepare(query) as plan:
                return None if plan.may_decline else query
        return None

    def _shared_with(self, nodes: list[Tree]) -> set[bytes]:
        inside = set(map(id, nodes))
        return set(self._caches([node for node in self._nodes if id(node) not in inside]))

    def cut(self) -> list[Part]:
        plan, roots = self.plan, collections.defaultdict[object, list[Tree]](list)
        stack, seen = plan.inputs(plan.root)[::-1], set[int]()
        while stack:
            if id(node := stack.pop()) in seen:
                continue
            seen.add(id(node))
            if (query := self._runnable(node)) is None:
                stack += reversed(plan.inputs(node))
            elif _is_worth(query, self._policy):
                roots[node["Cache"]["id"] if kind_of(node) == "Cache" else id(node)].append(node)
        parts = [Part(plan.query(first), plan.references) for first, *_ in roots.values()]
        for part, nodes in zip(parts, roots.values(), strict=True):
            source = plan.source(part.query.collect_schema(), part)
            for node in nodes:
                plan.replace(node, source)
        return parts


def _push_down(rest: Query) -> None:
    uses: dict[Part, list[Any]] = collections.defaultdict(list)
    for _, inputs in _inputs.walk(rest.traverser, rest.root):
        view = None if inputs else _inputs.view_or_none(rest.traverser)
        if type(view).__name__ == "PythonScan" and isinstance(part := view.options[0], Part):  # type: ignore[union-attr]
            _, columns, _, predicate, limit = view.options  # type: ignore[union-attr]
            uses[part].append((columns, weaker_predicate(rest.reader(), predicate and predicate[1]), limit))
    for part, own in uses.items():
        part.narrow(own)


def is_cheap_to_cut(whole: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> bool:
    query = Query(whole, optimizations)
    return _inputs.whole_frame_bytes(query.traverser, query.root) <= FRAME_BYTES_WORTH_SERIALISING


def cut(whole: pl.LazyFrame, optimizations: pl.QueryOptFlags, policy: Policy) -> tuple[pl.LazyFrame, list[Part]]:
    """What is left for Polars, which may run once each part has its result."""
    try:
        if is_cheap_to_cut(whole, optimizations):
            cutter = _Cutter(whole, optimizations, policy)
            if parts := cutter.cut():
                _push_down(Query(rest := cutter.plan.query(), optimizations))
                return rest, parts
    except (UnsupportedError, PolarsError, PanicException):  # Polars says what is wrong, if anything is
        pass
    return whole, []

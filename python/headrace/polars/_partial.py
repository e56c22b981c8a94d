"""Partial fallback: Headrace runs the largest subtrees of a declined plan that it can, and Polars runs the rest."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from headrace import _contexts
from headrace._contexts import CoreContext
from headrace._errors import UnsupportedError
from headrace._watch import Watch
from headrace.polars import _inputs, _sources
from headrace.polars._prepared import Plan, prepare_part
from headrace.polars._query import Query

_COMBINING = {"GroupBy", "Join", "Sort", "Distinct"}
_ONLY_PASSING = {"DataFrameScan", "PythonScan", "Scan", "SimpleProjection", "Slice", "Cache", "Union"}


@dataclasses.dataclass(frozen=True)
class Policy:
    """Which subtrees are worth the trip. Polars takes each one's result whole, and finishes in memory."""

    least_bytes: int = 0  # if not zero, a subtree must read this much, and join, group or sort it
    is_streamed: bool = False  # all input must go through a group-by, or memory would no longer be bounded


class _Tree:
    def __init__(self, query: Query) -> None:
        self.query = query
        self.inputs: dict[int, list[int]] = {}
        self.views: dict[int, Any] = {}
        for node, inputs in _inputs.walk(query.traverser, query.root):
            self.inputs[node], self.views[node] = inputs, _inputs.view_or_none(query.traverser)
        self._readers = collections.defaultdict(list)
        for node, inputs in self.inputs.items():
            for input_node in inputs:
                self._readers[input_node].append(node)
        self._for_polars: set[int] = set()

    def kind(self, node: int) -> str:
        return type(self.views[node]).__name__

    def under(self, root: int, stops: Callable[[int], bool] = lambda _: False) -> Iterator[int]:
        stack, seen = [root], {root}
        while stack:
            yield (node := stack.pop())
            if not stops(node):
                stack += (unseen := [each for each in dict.fromkeys(reversed(self.inputs[node])) if each not in seen])
                seen.update(unseen)

    def leave_to_polars(self, node: int) -> None:
        """With all that is above it, since Polars cannot hand rows back."""
        stack = [node]
        while stack:
            if (node := stack.pop()) not in self._for_polars:
                self._for_polars.add(node)
                stack += self._readers[node]

    def candidates(self) -> list[int]:
        """The roots of the largest subtrees that are left. No two share a node, so a shared subplan runs once."""
        while True:
            found = self.under(self.query.root, lambda node: node not in self._for_polars)
            roots = [node for node in found if node not in self._for_polars]
            shared = [node for root in roots for node in self._read_from_outside(root)]
            if not shared:
                return roots
            for node in shared:
                for reader in self._readers[node]:
                    self.leave_to_polars(reader)

    def _read_from_outside(self, root: int) -> list[int]:
        nodes = set(self.under(root))
        return [node for node in nodes - {root} if not nodes.issuperset(self._readers[node])]

    def _does_work(self, node: int) -> bool:
        view, kind = self.views[node], self.kind(node)
        if kind == "Scan":
            self.query.traverser.set_node(node)
            return view.predicate is not None or _sources.core_reads(view, self.query.traverser.get_schema())
        return kind not in _ONLY_PASSING

    def is_worth(self, root: int, policy: Policy) -> bool:
        if not policy.least_bytes:
            return any(map(self._does_work, self.under(root)))
        combines = any(self.kind(node) in _COMBINING for node in self.under(root))
        return combines and self.query.part(self.query.traverser, root).reads_at_least(policy.least_bytes)

    def groups_all_input(self, roots: list[int]) -> bool:
        grouping = {node for root in roots for node in self.under(root) if self.kind(node) == "GroupBy"}
        return all(self.inputs[node] for node in self.under(self.query.root, grouping.__contains__))


def _find_parts(query: Query, policy: Policy, cleanup: contextlib.ExitStack) -> dict[int, Plan]:
    """The plans of the subtrees that are to run on the device, by their roots."""
    tree = _Tree(query)
    plans: dict[int, Plan] = {}
    tree.leave_to_polars(query.root)
    while untried := [root for root in tree.candidates() if root not in plans and tree.is_worth(root, policy)]:
        for root in untried:
            part = query.part(query.traverser, root)
            try:
                plans[root] = cleanup.enter_context(prepare_part(part))
            except UnsupportedError:
                tree.leave_to_polars(root if part.declined_node is None else part.declined_node)
    plans = {root: plans[root] for root in tree.candidates() if root in plans}
    return {} if policy.is_streamed and not tree.groups_all_input(list(plans)) else plans


def _ends_in_sink(query: Query) -> bool:
    """Polars cannot replace a node under one."""
    return bool(query.optimised.describe_plan().startswith("SINK"))


def explain(query: Query, policy: Policy, describe: Callable[[Plan], str]) -> list[str]:
    """A paragraph for each part, if there are any."""
    with contextlib.ExitStack() as cleanup:
        plans = [] if _ends_in_sink(query) else _find_parts(query, policy, cleanup).values()
        return [
            f"part {number} gives Polars {', '.join(plan.schema) or 'no columns'}\n{describe(plan)}"
            for number, plan in enumerate(plans, 1)
        ]


def run(
    query: Query, policy: Policy, open_context: Callable[[], CoreContext], watch: Watch
) -> tuple[pl.DataFrame, dict[str, int] | None] | None:
    """The result and the counters of the parts that ran, or None if no part is worth running."""
    with contextlib.ExitStack() as cleanup:
        if _ends_in_sink(query) or not _find_parts(query, policy, cleanup):
            return None
    try:
        context = open_context()
    except UnsupportedError:  # there is no GPU
        return None
    counters: list[dict[str, int]] = []
    failures: list[BaseException] = []

    def replace_parts(traverser: Any, *_: object) -> None:
        """Polars optimises again, and its nodes' numbers need not be those that were seen before."""
        whole = query.part(traverser, traverser.get_node())
        try:
            with contextlib.ExitStack() as cleanup:
                for root, plan in _find_parts(whole, policy, cleanup).items():
                    with contextlib.suppress(UnsupportedError):  # its files are declined, so Polars keeps it
                        frame, used = plan.run(context, watch)
                        counters.append(used)
                        traverser.set_node(root)
                        traverser.set_udf(lambda *_, frame=frame: frame)
        except BaseException as failure:  # Polars would turn it into a ComputeError
            failures.append(failure)
            raise

    try:
        result = pl.DataFrame._from_pydf(query.optimised.collect("in-memory", replace_parts))
    except BaseException:
        if not failures:
            raise
    if failures:
        raise failures.pop()
    return result, functools.reduce(_contexts.add_counters, counters) if counters else None

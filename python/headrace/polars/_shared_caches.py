"""Subplans that the queries of one `collect_all` share by `cache`, and that a second run might not repeat.

A source may give its rows only once, and a join or a group-by gives its rows in another order each time, which shows in
row numbers made from them.
"""

import collections
import re
from collections.abc import Callable

import polars as pl
from polars.exceptions import PolarsError

from headrace._errors import UnsupportedError
from headrace.polars._partial import Part, is_cheap_to_cut
from headrace.polars._serialised import SerialisedQuery, Tree, kind_of

# In a plan's text, a node's inputs are indented under it.
_CACHE = re.compile(r"^( *)CACHE\[id: ([\w-]+).*(?=((?:\n(?:\1 .*|))*))", re.MULTILINE)
_UNREPEATABLE = re.compile("PYTHON|JOIN|AGGREGATE|UNIQUE|SORT")


def _shared_caches(texts: list[str]) -> set[bytes]:
    """Their ids, given each query's plan as written."""
    found = ({name for _, name, below in _CACHE.findall(text) if _UNREPEATABLE.search(below)} for text in texts)
    readers = collections.Counter(name for names in found for name in names)
    return {bytes.fromhex(name.replace("-", "")) for name, count in readers.items() if count > 1}


def _with_results(
    queries: list[pl.LazyFrame], shared: set[bytes], run: Callable[[pl.LazyFrame], pl.DataFrame]
) -> list[pl.LazyFrame]:
    """The queries, with results in place of those subplans."""
    parts: dict[bytes, Part] = {}

    def substitute(plan: SerialisedQuery, root: Tree) -> pl.LazyFrame:
        for node in plan.under(root):
            if kind_of(node) == "Cache" and (name := node["Cache"]["id"]) in shared:
                if name not in parts:
                    parts[name] = Part(substitute(plan, plan.inputs(node)[0]), plan.references)
                    parts[name].result = run(parts[name].query)
                plan.replace(node, plan.source(parts[name].result.schema, parts[name]))
        return plan.query(root)

    try:
        plans = [SerialisedQuery(query) for query in queries]
    except PolarsError as error:
        raise UnsupportedError(f"the queries share a cached subplan, and cannot be serialised: {error}") from error
    return [substitute(plan, plan.root) for plan in plans]


def run_shared_once(
    queries: list[pl.LazyFrame],
    texts: list[str],
    optimizations: pl.QueryOptFlags,
    run: Callable[[pl.LazyFrame], pl.DataFrame],
    is_strict: bool,
) -> list[pl.LazyFrame]:
    """Gives queries that may run one by one. `texts` are their plans as written."""
    if not (shared := _shared_caches(texts)):
        return queries
    caching = {index: query for index, query in enumerate(queries) if "CACHE[" in texts[index]}
    if not (is_strict or all(is_cheap_to_cut(query, optimizations) for query in caching.values())):
        raise UnsupportedError("the queries share a cached subplan, and hold large frames")
    rewritten = dict(zip(caching, _with_results(list(caching.values()), shared, run), strict=True))
    return [rewritten.get(index, query) for index, query in enumerate(queries)]

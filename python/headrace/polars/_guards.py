"""Declines the plans whose views hide something that would change the answer."""

import dataclasses
import functools
import re
from typing import Any

import polars as pl

from headrace.polars import _versions
from headrace.polars._frame import Frame
from headrace.polars._functions import decline
from headrace.polars._query import HiddenScanError

# Serialising a plan copies its in-memory frames; above this size, planning it a second time is cheaper.
_SMALL_FRAME_BYTES = 1 << 18
_VALIDATED_JOIN = re.compile(rb"\xaavalidation.(OneTo|ManyToOne)", re.DOTALL)  # parsing would cost every join


@dataclasses.dataclass
class Suspicions:
    """What translation met that calls for a closer look at the query."""

    frame_bytes: int = 0  # of the in-memory inputs, with the columns that are not read
    is_costly_to_serialise: bool = False
    hides_scan_options: bool = False  # so that its rows may show that the scan has to be left to Polars
    may_decline_batches: bool = False
    reads_once: bool = False  # a source may not give its rows a second time
    has_equi_join: bool = False
    has_outer_join: bool = False
    # A full join declares these with the left side's dtype, even where both sides were widened.
    coalesced_keys: set[str] = dataclasses.field(default_factory=set)


def _without_functions(query: pl.LazyFrame) -> bytes:
    """Serialised. The pickle of a result that was kept would hold all its rows."""
    from headrace.polars._serialised import pickling_by_reference

    with pickling_by_reference([]):
        return query.serialize()


def check_hidden_options(found: Suspicions, query: Any) -> None:
    """`query` is the PyLazyFrame whose plan was translated."""

    @functools.cache
    def has_unusual_join() -> bool:
        # The streaming engine leaves to the in-memory one just the joins that are validated or not on equal keys.
        return "in-memory-join" in query.to_dot_streaming_phys(True)

    if found.has_outer_join and _versions.HIDES_OUTER_JOIN_CONDITIONS and has_unusual_join():
        decline("an outer join with validate= or on a condition other than equal keys")
    is_cheap = found.frame_bytes <= _SMALL_FRAME_BYTES and not found.is_costly_to_serialise
    may_validate = found.has_equi_join and (is_cheap or has_unusual_join())
    if may_validate and _VALIDATED_JOIN.search(_without_functions(pl.LazyFrame._from_pyldf(query))):
        raise NotImplementedError("a join's validate=")


def check_single_pass(found: Suspicions, may_run_again: bool) -> None:
    """For a plan that reads a Python source, whose rows may be gone once they are taken."""
    if found.hides_scan_options:
        raise HiddenScanError("a Python source beside a scan whose options are hidden is not supported")
    if may_run_again:
        decline("an operation that has to check the rows of a Python source before it can run")


def _is_misdeclared(declared: pl.DataType, computed: pl.DataType) -> bool:
    """The ways in which Polars is known to compute another dtype than it declares."""
    is_narrow_float = declared == pl.Float64 and computed == pl.Float32
    is_category = declared == pl.String and isinstance(computed, pl.Enum | pl.Categorical)
    return is_narrow_float or is_category or declared == pl.Unknown or (declared.is_decimal() and computed.is_decimal())


def check_schema(frame: Frame, declared: dict[str, pl.DataType], found: Suspicions) -> None:
    """A last defence against a wrong translation."""
    if list(frame.names) != list(declared) or any("\0" in name for name in declared):
        decline(f"a result with the columns {list(declared)}")
    for (name, expected), dtype in zip(declared.items(), frame.dtypes, strict=True):
        was_widened = name in found.coalesced_keys and dtype.is_numeric() and expected.is_numeric()
        is_boundary = name in ("_lower_boundary", "_upper_boundary") and expected == pl.Date  # as Polars 1 declares it
        if dtype != expected and not (was_widened or is_boundary or _is_misdeclared(expected, dtype)):
            decline(f"computing {name!r} as {expected} rather than {dtype}")

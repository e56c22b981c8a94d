"""The sinks whose files the device makes. Polars' writers make the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import polars as pl

if TYPE_CHECKING:
    from headrace._contexts import CoreContext, Cursor
    from headrace.sinks._lines import Formatter


class Rows(NamedTuple):
    """A running query."""

    context: CoreContext
    plan: int
    cursor: Cursor


class Encoder(Protocol):
    @property
    def formatter(self) -> Formatter | None:
        """What the query's plan must end with."""

    def arranged(self, query: pl.LazyFrame) -> pl.LazyFrame:
        """The rows as `write` needs them."""

    def write(self, rows: Rows, target: Any) -> dict[str, int]:
        """Gives the counters. The target is a path, or a `PartitionBy` whose provider gives paths."""


def encoder_for(method: str, options: dict[str, Any], schema: dict[str, pl.DataType], target: Any) -> Encoder | None:
    if not schema or options.get("sinked_paths_callback"):
        return None
    if method == "sink_parquet":
        from headrace.sinks._parquet import parquet_encoder

        return parquet_encoder(options, schema, target)
    if method == "sink_ipc" or isinstance(target, pl.PartitionBy):
        return None
    from headrace.sinks._lines import line_encoder

    return line_encoder(method, options, schema)

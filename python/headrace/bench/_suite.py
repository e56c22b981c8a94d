"""What a benchmark suite is: tables of Parquet files, and queries over them in Polars and in SQL."""

import glob
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Literal

import polars as pl

from headrace import Error

Tables = Mapping[str, pl.LazyFrame]
Body = Callable[[Tables], pl.LazyFrame]


class BenchError(Error):
    """The benchmark cannot start. The message is meant for the user."""


@dataclass(frozen=True)
class Query:
    """The sort and the limit stand apart from the body, since checking an answer needs to know them.

    `order` names output columns, with a leading minus sign for a descending one.
    """

    body: Body
    sql: str = ""  # empty in a suite that DuckDB does not run
    order: tuple[str, ...] = ()
    limit: int | None = None
    about: str = ""
    sink: Literal["parquet", "csv"] | None = None  # its rows go to such a file

    def frame(self, tables: Tables, spare_rows: int = 0) -> pl.LazyFrame:
        rows = sort_rows(self.body(tables), self.order)
        return rows if self.limit is None else rows.head(self.limit + spare_rows)


@dataclass(frozen=True)
class Suite:
    title: str
    files: Mapping[str, str]  # a glob for each table
    queries: Mapping[int, Query]
    settings: Mapping[str, object] = field(default_factory=dict)
    polars_engines: tuple[Literal["streaming", "in-memory"], ...] = ("streaming",)  # each query counts the fastest
    may_fall_back: bool = False
    store: str = ""  # a URL under which the files are read, by their whole paths
    remake: Callable[[], "Suite"] | None = None  # can be sent to another process

    def scan(self) -> Tables:
        return {name: pl.scan_parquet(self.store + files) for name, files in self.files.items()}

    def paths(self) -> list[Path]:
        return [Path(path) for files in self.files.values() for path in glob.glob(files)]  # noqa: PTH207


def sort_columns(order: tuple[str, ...]) -> list[str]:
    return [key.removeprefix("-") for key in order]


def sort_rows(rows: pl.LazyFrame, order: tuple[str, ...]) -> pl.LazyFrame:
    return rows.sort(sort_columns(order), descending=[key.startswith("-") for key in order]) if order else rows


def read_statements(name: str) -> list[str]:
    """The statements of an SQL file in this package."""
    return [text.strip() for text in resources.files(__package__).joinpath(name).read_text().split(";")[:-1]]

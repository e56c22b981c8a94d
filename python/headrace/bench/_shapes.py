"""The shapes suite: files that are very wide, hold long quoted text or are many, in each format; and tables."""

import gzip
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl
from polars import col

from . import _everyday
from ._arguments import require
from ._data import generate, part_folder, usable_cores
from ._suite import Query, Suite, Tables

_FORMATS = ("parquet", "csv", "ndjson", "ipc")
_WIDTH, _ORDERS_IN_WIDE_ROW, _COMMENTS_IN_TEXT, _FILES_AT_SCALE_ONE, _PACKED_FILES = 1000, 100, 40, 2000, 16


def suite(data: Path, scale: float) -> Suite:
    """Made from the everyday suite's tables. Delta and Iceberg are left out unless their packages are installed."""
    require("pyarrow", extra="pandas")
    everyday, folder = _everyday.suite(data, scale), data / f"shapes-{scale:g}"
    tables = everyday.scan()
    generate(folder, 1, lambda _, part: _write_files(part, tables["orders"].collect(), scale))
    queries = _queries(part_folder(folder, 0).resolve()) + _table_queries(folder.resolve(), tables["items"])
    settings = {"suite": "shapes", "scale": scale}
    return Suite(
        f"Shapes of files at scale {scale:g}",
        everyday.files,
        dict(enumerate(queries, start=1)),
        settings,
        may_fall_back=True,
    )


def _write_files(root: Path, orders: pl.DataFrame, scale: float) -> None:
    import pyarrow as pa

    def write(rows: pl.DataFrame, name: str, kind: str) -> None:
        getattr(rows, f"write_{kind}")(root / f"{name}.{kind}")

    def pack(name: str, rows: pl.DataFrame) -> None:
        text = rows.write_csv().encode()
        (root / f"{name}.gz").write_bytes(gzip.compress(text, 1))
        (root / f"{name}.zst").write_bytes(pa.compress(text, "zstd", asbytes=True))

    height, kinds = orders.height // _ORDERS_IN_WIDE_ROW, ("o_totalprice", "o_custkey", "o_clerk", "o_totalprice")
    wide = pl.DataFrame(
        {f"c{at}": orders[kinds[at % 4]].slice(at * (orders.height - height) // _WIDTH, height) for at in range(_WIDTH)}
    )
    texts = orders.group_by(id=pl.int_range(pl.len()) // _COMMENTS_IN_TEXT, maintain_order=True).agg(
        text=col("o_comment").str.join('", she said.\n"')
    )
    small = list(orders.iter_slices(orders.height // max(int(_FILES_AT_SCALE_ONE * scale), 2)))
    for name in ("small", "packed"):
        (root / name).mkdir()
    with ThreadPoolExecutor(usable_cores()) as threads:
        jobs = [threads.submit(pack, "one", orders.head(orders.height // 4))]
        jobs += (
            threads.submit(pack, f"packed/{at}", rows)
            for at, rows in enumerate(orders.iter_slices(orders.height // _PACKED_FILES + 1))
        )
        named = [("wide", wide), ("texts", texts), *((f"small/{at}", rows) for at, rows in enumerate(small))]
        jobs += (threads.submit(write, rows, name, kind) for name, rows in named for kind in _FORMATS)
        for job in jobs:
            job.result()


def _queries(root: Path) -> list[Query]:
    def scan(kind: str, name: str, then: Callable[[pl.LazyFrame], pl.LazyFrame], _: Tables) -> pl.LazyFrame:
        return then(getattr(pl, f"scan_{kind}")(root / name))

    shapes: dict[str, tuple[str, Callable[[pl.LazyFrame], pl.LazyFrame]]] = {
        "wide": ("wide", pl.LazyFrame.max),
        "texts": (
            "texts",
            lambda rows: rows.select(col("text").str.count_matches("said", literal=True).sum(), col("id").max()),
        ),
        "small": ("small/*", _everyday.by_priority),
    }
    reads = [
        Query(partial(scan, kind, f"{name}.{kind}", then), about=f"{shape}_{kind}")
        for shape, (name, then) in shapes.items()
        for kind in _FORMATS
    ]
    for shape, name in (("one", "one"), ("many", "packed/*")):
        reads += (
            Query(partial(scan, "csv", f"{name}.{end}", _everyday.by_priority), about=f"{shape}_{end}")
            for end in ("gz", "zst")
        )
    kinds: Any = ("parquet", "csv")
    return reads + [
        Query(
            partial(scan, "parquet", f"{name}.parquet", pl.LazyFrame.drop_nulls), sink=kind, about=f"sink_{name}_{kind}"
        )
        for name in ("wide", "texts")
        for kind in kinds
    ]


def _write_iceberg(folder: Path, items: pl.LazyFrame) -> None:
    from pyiceberg.catalog.sql import SqlCatalog

    catalog, rows = SqlCatalog("bench", uri="sqlite://", warehouse=folder.as_uri()), items.collect().to_arrow()
    catalog.create_namespace("all")
    table = catalog.create_table("all.items", rows.schema, location=folder.as_uri())
    table.append(rows)
    (folder / "latest").write_text(table.metadata_location)


def _table_queries(root: Path, items: pl.LazyFrame) -> list[Query]:
    """Each beside a plain scan of its own files. Tables hold whole paths, so they are written in place."""
    scans: dict[str, Callable[[], pl.LazyFrame]] = {}
    if find_spec("deltalake"):
        if not (root / "delta/_delta_log").exists():
            items.sink_delta(root / "delta")
        scans["delta"] = partial(pl.scan_delta, root / "delta")
        scans["delta_files"] = partial(pl.scan_parquet, root / "delta/**/*.parquet")
    if find_spec("pyiceberg") and find_spec("sqlalchemy"):
        os.environ.setdefault("POLARS_ICEBERG_PLANNER", "pyiceberg")
        if not (root / "iceberg/latest").exists():
            _write_iceberg(root / "iceberg", items)
        scans["iceberg"] = partial(pl.scan_iceberg, (root / "iceberg/latest").read_text())
        scans["iceberg_files"] = partial(pl.scan_parquet, root / "iceberg/data/*.parquet")
    return [Query(partial(_by_mode, scan), about=name) for name, scan in scans.items()]


def _by_mode(scan: Callable[[], pl.LazyFrame], _: Tables) -> pl.LazyFrame:
    return _everyday.by_mode(scan())

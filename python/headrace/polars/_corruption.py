"""Names the file behind a footer error. Polars reads a scan's first footer while it plans, and does not say which."""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.exceptions import ComputeError, PolarsError

from headrace._polars_errors import CorruptFileError


def _parquet_sources(query: pl.LazyFrame) -> Iterator[str]:
    """A plan that cannot be optimised shows its paths only when serialised."""
    from headrace.polars._serialised import SerialisedQuery, parquet_paths

    for scan in SerialisedQuery(query).all_of("Scan"):
        yield from parquet_paths(scan) or ()


def _first_file(source: str) -> Path | None:
    """None for a URL, which matches no file."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    found = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return min((file for file in found if file.is_file() and file.stat().st_size), key=str, default=None)


def raise_if_corrupt(query: pl.LazyFrame, error: ComputeError) -> None:
    """Returns if no file gives `error` on its own."""
    if "parquet" not in str(error).lower():
        return
    files = []
    with contextlib.suppress(PolarsError, OSError):
        files = [file for source in _parquet_sources(query) if (file := _first_file(source))]
    for file in files:
        try:
            pl.scan_parquet(file, glob=False).collect_schema()
        except ComputeError as own:
            if str(own).partition("\n")[0] in str(error):
                raise CorruptFileError(f"{file}: {own}") from error

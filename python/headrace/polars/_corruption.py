"""Names the file behind a footer error. Polars reads a scan's first footer while it plans, and does not say which."""

import contextlib
import glob
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.exceptions import ComputeError, PolarsError

from headrace._polars_errors import CorruptFileError

# A plan that cannot be optimised shows its paths only when serialised: as MessagePack strings of one of three sizes.
_PATH = re.compile(rb"\xa5inner(?:([\xa0-\xbf])|\xd9(.)|\xda(..))", re.DOTALL)


def _parquet_sources(query: pl.LazyFrame) -> Iterator[str]:
    for scan in query.serialize().split(b"\xa4Scan\x83\xa7sources")[1:]:
        sources, _, options = scan.partition(b"\xb1unified_scan_args")
        if options.partition(b"\xa9scan_type")[2].startswith(b"\x81\xa7Parquet"):
            for match in _PATH.finditer(sources):
                size = match[1][0] & 0x1F if match[1] else int.from_bytes(match[2] or match[3])
                yield sources[match.end() : match.end() + size].decode(errors="replace")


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

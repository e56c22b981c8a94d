"""Replaces the scans of a query that has not been optimised with placeholders, and keeps each as a query of its own.

This is for scans that Polars does not show to engines, or not in full. Optimising then pushes projections, predicates
and limits into the placeholders, which it does show. It takes serialising the query, so it is a last resort.
"""

import dataclasses
import io
from typing import NoReturn

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace._errors import UnsupportedError
from headrace.polars._inputs import is_url

# How nodes start in a serialised plan, which is MessagePack. Neither text nor Polars' lists of bytes can hold these.
_SCAN = b"\x81\xa4Scan\x83\xa7sources"
_PYTHON_SCAN = b"\x81\xaaPythonScan\x81\xa7options"
_SCAN_OF_PATHS = _SCAN + b"\x81\xa5Paths"


@dataclasses.dataclass(frozen=True)
class Placeholder:
    """Stands where a Python source's function would."""

    index: int

    def __call__(self, *_: object) -> NoReturn:
        raise UnsupportedError("Polars cannot run a plan that was prepared for Headrace")


def cut(serialised: bytes, opening: bytes) -> list[bytes]:
    """Pieces that make up the plan, of which every second is a node that starts with `opening`."""
    pieces, end, file = [], 0, io.BytesIO(serialised)
    while (start := serialised.find(opening, end)) >= 0:
        pieces.append(serialised[end:start])
        file.seek(start)
        reader = msgpack.Unpacker(file, max_buffer_size=0)
        reader.skip()
        end = start + reader.tell()
        pieces.append(serialised[start:end])
    return [*pieces, serialised[end:]]


def deserialise(*pieces: bytes) -> pl.LazyFrame:
    return pl.LazyFrame.deserialize(io.BytesIO(b"".join(pieces)))


def _is_local_parquet(node: bytes) -> bool:
    if not node.startswith(_SCAN_OF_PATHS):
        return False
    scan = msgpack.unpackb(node, strict_map_key=False)["Scan"]
    return "Parquet" in scan["scan_type"] and not any(is_url(path["inner"]) for path in scan["sources"]["Paths"])


def splice(query: pl.LazyFrame, keeps_parquet: bool) -> tuple[pl.LazyFrame, list[pl.LazyFrame]]:
    """The query with placeholders, and the scans that they number. Local Parquet scans may be kept as they are."""
    before, _, after = cut(pl.scan_parquet("-").serialize(), _SCAN)
    pieces = cut(query.serialize(), _SCAN)
    scans: list[pl.LazyFrame] = []
    stand_ins: dict[bytes, bytes] = {}
    for node in dict.fromkeys(pieces[1::2]):
        if not (keeps_parquet and _is_local_parquet(node)):
            scan = deserialise(before, node, after)
            stand_in = pl.LazyFrame._scan_python_function(scan.collect_schema(), Placeholder(len(scans)), is_pure=True)
            stand_ins[node] = cut(stand_in.serialize(), _PYTHON_SCAN)[1]
            scans.append(scan)
    return deserialise(*(stand_ins.get(piece, piece) for piece in pieces)), scans

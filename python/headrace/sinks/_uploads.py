"""Sinks to object stores. A file is made in the temporary folder, and its object appears whole or not at all."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from headrace._errors import FileError
from headrace.polars._rebuilt import as_json
from headrace.polars._stores import can_reach, described, store_of

_PART_BYTES, _MOST_PARTS = 16 << 20, 10_000

Uploader = Callable[[Path, str], None]


def _cloud_options(url: str, sink_options: dict[str, Any]) -> str:
    given = {name: sink_options[name] for name in ("storage_options", "credential_provider")}
    return json.dumps(as_json(pl.scan_parquet(url, **given))["Scan"]["unified_scan_args"]["cloud_options"])


def uploader_for(target: Any, sink_options: dict[str, Any]) -> Uploader | None:
    """None unless the store answers a question about the target, as it would have to if the credentials are right."""
    url = str(target._pl_partition_by.base_path) if isinstance(target, pl.PartitionBy) else target
    if (
        not isinstance(url, str)
        or "://" not in url
        or url.startswith(("http", "file"))
        or (url is target and url.endswith("/"))
    ):
        return None
    try:
        if not can_reach([url], options := _cloud_options(url, sink_options)):
            return None
    except PolarsError:  # its credential provider cannot be pickled
        return None
    store = store_of(url, options)
    try:
        with contextlib.suppress(FileNotFoundError):
            store.client.head(store.key_of(url).rstrip("/") or "-")
    except Exception:
        return None

    def upload(file: Path, destination: str) -> None:
        try:
            part_bytes = max(_PART_BYTES, file.stat().st_size // _MOST_PARTS + 1)
            store.client.put(store.key_of(destination), file, chunk_size=part_bytes)
        except Exception as error:
            raise FileError(f"cannot write {destination}: {described(error)}") from None

    return upload

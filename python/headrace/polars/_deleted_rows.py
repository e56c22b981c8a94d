"""The rows that a Delta or Iceberg table has deleted from files that it still lists."""

from pathlib import Path
from typing import Any

import polars as pl

from headrace.polars._inputs import is_url, local_path
from headrace.polars._query import HiddenScanError
from headrace.polars._rebuilt import cloud_options, rebuilt_files
from headrace.polars._stores import described, store_of

Deleted = dict[int, pl.Series]  # positions in each file that has any, by its index in the scan


def _of_delta(view: Any, selections_for: Any) -> Deleted:
    selections = selections_for(pl.DataFrame({"path": view.paths})).to_series()
    return {index: selections[index].not_().arg_true() for index in selections.is_not_null().arg_true()}


def _listed_positions(view: Any, lists: dict[int, list[str]]) -> Deleted:
    names = sorted({name for each in lists.values() for name in each})
    scans = [
        rebuilt_files([name], view.scan_type).select(pl.col("file_path").unique().implode(), pl.col("pos").implode())
        for name in names
    ]
    by_name = dict(zip(names, pl.collect_all(scans, engine="streaming"), strict=True))
    for index, own in lists.items():
        if any(set(map(local_path, by_name[name].item(0, 0))) - {local_path(view.paths[index])} for name in own):
            raise LookupError("a list is for other files too")
    return {index: pl.concat(by_name[name].item(0, 1) for name in own) for index, own in lists.items()}


def _vector_positions(view: Any, vectors: dict[int, str]) -> Deleted:
    deleted = {}
    for name in set(vectors.values()):
        from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
        from pyiceberg.table.puffin import PuffinFile

        store = store_of(name, cloud_options(view.scan_type)) if is_url(name) else None
        stored = store.client.get(store.key_of(name)).bytes() if store else Path(local_path(name)).read_bytes()
        found = deletion_vectors_from_puffin_file(PuffinFile(bytes(stored)))
        for index in (index for index, own in vectors.items() if own == name):
            (vector,) = (
                each for each in found if local_path(each.referenced_data_file) == local_path(view.paths[index])
            )
            deleted[index] = pl.Series(vector.to_vector())
    return deleted


def deleted_rows(view: Any) -> Deleted:
    """Whatever goes wrong here, Polars is left to read the table, or to say why it cannot."""
    if (given := getattr(view.file_options, "deletion_files", None)) is None:
        return {}
    try:
        match given:
            case "delta-deletion-vector", selections_for:
                deleted = _of_delta(view, selections_for)
            case "iceberg", (lists, vectors):
                deleted = _listed_positions(view, lists) | _vector_positions(view, vectors)
            case _:
                raise LookupError(given[0])
        return {index: positions.cast(pl.Int64) for index, positions in deleted.items() if len(positions)}
    except Exception as error:
        raise HiddenScanError(f"this table's deleted rows are not supported ({described(error)})") from None

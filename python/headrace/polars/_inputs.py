"""Where a plan's inputs are, and roughly how large."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from polars.exceptions import PolarsError

_DECODED_BYTES_PER_PARQUET_BYTE = 4
_HIDDEN_SCAN = re.compile(
    r"(?:SCAN \[(\d+) in-mem bytes|Ipc SCAN \[(.*?))(?:, \.\.\. (\d+) other sources|, [^\n]*)?\]$", re.M
)


def frame_bytes(height: int, width: int) -> int:
    """A rough size, since measuring text would read all of it."""
    return 8 * height * width


def local_path(path: str) -> str:
    return path.removeprefix("file://") if path.startswith("file:///") and "%" not in path else path


def is_url(path: str) -> bool:
    return "://" in local_path(path) or local_path(path).startswith("file:")


def walk(traverser: Any, root: int, stops: Callable[[int], bool] = lambda _: False) -> Iterator[tuple[int, list[int]]]:
    """Each node under `root` once, with its inputs. The traverser is at that node."""
    stack, seen = [root], set()
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            traverser.set_node(node)
            inputs = traverser.get_inputs()
            stack += () if stops(node) else inputs
            yield node, inputs


def view_or_none(traverser: Any) -> Any:
    try:
        return traverser.view_current_node()
    except (NotImplementedError, PolarsError, ValueError):
        return None


def _leaves(traverser: Any, root: int) -> Iterator[Any]:
    return (view_or_none(traverser) for _, inputs in walk(traverser, root) if not inputs)


def whole_frame_bytes(traverser: Any, root: int) -> int:
    """Of the in-memory inputs, with the columns that are not read."""
    frames = (leaf.df for leaf in _leaves(traverser, root) if type(leaf).__name__ == "DataFrameScan")
    return sum(frame_bytes(frame.height(), frame.width()) for frame in frames)


def come_to(traverser: Any, root: int, limit: int, describe: Callable[[], str]) -> bool:
    """Whether the inputs come to about `limit` bytes once decoded. Those of unknown size do. It opens no file."""
    has_hidden_scans = False
    for leaf in _leaves(traverser, root):
        has_hidden_scans |= leaf is None
        limit -= 0 if leaf is None else _leaf_bytes(leaf, limit)
        if limit <= 0:
            return True
    return has_hidden_scans and _hidden_bytes(describe(), limit) >= limit


def _hidden_bytes(plan: str, enough: int) -> int:
    """From the text of a plan, which shows the first source of each scan."""
    scans = _HIDDEN_SCAN.findall(plan)
    sizes = (int(size or _file_bytes([path], "ipc", enough)) * (1 + int(more or 0)) for size, path, more in scans)
    return sum(sizes) if scans else enough


def _file_bytes(paths: list[str], file_format: str, enough: int) -> int:
    total, ratio = 0, _DECODED_BYTES_PER_PARQUET_BYTE if file_format == "parquet" else 1
    for path in paths:
        with contextlib.suppress(OSError):  # whoever runs the query reports it
            total += enough if is_url(path) else ratio * os.stat(local_path(path)).st_size  # noqa: PTH116
        if total >= enough:
            break
    return total


def _leaf_bytes(leaf: Any, enough: int) -> int:
    kind = type(leaf).__name__
    if kind == "DataFrameScan":
        width = leaf.df.width() if leaf.projection is None else len(leaf.projection)
        return frame_bytes(leaf.df.height(), width)
    return _file_bytes(leaf.paths, leaf.scan_type[0], enough) if kind == "Scan" else enough

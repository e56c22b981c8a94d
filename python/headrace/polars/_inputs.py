"""Where a plan's inputs are, and roughly how large."""

import contextlib
import os
from typing import Any

from headrace._errors import UnsupportedError

_DECODED_BYTES_PER_FILE_BYTE = 4


def frame_bytes(height: int, width: int) -> int:
    """A rough size, since measuring text would read all of it."""
    return 8 * height * width


def local_path(path: str) -> str:
    if path.startswith("file:///") and "%" not in path:
        return path.removeprefix("file://")
    if "://" in path or path.startswith("file:"):
        raise UnsupportedError("reading from a URL is not supported")
    return path


def come_to(traverser: Any, root: int, limit: int) -> bool:
    """Whether the inputs come to about `limit` bytes once decoded. It opens no file."""
    stack, seen = [root], set()
    while stack and limit > 0:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            traverser.set_node(node)
            inputs = traverser.get_inputs()
            stack += inputs
            limit -= 0 if inputs else _leaf_bytes(traverser.view_current_node(), limit)
    return limit <= 0


def _leaf_bytes(leaf: Any, enough: int) -> int:
    kind = type(leaf).__name__
    if kind == "DataFrameScan":
        width = leaf.df.width() if leaf.projection is None else len(leaf.projection)
        return frame_bytes(leaf.df.height(), width)
    if kind != "Scan":
        return enough  # translation says why it is declined
    total = 0
    for path in leaf.paths:
        with contextlib.suppress(OSError):  # whoever runs the query reports it
            total += _DECODED_BYTES_PER_FILE_BYTE * os.stat(local_path(path)).st_size  # noqa: PTH116
        if total >= enough:
            break
    return total

"""What pandas writes of a frame: its labels, and then its columns."""

from typing import Any

import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._labels import Item
from headrace.pandas._session import require
from headrace.pandas._view import View


def levels_of(view: View) -> list[Item]:
    levels = view.row_labels.every_level()
    require(all(_dtypes.is_supported(level.dtype) for level in levels), "the labels are Python objects")
    return levels


def sample_with(view: View, levels: list[Item]) -> Any:
    """Its index has the dtypes of those levels."""
    arrays = [
        pd.Index(_dtypes.sample(level.dtype), name=name) for level, name in zip(levels, view.index_names, strict=False)
    ]
    return (
        view.sample.set_axis(pd.MultiIndex.from_arrays(arrays) if len(arrays) > 1 else arrays[0])
        if arrays
        else view.sample
    )

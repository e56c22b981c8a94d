"""The places where pandas shares a column's memory with other code, which can then write past the tripwire."""

import functools
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.core.arrays import ArrowStringArray
from pandas.core.generic import NDFrame
from pandas.core.internals import BlockManager, SingleBlockManager
from pandas.core.window.rolling import RollingAndExpandingMixin

from headrace.pandas import _dtypes, _text_mirrors, _tripwire, _withheld
from headrace.pandas._callers import disguise, is_internal
from headrace.pandas._patches import wrap
from headrace.pandas._session import session


def _expose(thing: Any) -> None:
    if isinstance(thing, pd.Index):
        if not isinstance(thing, pd.RangeIndex | pd.MultiIndex):
            _tripwire.note_exposure(thing._data)
    elif isinstance(thing, NDFrame):
        _expose(_withheld.manager_of_values(thing))
    elif isinstance(thing, BlockManager | SingleBlockManager):
        for block in thing.blocks:
            _tripwire.note_exposure(block.values)


def _exposes(choose: Callable[..., Iterable[Any]]) -> Callable[[Any], Any]:
    """`choose` gets the call's arguments, and gives the objects whose memory the call shares."""

    def make(original: Any) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            try:
                return original(*args, **kwargs)
            finally:  # by now a result that was withheld has been downloaded, and has a mirror
                for thing in choose(*args, **kwargs) if _tripwire._watches else ():
                    _expose(thing)

        return disguise(wrapper, original)

    return make


def _exposes_to_others(original: Any) -> Any:
    """For a private property that libraries use too."""

    def wrapper(self: Any) -> Any:
        values = original(self)
        if _tripwire._watches and not is_internal(sys._getframe(1)):
            _expose(self)
        return values

    return disguise(wrapper, original)


def _itself(*args: Any, **kwargs: Any) -> Iterable[Any]:
    return args[:1] or kwargs.values()


def _lone_block(manager: Any, *_: Any, **__: Any) -> Iterable[Any]:
    """Several blocks are copied into a new array."""
    return [manager] if len(manager.blocks) == 1 else []


def _with_axes(frame: Any) -> Iterable[Any]:
    return frame, frame.index


def _ufunc_target(_: Any, __: Any, method: str, /, *inputs: Any, **___: Any) -> Iterable[Any]:
    return inputs[:1] if method == "at" else ()


def _window_source(window: Any, *_: Any, **__: Any) -> Iterable[Any]:
    return [window.obj]


def _arms_pieces(original: Any) -> Any:
    """The pieces of a split block share an allocation, but know nothing of each other. Unless all are watched, each
    would look like other code's view to the rest."""

    def wrapper(manager: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(manager, *args, **kwargs)
        split = result if isinstance(result, BlockManager) else manager
        for block in split.blocks if len(split.axes[-1]) >= session.min_rows else ():
            if block.values.ndim == 2 and _dtypes.is_supported(block.dtype):
                _tripwire.watches_of(block)
        return result

    return disguise(wrapper, original)


def _expose_text(values: Any) -> None:
    if isinstance(values, ArrowStringArray) and len(values) >= session.min_rows:
        _text_mirrors.note_exposure(values._pa_array)


def _is_reading_a_file(frame: FrameType | None) -> bool:
    while frame and not str(frame.f_globals.get("__name__")).startswith("pandas.io."):
        frame = frame.f_back
    return frame is not None


def _gives_text(original: Any) -> Any:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        _expose_text(self)
        return original(self, *args, **kwargs)

    return disguise(wrapper, original)


def _takes_text(original: Any) -> Any:
    def wrapper(first: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(first, *args, **kwargs)
        if args and isinstance(args[0], pa.Array | pa.ChunkedArray) and not _is_reading_a_file(sys._getframe()):
            _expose_text(result)
        return result

    return disguise(wrapper, original)


def _is_made_of_text(original: Any) -> Any:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if not is_internal(sys._getframe(1)):
            _expose_text(self)

    return disguise(wrapper, original)


def _only_writes_a_file(original: Any) -> Any:
    """Arrow sees the frame's text, but keeps none of it."""

    def wrapper(frame: Any, *args: Any, **kwargs: Any) -> Any:
        texts = [block.values._pa_array for block in frame._mgr.blocks if _dtypes.is_text(block.dtype)]
        private = {extent for text in texts for extent in _text_mirrors.extents_of(text)}
        private -= _text_mirrors.shared_extents
        try:
            return original(frame, *args, **kwargs)
        finally:
            _text_mirrors.shared_extents.difference_update(private)

    return disguise(wrapper, original)


def _keeps_text(original: Any) -> Any:
    """In pandas 3.0 a view has an Arrow array of its own over the same memory, which would need another mirror."""

    @functools.wraps(original)
    def view(self: Any, dtype: Any = None) -> Any:
        result = original(self, dtype)
        if dtype is None:
            result._pa_array = self._pa_array
        return result

    return view


def install() -> None:
    for owner, names in (
        (SingleBlockManager, ("external_values", "array_values")),
        (pd.Series, ("to_numpy", "__array__")),
        (pd.DataFrame, ("__array__",)),
        (pd.Index, ("values", "to_numpy", "__array__", "__reduce__")),  # `array` is cached, so it is counted
        (pd.DatetimeIndex, ("values", "asi8", "__reduce__")),
        (pd.TimedeltaIndex, ("values", "asi8")),
        (pd, ("array",)),
    ):
        for name in names:
            wrap(owner, name, _exposes(_itself))
    for owner in (pd.Series, pd.DataFrame):
        wrap(owner, "_values", _exposes_to_others)
    wrap(BlockManager, "as_array", _exposes(_lone_block))
    wrap(NDFrame, "__getstate__", _exposes(_with_axes))
    wrap(NDFrame, "__array_ufunc__", _exposes(_ufunc_target))
    wrap(pd.Index, "__array_ufunc__", _exposes(_ufunc_target))
    wrap(RollingAndExpandingMixin, "apply", _exposes(_window_source))
    for name in ("_iset_split_block", "idelete"):
        wrap(BlockManager, name, _arms_pieces)

    wrap(ArrowStringArray, "__arrow_array__", _gives_text)
    wrap(ArrowStringArray, "__init__", _is_made_of_text)
    wrap(ArrowStringArray, "_from_sequence", _takes_text)
    wrap(pd.StringDtype, "__from_arrow__", _takes_text)
    for name in ("to_parquet", "to_feather"):
        wrap(pd.DataFrame, name, _only_writes_a_file)
    if "view" not in vars(ArrowStringArray):
        wrap(ArrowStringArray, "view", _keeps_text)

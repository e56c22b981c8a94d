"""Calls that only rearrange columns. They leave a withheld result on the device, and compute nothing."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar
from pandas.core.internals import BlockManager

from headrace.pandas import _blocks, _withheld
from headrace.pandas._callers import disguise
from headrace.pandas._dispatch import BOTH, rewrites
from headrace.pandas._view import View, publish
from headrace.pandas._withheld import stand_in, state_of


def on_stand_in(obj: Any, call: Callable[[Any], Any]) -> Any:
    manager, labels = state_of(obj)
    return publish(call(stand_in(obj, manager)), labels)


def choose_columns(frame: Any, choose: Callable[[Any], Any]) -> Any:
    def call(draft: Any) -> Any:
        if (result := choose(draft)).ndim == 2:
            result._mgr = _blocks.after_choosing(draft._mgr, result._mgr, choose)
        return result

    return on_stand_in(frame, call)


def _when(accepts: Callable[[tuple[Any, ...], dict[str, Any]], bool], run: Any = on_stand_in) -> Callable[[Any], Any]:
    def make(original: Any) -> Any:
        def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self._headrace is None or not accepts(args, kwargs):
                return original(self, *args, **kwargs)
            if kwargs.get("inplace") is True and not self.empty:
                original(View(self).labelled_sample, *args, **kwargs)  # for its warning
                del kwargs["inplace"]
                _withheld.hold(self, *state_of(wrapper(self, *args, **kwargs)))
                return None
            return run(self, lambda draft: original(draft, *args, **kwargs))

        return disguise(wrapper, original)

    return make


@rewrites(BOTH, "copy")
def _copy(original: Any) -> Any:
    def of_stand_in(draft: Any, deep: bool) -> Any:
        if (result := original(draft, deep)).ndim == 2 and deep:
            result._mgr = _blocks.after_copying(result._mgr)
        return result

    def copy(self: Any, deep: bool = True) -> Any:
        if self._headrace is None:
            return original(self, deep)
        return on_stand_in(self, lambda draft: of_stand_in(draft, deep))

    return disguise(copy, original)


def _names_only_columns(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    others = kwargs.keys() - {"errors", "inplace" if kwargs.get("inplace") is True else ""}
    if kwargs.get("axis") in (1, "columns") and len(args) == 1:
        return others <= {"axis"}
    return not args and others == {"columns"}


def _gives_a_name(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return len(args) == 1 and not kwargs and is_scalar(args[0])


rewrites(pd.Series, "to_frame")(_when(lambda args, kwargs: True))
rewrites(pd.Series, "rename")(_when(_gives_a_name))
rewrites(pd.DataFrame, "rename")(_when(_names_only_columns))
rewrites(pd.DataFrame, "drop")(_when(_names_only_columns, choose_columns))
rewrites(pd.DataFrame, "add_prefix", "add_suffix")(_when(lambda args, kwargs: len(args) + len(kwargs) == 1))
rewrites(pd.DataFrame, "_ixs")(_when(lambda args, kwargs: (*args[1:], *kwargs.values()) == (1,)))


@rewrites(pd.DataFrame, "select_dtypes")
def _select_dtypes(original: Any) -> Any:
    def select_dtypes(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self._headrace is None or self.empty or type(self) is not pd.DataFrame:
            return original(self, *args, **kwargs)
        chosen = original(View(self).sample.set_axis(range(self.shape[1]), axis=1), *args, **kwargs)
        return choose_columns(self, lambda draft: draft.take(list(chosen.columns), axis=1))

    return disguise(select_dtypes, original)


def edit(frame: Any, change: Callable[[Any], None], change_model: Callable[[Any], None] | None) -> None:
    """Changes the columns of a stand-in, which then takes the frame's place. A change that may split a block needs a
    `change_model` too, for a frame of one row."""
    manager, labels = state_of(frame)
    draft = stand_in(frame, BlockManager(manager.blocks, list(manager.axes), verify_integrity=False))
    change(draft)
    if change_model:
        draft._mgr = _blocks.after_choosing(manager, draft._mgr, lambda model: change_model(model) or model)
    _withheld.hold(frame, draft._mgr, labels)


@rewrites(pd.DataFrame, "__delitem__")
def _delete_item(original: Any) -> Any:
    def wrapper(self: Any, key: Any) -> None:
        if self._headrace is None:
            original(self, key)
        else:
            delete = functools.partial(original, key=key)
            edit(self, delete, delete)

    return disguise(wrapper, original)

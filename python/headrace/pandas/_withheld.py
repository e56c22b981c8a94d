"""Results that stay on the device.

Such a result is a real DataFrame or Series that lacks its `_mgr`. A descriptor of that name on the class downloads the
columns when anything first asks for it. Until then the object keeps a manager of stand-ins: a Placeholder for each
column that is on the device alone, and a RangeIndex if the labels are. So pandas' own code can select, rename and
insert columns.
"""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.core.generic import NDFrame
from pandas.core.internals import BlockManager, SingleBlockManager

from headrace.pandas import _profile, _scalar_access
from headrace.pandas._blocks import dtype_of, has_placeholders, on_host
from headrace.pandas._labels import Labels
from headrace.pandas._patches import put, wrap


class Withheld(NamedTuple):
    manager: Any
    labels: Labels | None  # None if the manager's index is the real one


Settle = Callable[[Any], Any]  # completes an object, and gives the attribute that it lacked

_incomplete: dict[int, tuple["weakref.ref[Any]", Settle]] = {}
_gates: list[tuple[type, str, Settle]] = []
_reductions: list[tuple[type, Any]] = []
_lock = threading.RLock()


def hold(obj: Any, manager: Any, labels: Labels | None) -> Any:
    """Gives `obj` that manager, at once if nothing in it is a stand-in."""
    attributes = vars(obj)
    with _lock:
        if labels is None and not has_placeholders(manager):
            attributes["_mgr"] = manager
            attributes.pop("_headrace", None)
        else:
            defer(obj, _download_manager)
            attributes["_headrace"] = Withheld(manager, labels)
            attributes.pop("_mgr", None)
    return obj


def defer(obj: Any, settle: Settle) -> None:
    """Notes an object that must be completed before pandas is restored, or the process forks."""
    _open_gates()
    key = id(obj)
    _incomplete[key] = weakref.ref(obj, lambda _, known=_incomplete: known.pop(key, None)), settle  # type: ignore[misc]


def gates(owner: type, name: str, settle: Settle) -> None:
    """Registers an attribute that instances may lack until it is asked for."""
    _gates.append((owner, name, settle))


def defers(owner: type, *names: str) -> Callable[[Any, Callable[[], Any]], Any]:
    """For helper objects of pandas that read those attributes from their data when they are made.

    Gives a function that takes one that was made from a sample, and what makes the real one if it is needed.
    """

    def settle(name: str, helper: Any) -> Any:
        attributes = vars(helper)
        if make_real := attributes.get("_headrace_real"):
            attributes.update({each: value for each, value in vars(make_real()).items() if each in names})
            attributes.pop("_headrace_real", None)
        return attributes.get(name)

    def without_data(helper: Any, make_real: Callable[[], Any]) -> Any:
        for name in names:
            vars(helper).pop(name, None)
        vars(helper)["_headrace_real"] = make_real
        defer(helper, functools.partial(settle, names[0]))
        return helper

    def reduce(helper: Any, protocol: int) -> Any:
        settle(names[0], helper)
        return object.__reduce_ex__(helper, protocol)

    for name in names:
        gates(owner, name, functools.partial(settle, name))
    _reductions.append((owner, reduce))
    return without_data


def state_of(obj: Any) -> Withheld:
    return obj._headrace or Withheld(obj._mgr, None)


def stand_in(obj: Any, manager: Any) -> Any:
    """An ordinary object like `obj`, over a manager that may have stand-ins. It must not reach the user."""
    result = type(obj)._from_mgr(manager, manager.axes)
    return result.__finalize__(obj)


def _settle(obj: Any, *, columns: bool, labels: bool = True) -> Any:
    """Downloads the labels, the columns or both, and gives the manager that has them."""
    while withheld := obj._headrace:
        manager = withheld.manager
        with _profile.download():
            index = withheld.labels.index() if labels and withheld.labels else manager.axes[-1]
            blocks = on_host(manager) if columns else manager.blocks
        if manager.ndim == 1:
            manager = SingleBlockManager(blocks[0], index)
        else:
            manager = BlockManager(blocks, [manager.axes[0], index], verify_integrity=False)
        with _lock:
            if obj._headrace is withheld:  # or another thread was quicker
                hold(obj, manager, None if labels else withheld.labels)
                return manager
    return vars(obj).get("_mgr")


def _download_manager(obj: Any) -> Any:
    return _settle(obj, columns=True)


gates(NDFrame, "_mgr", _download_manager)


def manager_of_values(obj: Any) -> Any:
    """Its labels may be stand-ins, since building them can take far longer than a column's download."""
    return _settle(obj, columns=True, labels=False)


def download(obj: Any) -> Any:
    _download_manager(obj)
    return obj


def complete_all() -> None:
    while _incomplete:
        for key, (reference, settle) in tuple(_incomplete.items()):
            if (obj := reference()) is not None:
                settle(obj)
            _incomplete.pop(key, None)


class _Gate:
    """It has no __set__, so an object that has the attribute never reaches it."""

    def __init__(self, name: str, settle: Settle) -> None:
        self._name, self._settle = name, settle

    def __get__(self, obj: Any, _: Any = None) -> Any:
        value = None if obj is None else self._settle(obj)
        if value is None:
            raise AttributeError(self._name)
        return value


def _axis_property(original: Any, is_rows: bool) -> property:
    axis = original.axis

    def get(self: Any) -> Any:
        try:  # pandas reads an axis several times for each scalar, so this is the least that can be done
            return self.__dict__["_mgr"].axes[axis]
        except KeyError:
            withheld = self._headrace
        is_known = withheld and not (is_rows and withheld.labels)
        return (withheld.manager if is_known else _settle(self, columns=False) if withheld else self._mgr).axes[axis]

    def assign(self: Any, value: Any) -> None:
        withheld = self._headrace
        if withheld is None:
            self._set_axis(axis, value)
        else:
            stand_in(self, withheld.manager)._set_axis(axis, value)
            hold(self, withheld.manager, None if is_rows else withheld.labels)

    return property(get, assign, doc=original.__doc__)


def _answered_by(answer: Any) -> Any:
    """For what needs no values."""

    def make(original: Any) -> Any:
        def wrapper(self: Any) -> Any:
            withheld = self._headrace
            return original(self) if withheld is None else answer(withheld.manager)

        wrapper.__doc__ = original.__doc__
        return wrapper

    return make


def _dtypes(manager: Any) -> Any:
    dtypes = np.empty(len(manager.axes[0]), object)
    dtypes[:] = [dtype_of(manager.blocks[number]) for number in manager.blknos]
    return pd.Series(dtypes, index=manager.axes[0], dtype=object)


_is_gated: list[bool] = []


def _open_gates() -> None:
    """Called before the first result is withheld, so that a script with only small frames never pays for these."""
    with _lock:
        if _is_gated:
            return
        _is_gated.append(True)
        for owner, name, settle in _gates:
            put(owner, name, _Gate(name, settle))
        for owner, reduce in _reductions:
            put(owner, "__reduce_ex__", reduce)
        put(pd.DataFrame, "columns", _axis_property(vars(pd.DataFrame)["columns"], is_rows=False))
        for kind in (pd.DataFrame, pd.Series):
            put(kind, "index", _axis_property(vars(kind)["index"], is_rows=True))
            wrap(kind, "__len__", _answered_by(lambda manager: len(manager.axes[-1])))
            wrap(kind, "shape", _answered_by(lambda manager: manager.shape[::-1]))
            wrap(kind, "size", _answered_by(lambda manager: int(np.prod(manager.shape))))
            wrap(kind, "empty", _answered_by(lambda manager: 0 in manager.shape))
        wrap(pd.Series, "dtype", _answered_by(lambda manager: dtype_of(manager.blocks[0])))
        put(pd.DataFrame, "ndim", property(lambda _: 2, doc=pd.DataFrame.ndim.__doc__))
        wrap(pd.DataFrame, "dtypes", _answered_by(_dtypes))
        _scalar_access.install()


def install() -> None:
    _is_gated.clear()
    put(NDFrame, "_headrace", None)

"""Wraps pandas' methods, and chooses for each call between the device and pandas.

A handler takes the method's arguments, under pandas' names, and either gives pandas' result or raises. It changes
nothing before it is sure. Arguments that it does not list leave the call to pandas.
"""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

import pandas as pd
from pandas import errors
from pandas.core.generic import NDFrame

from headrace._errors import DeviceError, OutOfMemoryError, UnsupportedError
from headrace.pandas import _costs, _mirrors, _profile, _withheld
from headrace.pandas._callers import blames_the_user, disguise, is_on_host, passing_blame
from headrace.pandas._patches import wrap
from headrace.pandas._session import decline, require, session
from headrace.pandas._view import View

Handler = TypeVar("Handler", bound=Callable[..., Any])

BOTH = (pd.DataFrame, pd.Series)

_METHOD_REFERENCES = 2  # to a temporary object: from the arguments of its method, and of getrefcount

_wrappings: list[tuple[Any, str, Callable[[Any], Any]]] = []


def rows_of(obj: Any) -> int:
    withheld = obj._headrace
    return len((obj._mgr if withheld is None else withheld.manager).axes[-1])


def withheld_rows(obj: Any) -> int:
    """The size for calls that gain nothing on data that the host has."""
    return -1 if getattr(obj, "_headrace", None) is None else rows_of(obj)


def rows_if(kinds: Any) -> Callable[[Any], int]:
    """The size for a function whose first argument may be anything."""
    return lambda thing: rows_of(thing) if isinstance(thing, kinds) else -1


def require_accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    if problem := _mismatch(function, len(args), tuple(kwargs)):
        decline(f"the device's form {problem}")


@functools.lru_cache(maxsize=4096)
def _mismatch(function: Callable[..., Any], count: int, keywords: tuple[str, ...]) -> str | None:
    try:
        inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return None


@passing_blame
def _attempt(handler: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, str]:
    """The result, or the reason why there is none."""
    try:
        require_accepts(handler, *args, **kwargs)
        return handler(*args, **kwargs), ""
    except UnsupportedError as error:
        return None, str(error)
    except OutOfMemoryError:
        _mirrors.drop_all()
        return None, "the device's memory is full"
    except DeviceError as error:
        session.give_up(f"met a failure of the device: {error}")
        return None, "the device failed"
    except Exception as error:  # most are pandas' own, from a sample, and pandas will raise them again
        return None, f"{type(error).__name__}: {error}"


@passing_blame
def _recorded_call(
    call: _profile.Call, original: Any, handler: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    with _profile.record(call):
        if handler is None:
            call.reason = "the data is small"
        elif session.weighs_costs and not _costs.pays(call.name, (*args, *kwargs.values()), session.min_rows):
            call.reason = "pandas takes less time than the transfers"
        else:
            result, call.reason = _attempt(handler, args, kwargs)
        if not call.reason:
            session.totals.device_calls += 1
            return result
        call.where = "pandas"
        session.totals.host_calls += 1
        return original(*args, **kwargs)


@passing_blame
def route(
    name: str, caller: FrameType, original: Any, handler: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Runs a call of the user's. `handler` is None if the data is too small for the device."""
    call = _profile.Call(_profile.users_line(caller) if _profile.profiles else "", name)
    return _recorded_call(call, original, handler, args, kwargs)


def _also_in_place(handler: Any, original: Any, *, writes: bool) -> Any:
    """A result can take its object's place, unless pandas `writes` to memory that the host has."""

    @passing_blame
    def handle(obj: Any, /, *args: Any, inplace: Any = None, **kwargs: Any) -> Any:
        require_accepts(handler, obj, *args, **kwargs)
        if inplace is None:
            return handler(obj, *args, **kwargs)
        view = View(obj)
        require(inplace is True and obj._headrace and original.__name__ != "query", "it is done in place")
        require(not writes or view.is_only_on_device, "it writes to a column that the host has")
        result, sample = handler(obj, *args, **kwargs), view.labelled_sample
        gives_itself = original(sample, *args, inplace=True, **kwargs) is not None
        _withheld.hold(obj, *_withheld.state_of(result))
        return obj if gives_itself else None

    return handle


def _wrapper(original: Any, name: str, handler: Any, size: Callable[[Any], int], pairs: bool) -> Any:
    totals, profiles, caller_of = session.totals, _profile.profiles, sys._getframe
    code = inspect.unwrap(original).__code__
    warns_of_chains = "ChainedAssignmentError" in code.co_names
    if "inplace" in code.co_varnames:
        handler = _also_in_place(handler, original, writes=warns_of_chains)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not args or is_on_host(caller_of(1)):
            return original(*args, **kwargs)
        # pandas tells a chained assignment by counting references, and would count this function's.
        if (
            warns_of_chains
            and kwargs.get("inplace") is True
            and sys.getrefcount(args[0]) <= _METHOD_REFERENCES
            and not pd.core.common.is_local_in_caller_frame(args[0])
        ):
            warnings.warn(errors.cow._chained_assignment_method_msg, errors.ChainedAssignmentError, stacklevel=2)
        is_large = size(args[0]) >= session.min_rows
        is_large = is_large or (
            pairs and len(args) > 1 and isinstance(args[1], BOTH) and rows_of(args[1]) >= session.min_rows
        )
        if is_large or profiles:
            return route(name, caller_of(1), original, handler if is_large else None, args, kwargs)
        totals.host_calls += 1
        return original(*args, **kwargs)

    return disguise(wrapper, original)


def accelerates(
    owners: Any, *names: str, size: Callable[[Any], int] = rows_of, pairs: bool = False
) -> Callable[[Handler], Handler]:
    """Registers a handler for methods or properties of some classes. Given several names, it gets the name first.

    `size` measures the first argument. If the call `pairs` two objects, a large second one is enough too.
    """

    def register(handler: Handler) -> Handler:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            for name in names:
                bound = functools.partial(handler, name) if len(names) > 1 else handler
                label = f"{owner.__name__}.{name}"
                rewrites(owner, name)(functools.partial(_wrapper, name=label, handler=bound, size=size, pairs=pairs))
        return handler

    return register


def rewrites(owners: Any, *names: str) -> Callable[[Handler], Handler]:
    """Registers a function that makes a wrapper of its own from the original."""

    def register(make: Handler) -> Handler:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            _wrappings.extend((owner, name, make) for name in names)
        return make

    return register


def install() -> None:
    for owner, name, make in _wrappings:
        wrap(owner, name, make)
    if hasattr(NDFrame, "_check_inplace_deprecation"):  # from pandas 3.1
        wrap(NDFrame, "_check_inplace_deprecation", blames_the_user)
